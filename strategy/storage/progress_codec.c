#include "strategy/storage/progress_codec.h"

#include "model/canonical_json.h"
#include "model/json_fields.h"

#include <string.h>

#define KEY_STEP "step"
#define KEY_COMPLETED_STEPS "passed"
#define KEY_SELECTION_KEY "chosenUnder" /* the fingerprint, after one "-" for each invalidation */
#define KEY_LOST_NODES "replaced"       /* node name to NodeLossCause */
#define KEY_RESTARTS "failedPods"
#define KEY_ADMITTED_NODE_SELECTOR "admittedNodeSelector"
#define KEY_HALT_MESSAGE "haltMessage"

/* Only format 1 writes these. Its values in KEY_LOST_NODES are `true`. */
#define KEY_FORMAT_1_DELETED_UNREADY "lostUnready"
#define KEY_FORMAT_1_HALTED "halted"

typedef enum { SCALAR_TIME, SCALAR_DURATION, SCALAR_COUNT, SCALAR_FLAG } ScalarType;

/* A field that is omitted while it is zero. A NULL `key` ends a table. */
typedef struct {
    const char *key;
    ScalarType type;
    size_t offset;
} ScalarField;

static const ScalarField CANARY_FIELDS[] = {
    {"bakeStarted", SCALAR_TIME, offsetof(CanaryProgress, bake.started_at)},
    {"bakeSuspended", SCALAR_TIME, offsetof(CanaryProgress, bake.suspended_at)},
    {"bakeResumed", SCALAR_TIME, offsetof(CanaryProgress, bake.resumed_at)},
    {"bakeSuspendedFor", SCALAR_DURATION, offsetof(CanaryProgress, bake.suspended_duration)},
    {"unreadySince", SCALAR_TIME, offsetof(CanaryProgress, readiness.unready_since)},
    {"flappingSince", SCALAR_TIME, offsetof(CanaryProgress, readiness.flapping_since)},
    {"flaps", SCALAR_COUNT, offsetof(CanaryProgress, readiness.flap_count)},
    {"firstRestart", SCALAR_TIME, offsetof(CanaryProgress, first_restart_at)},
    {"lastRestart", SCALAR_TIME, offsetof(CanaryProgress, last_restart_at)},
    {"failedChecks", SCALAR_COUNT, offsetof(CanaryProgress, failed_check_count)},
    {0},
};

static const ScalarField UPDATE_FIELDS[] = {
    {"started", SCALAR_TIME, offsetof(RevisionState, update.started_at)},
    {"finished", SCALAR_TIME, offsetof(RevisionState, update.finished_at)},
    {"replacesPods", SCALAR_FLAG, offsetof(RevisionState, update.replaces_pods)},
    {"resourcesOnly", SCALAR_FLAG, offsetof(RevisionState, update.is_resource_update)},
    {"lostNodes", SCALAR_COUNT, offsetof(RevisionState, update.lost_node_count)},
    {"expectedLossThousandths", SCALAR_COUNT, offsetof(RevisionState, update.expected_loss_thousandths)},
    {"halted", SCALAR_TIME, offsetof(RevisionState, update.halted_at)},
    {"hasCompleted", SCALAR_FLAG, offsetof(RevisionState, has_completed)},
    {"hasFailedEarlier", SCALAR_FLAG, offsetof(RevisionState, has_failed_earlier)},
    {0},
};

#define MAX_COUNT (INT32_MAX / 2) /* leaves room for arithmetic on a value that a user has edited */

#define STEP_END_AVAILABLE "available"
#define STEP_END_APPROVED "approved"

static int decode_count(const json_t *value)
{
    json_int_t count = json_integer_value(value);
    return (int)CLAMP(count, 0, MAX_COUNT);
}

static void decode_scalars(const json_t *json, const ScalarField *fields, void *out)
{
    for (const ScalarField *field = fields; field->key; field++) {
        const json_t *value = field_get(json, field->key);
        void *member = G_STRUCT_MEMBER_P(out, field->offset);
        if (field->type == SCALAR_TIME)
            *(Time *)member = time_parse(json_string_value(value));
        else if (field->type == SCALAR_COUNT)
            *(int *)member = decode_count(value);
        else if (field->type == SCALAR_FLAG)
            *(bool *)member = json_is_true(value);
        else
            field_read_duration(json, field->key, member, NULL);
    }
}

