/* The codec between the typed state and the stored EDS and ERS objects. */
#include <criterion/criterion.h>

#include "model/api_constants.h"
#include "model/object_meta.h"
#include "strategy/storage/codec.h"
#include "tests/unit/support.h"

#define SEED_COUNT 300
#define WRITES_PER_SEED 3
#define EPOCH (1800000000 * SECOND) /* 2027-01-15T08:00:00Z */

/* The generators draw from small ranges, so that consecutive states share some values. */
static int generate_integer(GRand *generator, int min, int max)
{
    return g_rand_int_range(generator, min, max + 1);
}

static Atom generate_name(GRand *generator)
{
    static const char *const NAME_VALUES[] = {"a", "agent-x7k2p", "n1.example.com", "Ünicode \"quoted\""};
    return atom_new(NAME_VALUES[generate_integer(generator, 0, G_N_ELEMENTS(NAME_VALUES) - 1)]);
}

static Atom generate_optional_name(GRand *generator)
{
    return g_rand_boolean(generator) ? generate_name(generator) : NULL;
}

static Time generate_optional_time(GRand *generator, Duration precision)
{
    return g_rand_boolean(generator) ? EPOCH + generate_integer(generator, 0, 2) * precision : 0;
}

static void generate_condition(GRand *generator, ConditionState *condition)
{
    if (g_rand_boolean(generator))
        return;
    condition->exists = true;
    condition->is_true = g_rand_boolean(generator);
    condition->reason = generate_optional_name(generator);
    condition->message = generate_optional_name(generator);
    condition->transitioned_at = generate_optional_time(generator, SECOND);
    condition->updated_at = generate_optional_time(generator, SECOND);
}

static void generate_progress(GRand *generator, CanaryProgress *progress)
{
    progress->step_index = generate_integer(generator, 0, 2);
    Time *times[] = {&progress->bake.started_at,          &progress->bake.suspended_at,
                     &progress->bake.resumed_at,          &progress->readiness.unready_since,
                     &progress->readiness.flapping_since, &progress->first_restart_at,
                     &progress->last_restart_at};
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        *times[i] = generate_optional_time(generator, 1);
    progress->bake.suspended_duration = g_rand_boolean(generator) ? g_rand_int(generator) : 0;
    progress->readiness.flap_count = generate_integer(generator, 0, 2);
    progress->failed_check_count = generate_integer(generator, 0, 2);
    progress->selection_key.fingerprint = generate_optional_name(generator);
    if (progress->selection_key.fingerprint)
        progress->selection_key.invalidation_count = generate_integer(generator, 0, 2);
    if (g_rand_boolean(generator))
        progress->completed_steps = g_array_new(FALSE, FALSE, sizeof(StepSummary));
    for (size_t i = 0; progress->completed_steps && i < progress->step_index; i++) {
        StepSummary step = {.end_condition = generate_integer(generator, STEP_UNTIL_AVAILABLE, STEP_UNTIL_PROMOTED)};
        step.replicas.value = generate_integer(generator, 0, 100);
        step.replicas.is_percent = g_rand_boolean(generator);
        step.duration = step.end_condition == STEP_TIMED ? g_rand_int(generator) : 0;
        g_array_append_val(progress->completed_steps, step);
    }
    for (int i = generate_integer(generator, 0, 2); i > 0; i--) {
        g_auto(Atom) node_name = generate_name(generator);
        g_auto(Atom) uid = generate_optional_name(generator);
        g_auto(Atom) reason = generate_optional_name(generator);
        canary_progress_record_node_loss(progress, node_name,
                                         generate_integer(generator, 0, NODE_LOSS_LAST_OF_COVERAGE));
        if (g_rand_boolean(generator))
            canary_progress_set_restarts(progress, node_name,
                                         (RestartRecord){generate_integer(generator, 0, 2), uid, i, reason});
    }
}

static void generate_update(GRand *generator, UpdateProgress *update)
{
    update->started_at = generate_optional_time(generator, 1);
    update->finished_at = generate_optional_time(generator, 1);
    update->replaces_pods = g_rand_boolean(generator);
    update->is_resource_update = g_rand_boolean(generator);
    update->lost_node_count = generate_integer(generator, 0, 2);
    update->expected_loss_thousandths = generate_integer(generator, 0, 2);
    update->halted_at = generate_optional_time(generator, 1);
    update->halt_message = generate_optional_name(generator);
}

