/* One entry of status.conditions, as typed state. A zeroed ConditionState is an absent condition. */
#pragma once

#include "model/atom.h"
#include "model/time.h"

typedef struct {
    bool exists, is_true;
    Atom reason, message;             /* NULL if empty */
    Time transitioned_at, updated_at; /* whole seconds */
} ConditionState;

typedef struct {
    bool is_true;
    const char *reason, *message; /* NULL keeps the current text, and "" removes it */
    Time time;
    bool always_update_time; /* sets `updated_at` even if nothing else changes */
} ConditionUpdate;

void condition_set(ConditionState *condition, ConditionUpdate update);

/* Like condition_set, with the rule of DataDog's controller: the condition is added only when it becomes True, and
 * keeps its reason and message when it becomes False. */
void condition_set_flag(ConditionState *condition, ConditionUpdate update);

ConditionState condition_copy(const ConditionState *condition);
bool condition_equal(const ConditionState *a, const ConditionState *b);

/* Removes the condition. Also the destructor. */
void condition_clear(ConditionState *condition);
