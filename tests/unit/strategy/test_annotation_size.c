/* An ERS's annotations must fit in the API server's limit, whatever the size of the cluster. */
#include <criterion/criterion.h>

#include "strategy/storage/codec.h"
#include "strategy/update/disrupted_nodes.h"
#include "tests/unit/strategy/rollout_fixture.h"

#define MAX_ANNOTATIONS_SIZE (256 * 1024) /* bytes, of all keys and values */
#define NODE_COUNT 1000                   /* their names alone almost reach that size */
#define MAX_STEP_COUNT 32
#define ADMITTED_LABEL_COUNT 16
#define REASON_LENGTH 128

static void fill_canary_progress(CanaryProgress *progress, const GArray *records)
{
    progress->bake = (BakeTimer){NOW, NOW, NOW, NOW};
    progress->readiness = (ReadinessHistory){NOW, NOW, INT32_MAX};
    progress->first_restart_at = progress->last_restart_at = NOW;
    progress->failed_check_count = INT32_MAX;
    selection_key_set(&progress->selection_key, "461fd42e4c461fd42e4c");
    progress->completed_steps = g_array_new(FALSE, FALSE, sizeof(StepSummary));
    for (; progress->step_index < MAX_STEP_COUNT; progress->step_index++)
        g_array_append_vals(progress->completed_steps, &(StepSummary){{INT32_MAX}, STEP_TIMED, NOW}, 1);

    g_autofree char *reason_text = g_strnfill(REASON_LENGTH, 'r');
    g_auto(Atom) reason = atom_new(reason_text);
    g_auto(Atom) uid = atom_new("00000000-0000-0000-0000-000000000000");
    for (int i = 0; i < MAX_CANARY_RECORD_COUNT; i++) {
        Atom node_name = g_array_index(records, DisruptionRecord, i).node_name;
        canary_progress_record_node_loss(progress, node_name, NODE_LOSS_LAST_OF_COVERAGE);
        canary_progress_set_restarts(progress, node_name, (RestartRecord){INT32_MAX, uid, INT32_MAX, reason});
    }
}

static void fill_update_progress(RevisionState *state)
{
    g_autofree char *message = g_strnfill(5 * 253, 'm'); /* it names three nodes and a Setting */
    state->update = (UpdateProgress){NOW, NOW, true, true, INT32_MAX, INT32_MAX, NOW, atom_new(message)};
    state->has_completed = state->has_failed_earlier = true;
    for (int i = 0; i < ADMITTED_LABEL_COUNT; i++) {
        g_autofree char *key = g_strdup_printf("%0253d/%063d", i, i);
        labels_set(&state->admitted_node_selector, key, strchr(key, '/') + 1);
    }
}

static size_t get_annotations_size(const RevisionState *state)
{
    json_auto_t *ers = json_object();
    codec_encode_revision_state(&ers, &(RevisionState){0}, state);
    size_t size = 0;
    const char *key;
    json_t *value;
    json_object_foreach (json_object_get(json_object_get(ers, "metadata"), "annotations"), key, value)
        size += strlen(key) + json_string_length(value);
    return size;
}

Test(annotation_size, stays_within_the_limit_with_every_collection_full)
{
    g_auto(RolloutFixture) fixture;
    fixture_init(&fixture, "'rollingUpdate':{'maxUnavailable':'100%'}");
    DisruptedNodes disrupted;
    disrupted_nodes_init(&disrupted);
    for (int i = 0; i < NODE_COUNT; i++)
        disrupted_nodes_reserve(&disrupted, fixture_add_node(&fixture, &(NodeSpec){{{"old"}}, LONG_NAME}));
    ReconcileContext context = fixture_get_context(&fixture);
    disrupted_nodes_record(&disrupted, &context);
    disrupted_nodes_clear(&disrupted);

    RevisionState *state = &context.roles.desired.active->desired;
    cr_assert_geq(state->disrupted_nodes->len, MAX_CANARY_RECORD_COUNT);
    fill_canary_progress(&state->progress, state->disrupted_nodes);
    fill_update_progress(state);
    size_t size = get_annotations_size(state);
    cr_expect_leq(size, MAX_ANNOTATIONS_SIZE, "the annotations have %zu bytes", size);
}
