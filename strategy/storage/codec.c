#include "strategy/storage/codec.h"

#include "model/merge_patch.h"
#include "model/object_meta.h"
#include "model/string_utils.h"
#include "strategy/reasons.h"
#include "strategy/storage/condition_list.h"
#include "strategy/storage/progress_codec.h"

#include <string.h>

#define MAX_REVISION_NUMBER (1 << 30)
#define CONDITION_NODES_SELECTED "CanaryNodesChosen"

/* In the order in which they are added to status.conditions. */
static const struct {
    const char *type;
    size_t offset;
} REVISION_CONDITIONS[] = {
    {"PodRestarting", offsetof(RevisionState, pod_restarting)},
    {"PodCannotStart", offsetof(RevisionState, pod_cannot_start)},
    {"Canary-Failed", offsetof(RevisionState, failed)},
    {"Canary-Paused", offsetof(RevisionState, paused)},
    {"Active", offsetof(RevisionState, active)},
    {"Canary", offsetof(RevisionState, canary)},
};

static ConditionState *get_revision_condition(const RevisionState *state, size_t index)
{
    return G_STRUCT_MEMBER_P(state, REVISION_CONDITIONS[index].offset);
}

/* A NULL `value` removes the annotation. */
static void set_annotation(json_t **object, const char *key, const char *value)
{
    merge_patch_set_field(object, NAMES("metadata", "annotations", key), json_string(value));
}

/* The format is "n1@1700000000:0:0,n2@1700000005:1:2": each node's name, its creation time in seconds, the
 * DisruptionType and the previous NodeHealth. Format 1 has only the first two. A malformed entry matches no node. */
static GArray *decode_disrupted_nodes(const char *text)
{
    if (!text)
        return NULL;
    GArray *records = disruption_records_new();
    g_auto(GStrv) entries = g_strsplit(text, ",", -1);
    for (char **entry = entries; *entry; entry++) {
        g_auto(GStrv) parts = g_strsplit_set(g_strstrip(*entry), "@:", 4);
        gint64 numbers[] = {-1, DISRUPTION_UPDATE, NODE_HEALTHY};
        for (guint i = 1; i < g_strv_length(parts); i++)
            numbers[i - 1] = g_ascii_strtoll(parts[i], NULL, 10);
        DisruptionRecord record = {atom_new(parts[0] ?: ""), CLAMP(numbers[0], -1, NEVER / SECOND) * SECOND,
                                   CLAMP(numbers[1], 0, DISRUPTION_NODE_FAILURE),
                                   CLAMP(numbers[2], 0, NODE_UNREACHABLE)};
        g_array_append_val(records, record);
    }
    return records;
}

static char *encode_disrupted_nodes(const GArray *records)
{
    if (!records || !records->len)
        return NULL;
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < records->len; i++) {
        const DisruptionRecord *record = &g_array_index(records, DisruptionRecord, i);
        g_string_append_printf(text, "%s%s@%" G_GINT64_FORMAT ":%d:%d", i ? "," : "", record->node_name,
                               record->node_created_at / SECOND, record->type, record->previous_health);
    }
    return g_string_free(text, FALSE);
}

RevisionState codec_decode_revision_state(const json_t *ers)
{
    gint64 number = g_ascii_strtoll(object_get_annotation(ers, ANNOTATION_REVISION) ?: "", NULL, 10);
    RevisionState state = {
        .number = (int)CLAMP(number, 0, MAX_REVISION_NUMBER),
        .activated_at = time_parse(object_get_annotation(ers, ANNOTATION_ACTIVE_SINCE)),
        .disrupted_nodes = decode_disrupted_nodes(object_get_annotation(ers, ANNOTATION_DISRUPTED_NODES)
                                                      ?: object_get_annotation(ers, ANNOTATION_STRANDED_NODES)),
    };
    progress_codec_decode(object_get_annotation(ers, ANNOTATION_CANARY_PROGRESS),
                          object_get_annotation(ers, ANNOTATION_UPDATE_PROGRESS), &state);
    const char *types[G_N_ELEMENTS(REVISION_CONDITIONS)];
    ConditionState conditions[G_N_ELEMENTS(types)];
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        types[i] = REVISION_CONDITIONS[i].type;
    condition_list_decode_all(ers, types, G_N_ELEMENTS(types), conditions);
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        *get_revision_condition(&state, i) = conditions[i];
    return state;
}

