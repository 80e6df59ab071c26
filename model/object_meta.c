#include "model/object_meta.h"

#include "model/api_constants.h"

static json_t *get_metadata_field(const json_t *object, const char *key)
{
    return field_get(field_get(object, "metadata"), key);
}

const char *object_get_name(const json_t *object)
{
    return json_string_value(get_metadata_field(object, "name"));
}

const char *object_get_namespace(const json_t *object)
{
    return json_string_value(get_metadata_field(object, "namespace"));
}

const char *object_get_uid(const json_t *object)
{
    return json_string_value(get_metadata_field(object, "uid"));
}

uint64_t object_get_resource_version(const json_t *object)
{
    const char *text = json_string_value(get_metadata_field(object, "resourceVersion"));
    return text ? g_ascii_strtoull(text, NULL, 10) : 0;
}

json_int_t object_get_generation(const json_t *object)
{
    return json_integer_value(get_metadata_field(object, "generation"));
}

Time object_get_creation_time(const json_t *object)
{
    return time_parse(json_string_value(get_metadata_field(object, "creationTimestamp")));
}

bool object_is_deleting(const json_t *object)
{
    return get_metadata_field(object, "deletionTimestamp") != NULL;
}

const char *object_get_label(const json_t *object, const char *key)
{
    return field_get_string(get_metadata_field(object, "labels"), key);
}

const char *object_get_annotation(const json_t *object, const char *key)
{
    return field_get_string(get_metadata_field(object, "annotations"), key);
}

bool namespace_name_is_valid(const char *name)
{
    return g_regex_match_simple("^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?\\z", name, 0, 0);
}

bool object_annotation_is_true(const json_t *object, const char *annotation)
{
    return g_strcmp0(object_get_annotation(object, annotation), "true") == 0;
}

const char *object_get_owner_uid(const json_t *object)
{
    size_t i;
    json_t *owner;
    json_array_foreach (get_metadata_field(object, "ownerReferences"), i, owner)
        if (json_is_true(field_get(owner, "controller")))
            return field_get_string(owner, "uid");
    return NULL;
}

json_t *object_new_owner_reference(const json_t *owner, const char *kind)
{
    return json_pack("{s:s,s:s,s:s,s:s,s:b,s:b}", "apiVersion", EDS_API_VERSION, "kind", kind, "name",
                     object_get_name(owner), "uid", object_get_uid(owner), "controller", true, "blockOwnerDeletion",
                     true);
}

json_t *object_get_condition(const json_t *object, const char *type)
{
    size_t i;
    json_t *condition;
    json_array_foreach (field_get(field_get(object, "status"), "conditions"), i, condition)
        if (g_strcmp0(field_get_string(condition, "type"), type) == 0)
            return condition;
    return NULL;
}

bool condition_is_true(const json_t *condition)
{
    return g_strcmp0(field_get_string(condition, "status"), "True") == 0;
}

Time condition_get_transition_time(const json_t *condition)
{
    return time_parse(field_get_string(condition, "lastTransitionTime"));
}