/* Returns NULL for a zero value. */
static json_t *encode_scalar(ScalarType type, const void *member)
{
    if (type == SCALAR_COUNT)
        return *(const int *)member ? json_integer(*(const int *)member) : NULL;
    if (type == SCALAR_FLAG)
        return *(const bool *)member ? json_true() : NULL;
    int64_t value = *(const int64_t *)member;
    if (!value)
        return NULL;
    g_autofree char *text = type == SCALAR_TIME ? time_format_microseconds(value) : duration_format(value);
    return json_string(text);
}

static json_t *encode_scalars(const ScalarField *fields, const void *source)
{
    json_t *json = json_object();
    for (const ScalarField *field = fields; field->key; field++)
        json_object_set_new(json, field->key, encode_scalar(field->type, G_STRUCT_MEMBER_P(source, field->offset)));
    return json;
}

/* The format is "3 10m", "25% approved" or "1 available". Any other text gives a summary that matches no step. */
static StepSummary decode_step_summary(const char *text)
{
    const StepSummary invalid = {.replicas.value = -1};
    char *rest = NULL;
    gint64 replicas = g_ascii_strtoll(text, &rest, 10);
    StepSummary summary = {{(int)replicas, *rest == '%'}, STEP_TIMED};
    rest += summary.replicas.is_percent;
    if (*rest++ != ' ' || replicas != summary.replicas.value)
        return invalid;
    if (g_str_equal(rest, STEP_END_AVAILABLE))
        summary.end_condition = STEP_UNTIL_AVAILABLE;
    else if (g_str_equal(rest, STEP_END_APPROVED))
        summary.end_condition = STEP_UNTIL_PROMOTED;
    else if (!duration_parse(rest, &summary.duration, NULL))
        return invalid;
    return summary;
}

static json_t *encode_step_summary(const StepSummary *summary)
{
    g_autofree char *duration = duration_format(summary->duration);
    const char *const ends[] = {[STEP_UNTIL_AVAILABLE] = STEP_END_AVAILABLE,
                                [STEP_TIMED] = duration,
                                [STEP_UNTIL_PROMOTED] = STEP_END_APPROVED};
    return json_sprintf("%d%s %s", summary->replicas.value, summary->replicas.is_percent ? "%" : "",
                        ends[summary->end_condition]);
}

static GArray *decode_completed_steps(const json_t *list)
{
    if (!json_is_array(list))
        return NULL;
    GArray *steps = g_array_new(FALSE, FALSE, sizeof(StepSummary));
    for (size_t i = 0; i < json_array_size(list); i++) {
        StepSummary summary = decode_step_summary(json_string_value(json_array_get(list, i)) ?: "");
        g_array_append_val(steps, summary);
    }
    return steps;
}

static SelectionKey decode_selection_key(const char *text)
{
    size_t invalidation_count = text ? strspn(text, "-") : 0;
    return (SelectionKey){text ? atom_new(text + invalidation_count) : NULL, (int)invalidation_count};
}

static void decode_node_losses(CanaryProgress *progress, json_t *nodes, NodeLossCause min_cause)
{
    const char *name;
    json_t *value;
    json_object_foreach (nodes, name, value) {
        g_auto(Atom) node_name = atom_new(name);
        NodeLossCause cause = decode_count(value);
        canary_progress_record_node_loss(progress, node_name, CLAMP(cause, min_cause, NODE_LOSS_LAST_OF_COVERAGE));
    }
}

/* Format 1 has no "podCount": it counted only the pod's failure, as 1. */
static void decode_restarts(CanaryProgress *progress, json_t *nodes)
{
    const char *name;
    json_t *record;
    json_object_foreach (nodes, name, record) {
        g_auto(Atom) node_name = atom_new(name);
        g_auto(Atom) uid = atom_new(field_get_string(record, "uid"));
        g_auto(Atom) reason = atom_new(field_get_string(record, "reason"));
        const json_t *pod_count = field_get(record, "podCount");
        canary_progress_set_restarts(progress, node_name,
                                     (RestartRecord){decode_count(field_get(record, "count")), uid,
                                                     pod_count ? decode_count(pod_count) : 1, reason});
    }
}