static RevisionState generate_revision_state(GRand *generator)
{
    RevisionState state = {.disrupted_nodes = disruption_records_new()};
    state.number = generate_integer(generator, 0, 2);
    state.activated_at = generate_optional_time(generator, 1);
    state.has_completed = g_rand_boolean(generator);
    state.has_failed_earlier = g_rand_boolean(generator);
    if (g_rand_boolean(generator))
        generate_update(generator, &state.update);
    for (int i = generate_integer(generator, 0, 2); i > 0; i--) {
        g_auto(Atom) key = generate_name(generator);
        labels_set(&state.admitted_node_selector, key, g_rand_boolean(generator) ? "gvisor" : "");
    }
    if (g_rand_boolean(generator))
        generate_progress(generator, &state.progress);
    for (int i = generate_integer(generator, 0, 2); i > 0; i--) {
        DisruptionRecord record = {generate_name(generator), EPOCH + i * SECOND};
        record.type = generate_integer(generator, DISRUPTION_UPDATE, DISRUPTION_NODE_FAILURE);
        record.previous_health = generate_integer(generator, NODE_HEALTHY, NODE_UNREACHABLE);
        g_array_append_val(state.disrupted_nodes, record);
    }
    ConditionState *conditions[] = {&state.active, &state.canary,         &state.failed,
                                    &state.paused, &state.pod_restarting, &state.pod_cannot_start};
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++)
        generate_condition(generator, conditions[i]);
    return state;
}

/* Leaves `pause_rolling_update` and `freeze` false, because the codec does not write them. */
static RolloutState generate_rollout_state(GRand *generator)
{
    RolloutState state = {.canary_nodes = node_names_new()};
    state.active_revision = generate_optional_name(generator);
    state.canary_revision = generate_optional_name(generator);
    for (int i = state.canary_revision ? generate_integer(generator, 0, 2) : 0; i > 0; i--)
        g_ptr_array_add(state.canary_nodes, (void *)generate_name(generator));
    generate_condition(generator, &state.nodes_selected);
    RolloutCommands *commands = &state.commands;
    commands->validate_revision = generate_optional_name(generator);
    commands->retry_revision = generate_optional_name(generator);
    commands->pause_reason = generate_optional_name(generator);
    commands->pause_canary = generate_integer(generator, FLAG_ABSENT, FLAG_TRUE);
    commands->unpause_canary = generate_integer(generator, FLAG_ABSENT, FLAG_TRUE);
    commands->resume = generate_integer(generator, FLAG_ABSENT, FLAG_TRUE);
    commands->promote_step.revision = generate_optional_name(generator);
    commands->promote_step.step_index = commands->promote_step.revision ? generate_integer(generator, 0, 2) : 0;
    return state;
}

/* The five counters differ from each other, so that a swap of two keys is detected. */
static StatusCounters generate_counters(GRand *generator)
{
    int base = generate_integer(generator, 0, 2);
    return (StatusCounters){true, base + 4, base + 3, base + 2, base + 1, base};
}

static RevisionStatus generate_revision_status(GRand *generator)
{
    RevisionStatus status = {.role = generate_optional_name(generator)};
    status.counters = generate_counters(generator);
    for (int i = 0; i < ERS_CONDITION_COUNT; i++)
        generate_condition(generator, &status.conditions[i]);
    return status;
}

static RolloutStatus generate_rollout_status(GRand *generator, bool has_canary)
{
    RolloutStatus status = {.state = generate_optional_name(generator)};
    status.pause_reason = generate_optional_name(generator);
    status.counters = generate_counters(generator);
    status.up_to_date_count = generate_integer(generator, 0, 9);
    status.canary_step_index = has_canary ? generate_integer(generator, 0, 2) : -1;
    status.observed_generation = generate_integer(generator, 0, 2);
    for (int i = 0; i < EDS_CONDITION_COUNT; i++)
        generate_condition(generator, &status.conditions[i]);
    return status;
}

static bool rollout_status_equal(const RolloutStatus *a, const RolloutStatus *b)
{
    for (int i = 0; i < EDS_CONDITION_COUNT; i++)
        if (!condition_equal(&a->conditions[i], &b->conditions[i]))
            return false;
    return a->state == b->state && a->pause_reason == b->pause_reason && a->up_to_date_count == b->up_to_date_count &&
           a->canary_step_index == b->canary_step_index && a->observed_generation == b->observed_generation &&
           revision_status_equal(&(RevisionStatus){.counters = a->counters},
                                 &(RevisionStatus){.counters = b->counters});
}

