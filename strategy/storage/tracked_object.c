#include "strategy/storage/tracked_object.h"

#include "model/merge_patch.h"
#include "model/object_meta.h"

/* Returns a new reference to `object` with the status of `source`. */
static json_t *copy_with_status(json_t *object, const json_t *source)
{
    json_t *result = json_incref(object);
    merge_patch_set_field(&result, NAMES("status"), json_incref(field_get(source, "status")));
    return result;
}

/* Takes ownership of `object`. */
static void set_persisted(TrackedObject *tracked, json_t *object)
{
    json_decref(tracked->persisted);
    tracked->persisted = object;
}

void tracked_object_clear(TrackedObject *tracked)
{
    set_persisted(tracked, NULL);
    pending_request_reset(&tracked->request);
    pending_request_reset(&tracked->adoption);
    written_fields_clear(&tracked->written);
    atom_assign(&tracked->revert_error, NULL);
    atom_assign(&tracked->adoption_revert_error, NULL);
}

bool tracked_object_observe(TrackedObject *tracked, json_t *object)
{
    uint64_t version = object_get_resource_version(object);
    uint64_t known_version = object_get_resource_version(tracked->persisted);
    /* A version below `watched_version` is not a late event: etcd was restored from a backup. */
    bool is_outdated = tracked->persisted && (version == tracked->watched_version ||
                                              (version > tracked->watched_version && version < known_version));
    tracked->watched_version = version;
    if (is_outdated)
        return false;
    if (tracked->persisted && version == known_version) {
        /* The controller's own write. The status stays as sent, or a CRD that prunes it would cause endless writes. */
        set_persisted(tracked, copy_with_status(object, tracked->persisted));
        return true;
    }
    set_persisted(tracked, json_incref(object));
    /* A write that had a conflict can be retried now. */
    tracked->request.backoff.retry_at = tracked->adoption.backoff.retry_at = 0;
    return true;
}

void tracked_object_apply_write(TrackedObject *tracked, json_t *result, uint64_t resource_version)
{
    uint64_t known_version = object_get_resource_version(tracked->persisted);
    if (known_version < resource_version) {
        set_persisted(tracked, json_incref(result));
        merge_patch_set_field(&tracked->persisted, NAMES("metadata", "resourceVersion"),
                              json_sprintf("%" G_GUINT64_FORMAT, resource_version));
    } else if (known_version == resource_version) {
        set_persisted(tracked, copy_with_status(tracked->persisted, result));
    }
}

/* The schema requires the counters, and the values that were read may be defaults of a CRD that has been replaced. */
static void add_counters(json_t *status_patch, json_t *status)
{
    const char *key;
    json_t *value;
    json_object_foreach (status, key, value)
        if (json_is_integer(value))
            json_object_set(status_patch, key, value);
}

ObjectPatch tracked_object_get_next_patch(const TrackedObject *tracked, json_t *desired)
{
    json_auto_t *with_persisted_status = copy_with_status(desired, tracked->persisted);
    bool is_status = json_equal(with_persisted_status, tracked->persisted);
    json_t *result = json_incref(is_status ? desired : with_persisted_status);
    json_t *patch = merge_patch_create(tracked->persisted, result);
    if (is_status)
        add_counters(field_get(patch, "status"), field_get(result, "status"));
    json_t *version = field_get(field_get(tracked->persisted, "metadata"), "resourceVersion");
    merge_patch_set_field(&patch, NAMES("metadata", "resourceVersion"), json_incref(version));
    return (ObjectPatch){is_status, patch, result};
}
