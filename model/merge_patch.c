#include "model/merge_patch.h"

#include "model/json_fields.h"

/* Takes ownership of `object` and `value`, and returns the edited object. */
static json_t *replace_field(json_t *object, const char *const *path, json_t *value)
{
    if (!json_is_object(object) || object->refcount > 1) {
        json_t *copy = json_is_object(object) ? json_copy(object) : json_object();
        json_decref(object);
        object = copy;
    }
    if (path[1]) {
        json_t *child = json_incref(json_object_get(object, path[0]));
        json_object_set_new(object, path[0], json_null()); /* drops the parent's reference, and keeps the key order */
        value = replace_field(child, path + 1, value);
    }
    if (value)
        json_object_set_new(object, path[0], value);
    else
        json_object_del(object, path[0]);
    return object;
}

void merge_patch_set_field(json_t **object, const char *const *path, json_t *value)
{
    const json_t *current = *object;
    for (const char *const *key = path; *key; key++)
        current = field_get(current, *key);
    if (current == value || json_equal(current, value))
        json_decref(value);
    else
        *object = replace_field(*object, path, value);
}

json_t *merge_patch_create(json_t *from, json_t *to)
{
    json_t *patch = json_object();
    const char *key;
    json_t *value;
    json_object_foreach (from, key, value)
        if (!json_object_get(to, key))
            json_object_set_new(patch, key, json_null());
    json_object_foreach (to, key, value) {
        json_t *previous = json_object_get(from, key);
        if (json_equal(previous, value))
            continue;
        bool nested = json_is_object(previous) && json_is_object(value);
        json_object_set_new(patch, key, nested ? merge_patch_create(previous, value) : json_incref(value));
    }
    return patch;
}