static void assert_ers_unchanged_by_encoding(json_t *ers, const char *name)
{
    g_auto(RevisionState) state = codec_decode_revision_state(ers);
    g_auto(RevisionStatus) status = codec_decode_revision_status(ers);
    json_auto_t *encoded = json_incref(ers);
    codec_encode_revision_state(&encoded, &state, &state);
    codec_encode_revision_status(&encoded, &status, &status);
    cr_assert_eq(encoded, ers, "%s: encoding an unchanged state copied the ERS", name);
}

static void assert_eds_unchanged_by_encoding(json_t *eds, const char *name)
{
    g_auto(RolloutState) state = codec_decode_rollout_state(eds);
    g_auto(RolloutStatus) status = codec_decode_rollout_status(eds);
    json_auto_t *encoded = json_incref(eds);
    codec_encode_rollout_state(&encoded, &state, &state);
    codec_encode_rollout_status(&encoded, &status, &status);
    cr_assert_eq(encoded, eds, "%s: encoding an unchanged state copied the EDS", name);
}

static void check_ers_round_trip(json_t **ers, GRand *generator, const char *name)
{
    g_auto(RevisionState) persisted_state = codec_decode_revision_state(*ers);
    g_auto(RevisionStatus) persisted_status = codec_decode_revision_status(*ers);
    g_auto(RevisionState) state = generate_revision_state(generator);
    g_auto(RevisionStatus) status = generate_revision_status(generator);
    codec_encode_revision_state(ers, &persisted_state, &state);
    codec_encode_revision_status(ers, &persisted_status, &status);

    g_auto(RevisionState) decoded_state = codec_decode_revision_state(*ers);
    g_auto(RevisionStatus) decoded_status = codec_decode_revision_status(*ers);
    cr_assert(revision_state_equal(&decoded_state, &state), "%s: the decoded RevisionState differs", name);
    cr_assert(revision_status_equal(&decoded_status, &status), "%s: the decoded RevisionStatus differs", name);
    assert_ers_unchanged_by_encoding(*ers, name);
}

static void check_eds_round_trip(json_t **eds, GRand *generator, const char *name)
{
    g_auto(RolloutState) persisted_state = codec_decode_rollout_state(*eds);
    g_auto(RolloutStatus) persisted_status = codec_decode_rollout_status(*eds);
    g_auto(RolloutState) state = generate_rollout_state(generator);
    g_auto(RolloutStatus) status = generate_rollout_status(generator, state.canary_revision != NULL);
    codec_encode_rollout_state(eds, &persisted_state, &state);
    codec_encode_rollout_status(eds, &persisted_status, &status);

    g_auto(RolloutState) decoded_state = codec_decode_rollout_state(*eds);
    g_auto(RolloutStatus) decoded_status = codec_decode_rollout_status(*eds);
    cr_assert(rollout_state_equal(&decoded_state, &state), "%s: the decoded RolloutState differs", name);
    cr_assert(rollout_status_equal(&decoded_status, &status), "%s: the decoded RolloutStatus differs", name);
    assert_eds_unchanged_by_encoding(*eds, name);
}

/* Applies several random writes to an object that has an annotation and a condition of another controller. */
static void run_round_trips(void (*check_round_trip)(json_t **object, GRand *generator, const char *name))
{
    json_auto_t *initial =
        test_parse_json("{'metadata':{'annotations':{'example.com/team':'agents'}},"
                        "'status':{'conditions':[{'type':'Audited','status':'Unknown','extra':1}]}}");
    for (guint32 seed = 0; seed < SEED_COUNT; seed++) {
        g_autoptr(GRand) generator = g_rand_new_with_seed(seed);
        g_autofree char *name = g_strdup_printf("seed %u", seed);
        json_auto_t *object = json_incref(initial);
        for (int i = 0; i < WRITES_PER_SEED; i++) {
            json_auto_t *input = json_incref(object);
            json_auto_t *input_copy = json_deep_copy(input);
            check_round_trip(&object, generator, name);
            cr_assert(json_equal(input, input_copy), "%s: the input object was modified", name);
            cr_assert_str_eq(object_get_annotation(object, "example.com/team") ?: "", "agents", "%s", name);
            cr_assert(json_equal(object_get_condition(object, "Audited"), object_get_condition(initial, "Audited")),
                      "%s: the condition Audited was modified", name);
        }
    }
}