void codec_encode_revision_state(json_t **ers, const RevisionState *persisted, const RevisionState *desired)
{
    if (persisted->number != desired->number) {
        g_autofree char *text = desired->number ? g_strdup_printf("%d", desired->number) : NULL;
        set_annotation(ers, ANNOTATION_REVISION, text);
    }
    if (persisted->activated_at != desired->activated_at) {
        g_autofree char *text = desired->activated_at ? time_format_microseconds(desired->activated_at) : NULL;
        set_annotation(ers, ANNOTATION_ACTIVE_SINCE, text);
    }
    /* Both at once, because a halt of format 1 moves from one to the other. */
    if (!progress_codec_equal(persisted, desired)) {
        g_autofree char *canary_text = progress_codec_encode_canary(&desired->progress);
        g_autofree char *update_text = progress_codec_encode_update(desired);
        set_annotation(ers, ANNOTATION_CANARY_PROGRESS, canary_text);
        set_annotation(ers, ANNOTATION_UPDATE_PROGRESS, update_text);
    }
    if (!disruption_records_equal(persisted->disrupted_nodes, desired->disrupted_nodes)) {
        g_autofree char *text = encode_disrupted_nodes(desired->disrupted_nodes);
        set_annotation(ers, ANNOTATION_DISRUPTED_NODES, text);
        set_annotation(ers, ANNOTATION_STRANDED_NODES, NULL);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(REVISION_CONDITIONS); i++)
        condition_list_encode(ers, REVISION_CONDITIONS[i].type, get_revision_condition(persisted, i),
                              get_revision_condition(desired, i));
}

static OptionalFlag decode_flag(const json_t *eds, const char *key)
{
    if (!object_get_annotation(eds, key))
        return FLAG_ABSENT;
    return object_annotation_is_true(eds, key) ? FLAG_TRUE : FLAG_FALSE;
}

static void encode_flag(json_t **eds, const char *key, OptionalFlag persisted, OptionalFlag desired)
{
    static const char *const VALUES[] = {[FLAG_FALSE] = "false", [FLAG_TRUE] = "true"};
    if (persisted != desired)
        set_annotation(eds, key, VALUES[desired]);
}

char *codec_format_step_reference(StepReference reference)
{
    return g_strdup_printf("%s/%d", reference.revision, reference.step_index);
}

static StepReference decode_step_reference(const char *text)
{
    const char *slash = text ? strrchr(text, '/') : NULL;
    guint64 step_index = 0;
    if (!slash || !g_ascii_string_to_unsigned(slash + 1, 10, 0, INT32_MAX, &step_index, NULL))
        return (StepReference){atom_new(text), text ? -1 : 0};
    g_autofree char *revision = g_strndup(text, slash - text);
    return (StepReference){atom_new(revision), (int)step_index};
}

static RolloutCommands decode_commands(const json_t *eds)
{
    return (RolloutCommands){
        .validate_revision = atom_new(object_get_annotation(eds, ANNOTATION_CANARY_VALID)),
        .retry_revision = atom_new(object_get_annotation(eds, ANNOTATION_CANARY_RETRY)),
        .promote_step = decode_step_reference(object_get_annotation(eds, ANNOTATION_CANARY_PROMOTE)),
        .pause_canary = decode_flag(eds, ANNOTATION_CANARY_PAUSED),
        .unpause_canary = decode_flag(eds, ANNOTATION_CANARY_UNPAUSED),
        .pause_reason = atom_new(object_get_annotation(eds, ANNOTATION_CANARY_PAUSED_REASON)),
        .resume = decode_flag(eds, ANNOTATION_RESUME),
        .pause_rolling_update = object_annotation_is_true(eds, ANNOTATION_ROLLING_UPDATE_PAUSED),
        .freeze = object_annotation_is_true(eds, ANNOTATION_FROZEN),
    };
}

