#include "strategy/storage/written_fields.h"

#include "model/canonical_json.h"
#include "model/json_fields.h"

#define REPETITION_WINDOW (2 * MINUTE) /* longer than the maximum backoff */

enum { MAX_UNDELAYED_REPETITIONS = 2 };

void repetition_limiter_record(RepetitionLimiter *limiter, Time now)
{
    if (now >= limiter->repeated_at + REPETITION_WINDOW)
        *limiter = (RepetitionLimiter){0};
    limiter->repeated_at = now;
    limiter->count = MIN(limiter->count + 1, MAX_UNDELAYED_REPETITIONS + 1);
    if (limiter->count > MAX_UNDELAYED_REPETITIONS)
        backoff_record_failure(&limiter->backoff, now);
}

bool repetition_limiter_is_engaged(const RepetitionLimiter *limiter, Time now)
{
    return limiter->count > MAX_UNDELAYED_REPETITIONS && now < limiter->repeated_at + REPETITION_WINDOW;
}

/* Returns null for an absent field. Only a hash is kept, because the value can be a template. */
static json_t *hash_value(const json_t *value)
{
    g_autofree char *hash = value ? canonical_json_hash(value) : NULL;
    return hash ? json_string(hash) : json_null();
}

/* For each field in `patch`, adds its path and the hash of its value in `object` to `values`. */
static void collect_values(json_t *values, const char *prefix, json_t *patch, const json_t *object)
{
    const char *key;
    json_t *child;
    json_object_foreach (patch, key, child) {
        g_autofree char *path = g_strconcat(prefix, *prefix ? "." : "", key, NULL);
        if (g_strv_contains(NAMES("metadata", "metadata.labels", "metadata.annotations", "spec", "status"), path))
            collect_values(values, path, json_is_object(child) ? child : NULL, field_get(object, key));
        else if (!g_str_equal(path, "metadata.resourceVersion"))
            json_object_set_new(values, path, hash_value(field_get(object, key)));
    }
}

static json_t *get_patched_values(json_t *patch, const json_t *object)
{
    json_t *values = json_object();
    collect_values(values, "", patch, object);
    return values;
}

void written_fields_clear(WrittenFields *fields)
{
    json_decref(fields->values);
    json_decref(fields->previous_values);
    *fields = (WrittenFields){0};
}

void written_fields_expire(WrittenFields *fields, Time now)
{
    if (now >= fields->written_at + REPETITION_WINDOW)
        written_fields_clear(fields);
}

char *written_fields_find_reverted(const WrittenFields *fields, json_t *patch, const json_t *object)
{
    if (!fields->values)
        return NULL;
    json_auto_t *current_values = get_patched_values(patch, object);
    const char *path;
    json_t *current;
    json_object_foreach (current_values, path, current) {
        const json_t *written = json_object_get(fields->values, path);
        /* Users also edit the spec and the status, and add command annotations. Only an undo counts for those. */
        bool is_controller_owned = g_str_has_prefix(path, "metadata.") && !json_is_null(written);
        if (written && !json_equal(written, current) &&
            (is_controller_owned || json_equal(json_object_get(fields->previous_values, path), current)))
            return g_strdup(path);
    }
    return NULL;
}

void written_fields_record(WrittenFields *fields, json_t *patch, const json_t *before, const json_t *after, Time now)
{
    fields->values = fields->values ?: json_object();
    fields->previous_values = fields->previous_values ?: json_object();
    collect_values(fields->previous_values, "", patch, before);
    collect_values(fields->values, "", patch, after);
    fields->written_at = now;
}

void written_fields_forget(WrittenFields *fields, json_t *patch)
{
    if (!fields->values)
        return;
    json_auto_t *values = get_patched_values(patch, NULL);
    const char *path;
    json_t *value;
    json_object_foreach (values, path, value)
        json_object_del(fields->values, path);
}