Test(codec, round_trips_random_ers_states)
{
    run_round_trips(check_ers_round_trip);
}

Test(codec, round_trips_random_eds_states)
{
    run_round_trips(check_eds_round_trip);
}

/* Replaces each ' in `value` with ". */
static json_t *build_annotated_object(const char *key, const char *value)
{
    g_autofree char *text = g_strdelimit(g_strdup(value), "'", '"');
    return json_pack("{s:{s:{s:s}},s:{s:s}}", "metadata", "annotations", key, text, "status", "activeReplicaSet", "");
}

/* Lists the fields of `state` that annotations store, unless they have their default value. Of the node tables, it
 * lists the entries for "n1". */
static GString *format_revision_state(const RevisionState *state)
{
    const CanaryProgress *progress = &state->progress;
    g_auto(Atom) node_name = atom_new("n1");
    RestartRecord restarts = canary_progress_get_restarts(progress, node_name);
    const struct {
        const char *name;
        int64_t value;
    } integers[] = {
        {"number", state->number},
        {"activated_at", state->activated_at},
        {"halted", state->update.halted_at != 0},
        {"replaces_pods", state->update.replaces_pods},
        {"lost_node_count", state->update.lost_node_count},
        {"has_completed", state->has_completed},
        {"has_failed_earlier", state->has_failed_earlier},
        {"step_index", (int64_t)progress->step_index},
        {"bake_started_at", progress->bake.started_at},
        {"suspended_duration", progress->bake.suspended_duration},
        {"flap_count", progress->readiness.flap_count},
        {"invalidation_count", progress->selection_key.invalidation_count},
        {"failed_check_count", progress->failed_check_count},
        {"node_loss", canary_progress_get_node_loss(progress, node_name)},
    };
    GString *text = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(integers); i++)
        if (integers[i].value)
            g_string_append_printf(text, "%s=%" G_GINT64_FORMAT " ", integers[i].name, integers[i].value);
    if (progress->selection_key.fingerprint)
        g_string_append_printf(text, "fingerprint=%s ", progress->selection_key.fingerprint);
    if (restarts.count)
        g_string_append_printf(text, "restarts=%d/%s/%d/%s ", restarts.count, restarts.pod_uid ?: "",
                               restarts.pod_count, restarts.reason ?: "");
    for (guint i = 0; progress->completed_steps && i < progress->completed_steps->len; i++) {
        static const char *const END_NAMES[] = {"available", "timed", "promoted"};
        const StepSummary *step = &g_array_index(progress->completed_steps, StepSummary, i);
        g_string_append_printf(text, "step=%d%s/%s/%ds ", step->replicas.value, step->replicas.is_percent ? "%" : "",
                               END_NAMES[step->end_condition], (int)(step->duration / SECOND));
    }
    for (guint i = 0; state->disrupted_nodes && i < state->disrupted_nodes->len; i++) {
        const DisruptionRecord *record = &g_array_index(state->disrupted_nodes, DisruptionRecord, i);
        g_string_append_printf(text, "disrupted=%s/%d/%d/%d ", record->node_name,
                               (int)(record->node_created_at / SECOND), record->type, record->previous_health);
    }
    return text;
}

typedef enum { CURRENT_FORMAT, FORMAT_1_ONLY, MALFORMED } AnnotationFormat;

