/* Conversions of api.proto fields that nodes and pods share. Private to kube/codec/. */
#pragma once

#include "kube/codec/protobuf_message.h"
#include "model/atom.h"
#include "model/string_utils.h"
#include "model/time.h"

#include <string.h>

/* Returns the index of `name` in `names`, or the index of the terminating NULL if it is absent. */
static inline int find_name_index(const char *const *names, const char *name)
{
    int i = 0;
    while (names[i] && strcmp(names[i], name) != 0)
        i++;
    return i;
}

static inline Atom intern_unless_empty(const char *text)
{
    return string_is_set(text) ? atom_new(text) : NULL;
}

static inline Time convert_time(const Api__Time *time)
{
    const int64_t year_10000 = 253402300800;
    return time ? CLAMP(time->seconds, 0, year_10000) * SECOND : 0;
}

/* Never returns NULL: an absent condition has an empty status. */
static inline const Api__Condition *find_condition(Api__Condition *const *conditions, size_t count, const char *type)
{
    static const Api__Condition absent = API__CONDITION__INIT;
    for (size_t i = 0; i < count; i++)
        if (strcmp(conditions[i]->type, type) == 0)
            return conditions[i];
    return &absent;
}
