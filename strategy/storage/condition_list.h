/* Reads and writes one entry of status.conditions. */
#pragma once

#include "strategy/condition.h"

#include <jansson.h>

ConditionState condition_list_decode(const json_t *object, const char *type);

/* Decodes the condition of each of `types` into the same index of `conditions`, in one pass over the list. */
void condition_list_decode_all(const json_t *object, const char *const *types, size_t type_count,
                               ConditionState *conditions);

/* Edits `*object`, copy-on-write, if `desired` differs from `persisted`. A new condition goes last. */
void condition_list_encode(json_t **object, const char *type, const ConditionState *persisted,
                           const ConditionState *desired);