/* Clusters contain these values, so a change of format must still decode them. */
static const struct {
    const char *name, *key, *value, *expected;
    AnnotationFormat format;
} ERS_ANNOTATIONS[] = {
    /* clang-format off */
    {"a revision number", EDS_KEY("revision"), "12", "number=12 "},
    {"an activation time", EDS_KEY("active-since"), "2027-01-15T08:00:07.777913Z", "activated_at=1800000007777913 "},
    {"disrupted nodes", EDS_KEY("stranded-nodes"), "n1@1800000000,n2@1800000005",
     "disrupted=n1/1800000000/0/0 disrupted=n2/1800000005/0/0 ", FORMAT_1_ONLY},
    {"disrupted nodes with a type and a health", EDS_KEY("disrupted-nodes"), "n1@1800000000:1:2,n2@1800000005:3:0",
     "disrupted=n1/1800000000/1/2 disrupted=n2/1800000005/3/0 "},
    {"a halted update", EDS_KEY("update-progress"),
     "{'halted':'2027-01-15T08:00:07.777913Z','hasFailedEarlier':true,'lostNodes':3,'replacesPods':true}",
     "halted=1 replaces_pods=1 lost_node_count=3 has_failed_earlier=1 "},
    {"a completed update", EDS_KEY("update-progress"), "{'hasCompleted':true}", "has_completed=1 "},
    {"a bake that was suspended", EDS_KEY("canary-progress"),
     "{'bakeStarted':'2027-01-15T08:00:07.777913Z','bakeSuspendedFor':'1m30s','flaps':2}",
     "bake_started_at=1800000007777913 suspended_duration=90000000 flap_count=2 "},
    {"the last node of a coverage value", EDS_KEY("canary-progress"), "{'replaced':{'n1':3}}", "node_loss=3 "},
    {"restarts", EDS_KEY("canary-progress"), "{'failedPods':{'n1':{'count':3,'podCount':2,'reason':'Error','uid':'pod-4'}}}",
     "restarts=3/pod-4/2/Error "},
    {"completed steps", EDS_KEY("canary-progress"), "{'passed':['1 1m30s','25% approved','9 available'],'step':3}",
     "step_index=3 step=1/timed/90s step=25%/promoted/0s step=9/available/0s "},
    {"a return to the first step", EDS_KEY("canary-progress"), "{'passed':[],'step':0}", ""},
    {"a halted revision", EDS_KEY("canary-progress"),
     "{'bakeStarted':'2027-01-15T08:00:07.777913Z','chosenUnder':'461fd42e4c','halted':true}",
     "halted=1 replaces_pods=1 has_failed_earlier=1 bake_started_at=1800000007777913 fingerprint=461fd42e4c ",
     FORMAT_1_ONLY},
    {"two edits of spec.selector", EDS_KEY("canary-progress"), "{'chosenUnder':'--461fd42e4c'}",
     "invalidation_count=2 fingerprint=461fd42e4c "},
    {"a replaced node", EDS_KEY("canary-progress"), "{'replaced':{'n1':true}}", "node_loss=1 ", FORMAT_1_ONLY},
    {"a node that was deleted while unready", EDS_KEY("canary-progress"),
     "{'lostUnready':{'n1':true},'replaced':{'n1':true}}", "node_loss=2 ", FORMAT_1_ONLY},
    {"failed pods and checks", EDS_KEY("canary-progress"),
     "{'failedChecks':2,'failedPods':{'n1':{'count':3,'reason':'Evicted','uid':'pod-4'}}}",
     "failed_check_count=2 restarts=3/pod-4/1/Evicted ", FORMAT_1_ONLY},

    {"a revision that is not a number", EDS_KEY("revision"), "two", "", MALFORMED},
    {"a negative revision", EDS_KEY("revision"), "-3", "", MALFORMED},
    {"a revision that overflows", EDS_KEY("revision"), "99999999999999999999", "number=1073741824 ", MALFORMED},
    {"a time that is not RFC 3339", EDS_KEY("active-since"), "yesterday", "", MALFORMED},
    {"disrupted nodes with spaces, or without a time", EDS_KEY("stranded-nodes"), " n1@1800000000 , n2,",
     "disrupted=n1/1800000000/0/0 disrupted=n2/-1/0/0 disrupted=/-1/0/0 ", MALFORMED},
    {"a disruption type and a health out of range", EDS_KEY("disrupted-nodes"), "n1@1800000000:-1:9",
     "disrupted=n1/1800000000/0/3 ", MALFORMED},
    {"update fields of the wrong type", EDS_KEY("update-progress"),
     "{'halted':true,'lostNodes':'3','hasCompleted':1,'haltMessage':1,'admittedNodeSelector':[]}", "", MALFORMED},
    {"truncated JSON", EDS_KEY("canary-progress"), "{'step':1", "", MALFORMED},
    {"progress that is not an object", EDS_KEY("canary-progress"), "[1]", "", MALFORMED},
    {"fields of the wrong type", EDS_KEY("canary-progress"),
     "{'step':'1','passed':{},'bakeStarted':1,'chosenUnder':1,'replaced':['n1'],'failedPods':{'n1':1}}", "", MALFORMED},
    {"negative counts", EDS_KEY("canary-progress"), "{'step':-1,'failedChecks':-1}", "", MALFORMED},
    {"malformed steps match no step", EDS_KEY("canary-progress"), "{'passed':[1,'1 soon','4294967297 5s']}",
     "step=-1/available/0s step=-1/available/0s step=-1/available/0s ", MALFORMED},
    /* clang-format on */
};