static void encode_commands(json_t **eds, const RolloutCommands *persisted, const RolloutCommands *desired)
{
    set_annotation(eds, ANNOTATION_CANARY_VALID, desired->validate_revision);
    set_annotation(eds, ANNOTATION_CANARY_RETRY, desired->retry_revision);
    set_annotation(eds, ANNOTATION_CANARY_PAUSED_REASON, desired->pause_reason);
    encode_flag(eds, ANNOTATION_CANARY_PAUSED, persisted->pause_canary, desired->pause_canary);
    encode_flag(eds, ANNOTATION_CANARY_UNPAUSED, persisted->unpause_canary, desired->unpause_canary);
    encode_flag(eds, ANNOTATION_RESUME, persisted->resume, desired->resume);
    StepReference step = desired->promote_step;
    if (persisted->promote_step.revision != step.revision || persisted->promote_step.step_index != step.step_index) {
        g_autofree char *text = step.revision ? codec_format_step_reference(step) : NULL;
        set_annotation(eds, ANNOTATION_CANARY_PROMOTE, text);
    }
}

/* DataDog's controller stores the name of the failed ERS nowhere but in this message, whose format is fixed. */
static Atom decode_failed_revision(const ConditionState *canary_failed)
{
    const char *message = canary_failed->is_true ? canary_failed->message : NULL;
    if (!message || !g_str_has_prefix(message, CANARY_FAILED_MESSAGE_PREFIX))
        return NULL;
    const char *name = message + strlen(CANARY_FAILED_MESSAGE_PREFIX);
    return *name ? atom_new(name) : NULL;
}

static ReportedProgress decode_reported_progress(const json_t *eds, bool has_canary)
{
    g_auto(RolloutStatus) status = codec_decode_rollout_status(eds);
    const ConditionState *reconciling = &status.conditions[EDS_CONDITION_RECONCILING];
    return (ReportedProgress){
        .phase = rollout_phase_from_reason(reconciling->reason, has_canary),
        .completed = status.conditions[EDS_CONDITION_READY].is_true,
        .last_progress_at = reconciling->is_true ? reconciling->updated_at : 0,
        .canary_step_index = status.canary_step_index,
        .canary_failed = status.conditions[EDS_CONDITION_CANARY_FAILED].is_true,
        .failed_revision = decode_failed_revision(&status.conditions[EDS_CONDITION_CANARY_FAILED]),
    };
}

RolloutState codec_decode_rollout_state(const json_t *eds)
{
    const char *active_revision = field_get_string(field_get(eds, "status"), "activeReplicaSet");
    const json_t *canary = field_get(field_get(eds, "status"), "canary");
    RolloutState state = {
        .active_revision = string_is_set(active_revision) ? atom_new(active_revision) : NULL,
        .canary_revision = canary ? atom_new(field_get_string(canary, "replicaSet") ?: "") : NULL,
        .canary_nodes = node_names_new(),
        .nodes_selected = condition_list_decode(eds, CONDITION_NODES_SELECTED),
        .commands = decode_commands(eds),
        .reported = decode_reported_progress(eds, canary != NULL),
    };
    size_t i;
    json_t *name;
    json_array_foreach (field_get(canary, "nodes"), i, name)
        if (json_is_string(name))
            g_ptr_array_add(state.canary_nodes, (void *)atom_new(json_string_value(name)));
    return state;
}

static void encode_canary(json_t **eds, const RolloutState *persisted, const RolloutState *desired)
{
    if (!desired->canary_revision) {
        merge_patch_set_field(eds, NAMES("status", "canary"), NULL);
        return;
    }
    if (persisted->canary_revision != desired->canary_revision)
        merge_patch_set_field(eds, NAMES("status", "canary", "replicaSet"), json_string(desired->canary_revision));
    if (node_names_equal(persisted->canary_nodes, desired->canary_nodes))
        return;
    json_t *names = json_array();
    for (guint i = 0; i < desired->canary_nodes->len; i++)
        json_array_append_new(names, json_string(desired->canary_nodes->pdata[i]));
    merge_patch_set_field(eds, NAMES("status", "canary", "nodes"), names);
}

void codec_encode_rollout_state(json_t **eds, const RolloutState *persisted, const RolloutState *desired)
{
    encode_commands(eds, &persisted->commands, &desired->commands);
    if (persisted->active_revision != desired->active_revision)
        merge_patch_set_field(eds, NAMES("status", "activeReplicaSet"), json_string(desired->active_revision ?: ""));
    encode_canary(eds, persisted, desired);
    condition_list_encode(eds, CONDITION_NODES_SELECTED, &persisted->nodes_selected, &desired->nodes_selected);
}