void progress_codec_decode(const char *canary_text, const char *update_text, RevisionState *state)
{
    json_auto_t *canary = canary_text ? json_loads(canary_text, 0, NULL) : NULL;
    CanaryProgress *progress = &state->progress;
    decode_scalars(canary, CANARY_FIELDS, progress);
    progress->step_index = decode_count(field_get(canary, KEY_STEP));
    progress->completed_steps = decode_completed_steps(field_get(canary, KEY_COMPLETED_STEPS));
    progress->selection_key = decode_selection_key(field_get_string(canary, KEY_SELECTION_KEY));
    decode_node_losses(progress, field_get(canary, KEY_LOST_NODES), NODE_LOSS_REPLACED);
    decode_node_losses(progress, field_get(canary, KEY_FORMAT_1_DELETED_UNREADY), NODE_LOSS_DELETED_UNREADY);
    decode_restarts(progress, field_get(canary, KEY_RESTARTS));

    json_auto_t *update = update_text ? json_loads(update_text, 0, NULL) : NULL;
    decode_scalars(update, UPDATE_FIELDS, state);
    state->update.halt_message = atom_new(field_get_string(update, KEY_HALT_MESSAGE));
    field_read_labels(update, KEY_ADMITTED_NODE_SELECTOR, &state->admitted_node_selector, NULL);
    if (field_get(canary, KEY_FORMAT_1_HALTED)) {
        state->update.halted_at = MAX(state->activated_at, 1);
        state->update.replaces_pods = state->has_failed_earlier = true;
    }
}

/* Adds `entry_key` to the object at `key`, which it creates if necessary. Takes ownership of `value`. */
static void add_entry(json_t *json, const char *key, const char *entry_key, json_t *value)
{
    if (!json_object_get(json, key))
        json_object_set_new(json, key, json_object());
    json_object_set_new(json_object_get(json, key), entry_key, value);
}

static void encode_node_loss(void *node_name, void *cause, void *json)
{
    add_entry(json, KEY_LOST_NODES, node_name, json_integer(GPOINTER_TO_INT(cause)));
}

static void encode_restart_record(void *node_name, void *value, void *json)
{
    const RestartRecord *record = value;
    add_entry(json, KEY_RESTARTS, node_name,
              json_pack("{s:i,s:s*,s:i,s:s*}", "count", record->count, "uid", record->pod_uid, "podCount",
                        record->pod_count, "reason", record->reason));
}

char *progress_codec_encode_canary(const CanaryProgress *progress)
{
    json_auto_t *json = encode_scalars(CANARY_FIELDS, progress);
    if (progress->step_index || progress->completed_steps)
        json_object_set_new(json, KEY_STEP, json_integer((json_int_t)progress->step_index));
    if (progress->completed_steps) {
        json_t *steps = json_array();
        for (guint i = 0; i < progress->completed_steps->len; i++)
            json_array_append_new(steps,
                                  encode_step_summary(&g_array_index(progress->completed_steps, StepSummary, i)));
        json_object_set_new(json, KEY_COMPLETED_STEPS, steps);
    }
    if (progress->selection_key.fingerprint) {
        g_autofree char *prefix = g_strnfill(progress->selection_key.invalidation_count, '-');
        json_object_set_new(json, KEY_SELECTION_KEY, json_sprintf("%s%s", prefix, progress->selection_key.fingerprint));
    }
    if (progress->lost_nodes)
        g_hash_table_foreach(progress->lost_nodes, encode_node_loss, json);
    if (progress->restarts)
        g_hash_table_foreach(progress->restarts, encode_restart_record, json);
    return json_object_size(json) ? canonical_json_format(json) : NULL;
}

char *progress_codec_encode_update(const RevisionState *state)
{
    json_auto_t *json = encode_scalars(UPDATE_FIELDS, state);
    json_object_set_new(json, KEY_HALT_MESSAGE, json_string(state->update.halt_message));
    for (size_t i = 0; i < state->admitted_node_selector.count; i++) {
        const Label *label = &state->admitted_node_selector.items[i];
        add_entry(json, KEY_ADMITTED_NODE_SELECTOR, label->key, json_string(label->value));
    }
    return json_object_size(json) ? canonical_json_format(json) : NULL;
}

bool progress_codec_equal(const RevisionState *a, const RevisionState *b)
{
    return canary_progress_equal(&a->progress, &b->progress) && update_progress_equal(&a->update, &b->update) &&
           a->has_completed == b->has_completed && a->has_failed_earlier == b->has_failed_earlier &&
           labels_equal(&a->admitted_node_selector, &b->admitted_node_selector);
}