Test(codec, decodes_and_reproduces_stored_ers_annotations)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ERS_ANNOTATIONS); i++) {
        const char *name = ERS_ANNOTATIONS[i].name, *key = ERS_ANNOTATIONS[i].key;
        json_auto_t *ers = build_annotated_object(key, ERS_ANNOTATIONS[i].value);
        g_auto(RevisionState) state = codec_decode_revision_state(ers);
        g_autoptr(GString) actual = format_revision_state(&state);
        cr_expect_str_eq(actual->str, ERS_ANNOTATIONS[i].expected, "%s: decoded %s", name, actual->str);
        assert_ers_unchanged_by_encoding(ers, name);
        if (ERS_ANNOTATIONS[i].format != CURRENT_FORMAT)
            continue;

        json_auto_t *encoded = json_object();
        codec_encode_revision_state(&encoded, &(RevisionState){0}, &state);
        const char *value = object_get_annotation(encoded, key) ?: "";
        cr_expect_str_eq(value, object_get_annotation(ers, key), "%s: encoded %s", name, value);
    }
}

/* Each write changes a different annotation, and must keep everything else that format 1 has stored. */
Test(codec, migrates_format_1_without_losing_state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ERS_ANNOTATIONS); i++) {
        const char *name = ERS_ANNOTATIONS[i].name;
        if (ERS_ANNOTATIONS[i].format != FORMAT_1_ONLY)
            continue;
        json_auto_t *ers = build_annotated_object(ERS_ANNOTATIONS[i].key, ERS_ANNOTATIONS[i].value);
        g_auto(RevisionState) desired = codec_decode_revision_state(ers);
        int *const counts[] = {&desired.number, &desired.update.lost_node_count, &desired.progress.failed_check_count};
        for (size_t j = 0; j < G_N_ELEMENTS(counts); j++) {
            g_auto(RevisionState) persisted = codec_decode_revision_state(ers);
            ++*counts[j];
            codec_encode_revision_state(&ers, &persisted, &desired);
            g_auto(RevisionState) decoded = codec_decode_revision_state(ers);
            cr_expect(revision_state_equal(&decoded, &desired), "%s: write %zu lost state", name, j);
        }
    }
}

Test(codec, does_not_restore_a_cleared_halt_or_record_from_format_1)
{
    json_auto_t *ers = json_pack("{s:{s:{s:s,s:s}}}", "metadata", "annotations", EDS_KEY("canary-progress"),
                                 "{\"halted\":true}", EDS_KEY("stranded-nodes"), "n1@1800000000");
    g_auto(RevisionState) persisted = codec_decode_revision_state(ers);
    codec_encode_revision_state(&ers, &persisted, &(RevisionState){0});
    g_auto(RevisionState) decoded = codec_decode_revision_state(ers);
    cr_expect(revision_state_equal(&decoded, &(RevisionState){0}));
    cr_expect_null(object_get_annotation(ers, EDS_KEY("stranded-nodes")));
}

Test(codec, decodes_command_annotations)
{
    static const struct {
        const char *name, *key, *value;
        RolloutCommands expected; /* its strings are not atoms */
    } cases[] = {
        /* clang-format off */
        {"a step approval", EDS_KEY("canary-promote"), "agent-a/2", {.promote_step = {"agent-a", 2}}},
        {"an approval without a step", EDS_KEY("canary-promote"), "agent-a", {.promote_step = {"agent-a", -1}}},
        {"an approval of a negative step", EDS_KEY("canary-promote"), "agent-a/-1", {.promote_step = {"agent-a/-1", -1}}},
        {"a validation", EDS_KEY("canary-valid"), "agent-a", {.validate_revision = "agent-a"}},
        {"a retry", EDS_KEY("canary-retry"), "agent-a", {.retry_revision = "agent-a"}},
        {"a canary pause", EDS_KEY("canary-paused"), "true", {.pause_canary = FLAG_TRUE}},
        {"a flag is case-sensitive", EDS_KEY("canary-paused"), "True", {.pause_canary = FLAG_FALSE}},
        {"a canary unpause", EDS_KEY("canary-unpaused"), "true", {.unpause_canary = FLAG_TRUE}},
        {"a rolling update pause", EDS_KEY("rolling-update-paused"), "true", {.pause_rolling_update = true}},
        {"a resume", EDS_KEY("resume"), "true", {.resume = FLAG_TRUE}},
        {"a freeze", EDS_KEY("rollout-frozen"), "true", {.freeze = true}},
        /* clang-format on */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(RolloutState) expected = {.commands = cases[i].expected};
        expected.commands.promote_step.revision = atom_new(expected.commands.promote_step.revision);
        expected.commands.validate_revision = atom_new(expected.commands.validate_revision);
        expected.commands.retry_revision = atom_new(expected.commands.retry_revision);
        json_auto_t *eds = build_annotated_object(cases[i].key, cases[i].value);
        g_auto(RolloutState) actual = codec_decode_rollout_state(eds);
        cr_expect(rollout_state_equal(&actual, &expected), "%s", cases[i].name);
        assert_eds_unchanged_by_encoding(eds, cases[i].name);
    }
}

