#include "strategy/condition.h"

#define MAX_TEXT_LENGTH 1024

/* Returns true if `*field` changed. `text` can quote users and servers, so it is truncated and made valid UTF-8. */
static bool update_text(Atom *field, const char *text)
{
    if (!text || g_str_equal(*field ?: "", text))
        return false;
    g_autofree char *truncated = g_strndup(text, MAX_TEXT_LENGTH);
    g_autofree char *valid = g_utf8_make_valid(truncated, -1);
    g_auto(Atom) value = atom_new(*valid ? valid : NULL);
    bool changed = value != *field;
    atom_assign(field, value);
    return changed;
}

void condition_set(ConditionState *condition, ConditionUpdate update)
{
    bool transitioned = !condition->exists || condition->is_true != update.is_true;
    bool reason_changed = update_text(&condition->reason, update.reason);
    bool message_changed = update_text(&condition->message, update.message);
    condition->exists = true;
    condition->is_true = update.is_true;
    if (transitioned || reason_changed || message_changed || update.always_update_time)
        condition->updated_at = time_truncate_to_seconds(update.time);
    if (transitioned)
        condition->transitioned_at = condition->updated_at;
}

void condition_set_flag(ConditionState *condition, ConditionUpdate update)
{
    if (update.is_true)
        condition_set(condition, update);
    else if (condition->is_true)
        condition_set(condition, (ConditionUpdate){false, .time = update.time});
}

ConditionState condition_copy(const ConditionState *condition)
{
    atom_ref(condition->reason);
    atom_ref(condition->message);
    return *condition;
}

bool condition_equal(const ConditionState *a, const ConditionState *b)
{
    return a->exists == b->exists && a->is_true == b->is_true && a->reason == b->reason && a->message == b->message &&
           a->transitioned_at == b->transitioned_at && a->updated_at == b->updated_at;
}

void condition_clear(ConditionState *condition)
{
    atom_unref(condition->reason);
    atom_unref(condition->message);
    *condition = (ConditionState){0};
}
