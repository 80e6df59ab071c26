#include "strategy/storage/condition_list.h"

#include "model/merge_patch.h"
#include "model/object_meta.h"
#include "model/string_utils.h"

static Atom decode_text(const json_t *condition, const char *key)
{
    const char *text = field_get_string(condition, key);
    return string_is_set(text) ? atom_new(text) : NULL;
}

static ConditionState decode_condition(const json_t *condition)
{
    return (ConditionState){
        .exists = true,
        .is_true = condition_is_true(condition),
        .reason = decode_text(condition, "reason"),
        .message = decode_text(condition, "message"),
        .transitioned_at = condition_get_transition_time(condition),
        .updated_at = time_parse(field_get_string(condition, "lastUpdateTime")),
    };
}

ConditionState condition_list_decode(const json_t *object, const char *type)
{
    ConditionState condition;
    condition_list_decode_all(object, &type, 1, &condition);
    return condition;
}

void condition_list_decode_all(const json_t *object, const char *const *types, size_t type_count,
                               ConditionState *conditions)
{
    for (size_t i = 0; i < type_count; i++)
        conditions[i] = (ConditionState){0};
    const json_t *list = field_get(field_get(object, "status"), "conditions");
    size_t index;
    json_t *entry;
    json_array_foreach (list, index, entry) {
        const char *type = field_get_string(entry, "type");
        for (size_t i = 0; type && i < type_count; i++)
            if (!conditions[i].exists && g_str_equal(type, types[i]))
                conditions[i] = decode_condition(entry);
    }
}

static void encode_time(json_t **condition, const char *key, Time persisted, Time desired)
{
    if (persisted == desired)
        return;
    g_autofree char *text = desired ? time_format(desired) : NULL;
    merge_patch_set_field(condition, NAMES(key), json_string(text));
}

void condition_list_encode(json_t **object, const char *type, const ConditionState *persisted,
                           const ConditionState *desired)
{
    if (condition_equal(persisted, desired))
        return;
    json_t *previous = object_get_condition(*object, type);
    json_auto_t *condition = NULL;
    if (desired->exists) {
        condition = json_incref(previous) ?: json_pack("{s:s}", "type", type);
        merge_patch_set_field(&condition, NAMES("status"), json_string(desired->is_true ? "True" : "False"));
        merge_patch_set_field(&condition, NAMES("reason"), json_string(desired->reason));
        merge_patch_set_field(&condition, NAMES("message"), json_string(desired->message));
        encode_time(&condition, "lastUpdateTime", persisted->updated_at, desired->updated_at);
        encode_time(&condition, "lastTransitionTime", persisted->transitioned_at, desired->transitioned_at);
    }
    json_t *conditions = json_array();
    size_t i;
    json_t *entry;
    json_array_foreach (field_get(field_get(*object, "status"), "conditions"), i, entry)
        json_array_append(conditions, entry == previous ? condition : entry); /* appending NULL does nothing */
    if (!previous)
        json_array_append(conditions, condition);
    merge_patch_set_field(object, NAMES("status", "conditions"), conditions);
}