Test(codec, decodes_a_stored_canary_status)
{
    json_auto_t *eds = test_parse_json(
        "{'status':{'activeReplicaSet':'agent-a','canary':{'nodes':['n2','n3'],'replicaSet':'agent-b','step':1},"
        "'conditions':[{'lastTransitionTime':'2027-01-15T08:00:00Z','lastUpdateTime':'2027-01-15T08:02:01Z',"
        "'reason':'Progressing','status':'True','type':'Reconciling'},"
        "{'reason':'Chosen','status':'True','type':'CanaryNodesChosen'}],'desired':6,'current':5,'ready':4,"
        "'available':3,'upToDate':2,'ignoredUnresponsiveNodes':1,'observedGeneration':7,'state':'Canary'}}");
    g_auto(RolloutState) state = codec_decode_rollout_state(eds);
    cr_expect_str_eq(state.active_revision, "agent-a");
    cr_expect_str_eq(state.canary_revision, "agent-b");
    cr_assert_eq(state.canary_nodes->len, 2);
    cr_expect_str_eq(state.canary_nodes->pdata[1], "n3");
    cr_expect(state.nodes_selected.is_true);
    cr_expect_eq(state.reported.phase, ROLLOUT_CANARY_STARTING);
    cr_expect_eq(state.reported.last_progress_at, EPOCH + 121 * SECOND);

    g_auto(RolloutStatus) expected = {atom_new("Canary"), .counters = {true, 6, 5, 4, 3, 1}, .up_to_date_count = 2,
                                      .canary_step_index = 1, .observed_generation = 7};
    expected.conditions[EDS_CONDITION_RECONCILING] =
        (ConditionState){true, true, atom_new("Progressing"), NULL, EPOCH, EPOCH + 121 * SECOND};
    g_auto(RolloutStatus) status = codec_decode_rollout_status(eds);
    cr_expect(rollout_status_equal(&status, &expected));
    assert_eds_unchanged_by_encoding(eds, "a canary status");
}

Test(codec, decodes_a_failure_that_datadogs_controller_stored)
{
    json_auto_t *eds =
        test_parse_json("{'status':{'activeReplicaSet':'agent-a','state':'Canary Failed','conditions':["
                        "{'type':'Canary-Failed','status':'True','message':'canary failed with ers: agent-b'}]}}");
    g_auto(RolloutState) state = codec_decode_rollout_state(eds);
    cr_expect_eq(state.reported.phase, ROLLOUT_UNKNOWN);
    cr_expect_eq(state.reported.canary_step_index, -1);
    cr_expect_str_eq(state.reported.failed_revision, "agent-b");
    assert_eds_unchanged_by_encoding(eds, "a failed canary");
}

Test(codec, decodes_each_revision_condition_type)
{
    json_auto_t *ers =
        test_parse_json("{'status':{'conditions':[{'type':'Active','reason':'0'},{'type':'Canary','reason':'1'},"
                        "{'type':'Canary-Failed','reason':'2'},{'type':'Canary-Paused','reason':'3'},"
                        "{'type':'PodRestarting','reason':'4'},{'type':'PodCannotStart','reason':'5'}]}}");
    g_auto(RevisionState) state = codec_decode_revision_state(ers);
    g_autofree char *reasons =
        g_strconcat(state.active.reason, state.canary.reason, state.failed.reason, state.paused.reason,
                    state.pod_restarting.reason, state.pod_cannot_start.reason, NULL);
    cr_expect_str_eq(reasons, "012345");
}
