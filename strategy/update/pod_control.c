#include "strategy/update/pod_control.h"

#include "model/api_constants.h"
#include "model/object_meta.h"
#include "strategy/nodes/expectations.h"
#include "strategy/pod/name.h"

#include <string.h>

#define POD_NAME_SUFFIX_LENGTH 8
#define MAX_POD_NAME_SALT 8 /* limits the pods created on a node if something removes the EDS's label from each */
#define FIRST_CREATION_TIMEOUT (12 * SECOND)
#define REPEAT_BACKOFF_RESET (30 * MINUTE)

#define LABEL_REMOVED_ERROR                                                                     \
    "label " LABEL_EDS_NAME " was removed from " G_STRINGIFY(MAX_POD_NAME_SALT) " pods. Check " \
                                                                                "mutating admission webhooks"

static const char *const LOG_REASONS[NODE_OP_COUNT] = {
    [NODE_OP_ADOPT_POD] = "PodHasNoOwner",
    [NODE_OP_RELABEL_POD] = "LabelsOutdated",
    [NODE_OP_DELETE_POD_WITHOUT_NODE] = "NodeDeleted",
    [NODE_OP_CLEAN_UP_POD] = "PodFinishedDuplicateOrEvicted",
    [NODE_OP_CREATE_POD] = "NodeHasNoPod",
    [NODE_OP_CREATE_POD_ON_NEW_NODE] = "NodeHasNoPod",
    [NODE_OP_REPLACE_FAILED_POD] = "PodOfFailedRevision",
    [NODE_OP_REPLACE_UNAVAILABLE_POD] = "PodOutdatedAndUnavailable",
    [NODE_OP_CREATE_SURGE_POD] = "Surge",
    [NODE_OP_DELETE_SURGED_POD] = "ReplacementAvailable",
    [NODE_OP_REPLACE_POD] = "PodOutdated",
    [NODE_OP_DELETE_EXCLUDED_POD] = "NodeExcludedByRevision",
};

static Action *add_pod_action(ReconcileContext *context, const NodeState *state, ActionVerb verb, const char *name)
{
    Action *action = context_add_action(context, verb, RESOURCE_POD, name);
    action->api.node = atom_ref(state->name);
    action->api.reason = LOG_REASONS[state->classification.operation.type];
    return action;
}

static bool has_pod_named(const NodeState *state, const char *name)
{
    for (const TrackedPod *tracked = state->pods; tracked; tracked = tracked->next)
        if (g_str_equal(tracked->pod->name, name))
            return true;
    return false;
}

static char *generate_pod_name(const NodeState *state)
{
    const Revision *revision = state->classification.operation.revision;
    for (int salt = state->pod_name_salt;; salt++) {
        g_autofree char *seed = g_strdup_printf("%s/%s/%u/%d", revision->uid, state->name, state->pod_name_seed, salt);
        g_autofree char *name = name_generate(revision->name, seed, POD_NAME_SUFFIX_LENGTH);
        if (!has_pod_named(state, name))
            return g_steal_pointer(&name);
    }
}

Action *pod_control_add_creation(ReconcileContext *context, const NodeState *state, ActionVerb verb)
{
    const RevisionAssignment *assignment = &context->nodes->assignment;
    Revision *revision = state->classification.operation.revision;
    g_autofree char *name = generate_pod_name(state);
    Action *action = add_pod_action(context, state, verb, name);
    /* A misspelt field must not be dropped silently. A revision that already has pods is allowed to continue. */
    action->api.strict = !revision->has_created_pods;
    if (!revision->pod_builder)
        revision->pod_builder = pod_builder_new(revision->object, context->config->binding);
    action->api.rendered_body =
        pod_builder_render(revision->pod_builder, &(PodParameters){name, state->node, assignment->overrides,
                                                                   state->is_canary && revision == assignment->canary});
    return action;
}

static Action *create_pod(ReconcileContext *context, NodeState *state)
{
    const NodeClassification *node = &state->classification;
    if (state->pod_name_taken) {
        g_autofree char *name = generate_pod_name(state);
        return add_pod_action(context, state, ACTION_GET, name);
    }
    node->operation.revision->last_creation_at = context->now;
    state->creation_key =
        assignment_get_creation_key(&context->nodes->assignment, node->operation.revision, state->node);
    Action *action = pod_control_add_creation(context, state, ACTION_CREATE);
    /* A lost request times out early. Its retry has the default timeout, which a slow admission webhook can need. */
    action->api.timeout = state->unconfirmed_write.type == EXPECT_CREATION ? 0 : FIRST_CREATION_TIMEOUT;
    return action;
}

static void extend_repeat_backoff(RepeatBackoff *backoff, const Revision *revision, Time now)
{
    bool is_repeated = backoff->revision_uid == revision->uid && now < backoff->last_write_at + REPEAT_BACKOFF_RESET;
    backoff->count = is_repeated ? backoff->count + 1 : 1;
    backoff->last_write_at = now;
    atom_assign(&backoff->revision_uid, revision->uid);
}

static Action *delete_pod(ReconcileContext *context, NodeState *state)
{
    const NodeOperation *operation = &state->classification.operation;
    if (operation->type == NODE_OP_CLEAN_UP_POD || operation->type == NODE_OP_DELETE_POD_WITHOUT_NODE)
        operation->revision->last_cleanup_at = context->now;
    else
        operation->revision->last_deletion_at = context->now;
    if (pod_is_finished(operation->target_pod) || state->classification.has_ineffective_write)
        extend_repeat_backoff(&state->repeat_backoff, operation->revision, context->now);
    Action *action = add_pod_action(context, state, ACTION_DELETE, operation->target_pod->name);
    action->api.body = json_pack("{s:{s:s}}", "preconditions", "uid", operation->target_pod->uid);
    return action;
}

/* Takes ownership of `value`. The uid makes the patch fail on a later pod of the same name. */
static Action *patch_pod(ReconcileContext *context, NodeState *state, ActionVerb verb, const char *metadata_key,
                         json_t *value)
{
    const Pod *pod = state->classification.operation.target_pod;
    state->repeat_backoff.last_write_at = context->now;
    Action *action = add_pod_action(context, state, verb, pod->name);
    action->api.body = json_pack("{s:{s:s,s:o}}", "metadata", "uid", pod->uid, metadata_key, value);
    return action;
}

void pod_control_start_operation(ReconcileContext *context, NodeState *state)
{
    const NodeOperation *operation = &state->classification.operation;
    ExpectationType expectation = EXPECT_PATCH;
    const Action *action = NULL;
    if (operation->type == NODE_OP_ADOPT_POD) {
        json_t *owner = object_new_owner_reference(operation->revision->object, KIND_ERS);
        action = patch_pod(context, state, ACTION_ADOPT, "ownerReferences", json_pack("[o]", owner));
    } else if (operation->type == NODE_OP_RELABEL_POD) {
        bool is_canary = state->classification.budget_class == BUDGET_CANARY;
        json_t *labels = json_pack("{s:s?,s:s*}", LABEL_CANARY, is_canary ? "true" : NULL, LABEL_DRAIN,
                                   operation->target_pod->has_drain_label ? NULL : "skip");
        action = patch_pod(context, state, ACTION_PATCH, "labels", labels);
    } else {
        expectation = operation->target_pod ? EXPECT_DELETION : EXPECT_CREATION;
        action = operation->target_pod ? delete_pod(context, state) : create_pod(context, state);
    }
    state->disruption.is_resolved &= !node_operation_disrupts(operation->type);
    expectations_begin_write(state, expectation, action->api.name, action->request_id);
    node_table_mark_dirty(context->nodes, state);
}

void pod_control_requeue_with_backoff(NodeTable *nodes, NodeState *state, const char *error, Time now)
{
    expectation_clear(&state->expected_write);
    pending_request_record_failure(&state->request, error, now);
    node_table_mark_dirty(nodes, state);
}

/* The API server has no reason code for a ResourceQuota: it returns Forbidden, with this text. */
bool pod_control_is_quota_error(const ActionResponse *response)
{
    return response->code == 403 && strstr(response->message, "exceeded quota");
}

/* The name belongs to the pod of an earlier attempt, or to a pod that has lost the EDS's label. */
static void handle_lookup_response(NodeTable *nodes, NodeState *state, const Eds *eds, const ActionResponse *response,
                                   Time now)
{
    state->pod_name_taken = false;
    if (!response->api.object) {
        pod_control_requeue_with_backoff(nodes, state, NULL, now);
    } else if (state->pod_name_salt == MAX_POD_NAME_SALT) {
        pod_control_requeue_with_backoff(nodes, state, LABEL_REMOVED_ERROR, now);
    } else if (g_strcmp0(object_get_label(response->api.object, LABEL_EDS_NAME), object_get_name(eds->object)) == 0) {
        state->expected_write.resource_version = response->api.resource_version;
    } else {
        state->pod_name_salt++;
        pod_control_requeue_with_backoff(nodes, state, NULL, now);
        state->request.backoff = (Backoff){0};
    }
}

static bool handle_write_response(NodeTable *nodes, NodeState *state, const Action *action,
                                  const ActionResponse *response, Time now)
{
    bool is_success = response_is_success(response);
    bool is_patch = state->expected_write.type == EXPECT_PATCH;
    if (action->verb == ACTION_DELETE && (is_success || response->code == 404 || response->code == 409)) {
        expectations_acknowledge_deletion(state, now);
        return false;
    }
    for (TrackedPod *tracked = state->pods; tracked; tracked = tracked->next)
        tracked->patch_count += is_success && is_patch && g_str_equal(tracked->pod->name, action->api.name);
    if (is_success && response->api.resource_version) {
        state->expected_write.resource_version = response->api.resource_version;
        return false;
    }
    if (is_success || response_is_ambiguous(response)) {
        bool is_persistent = response_is_repeated_server_error(response, &state->request) && !is_patch;
        expectations_mark_unconfirmed(state, now);
        pod_control_requeue_with_backoff(nodes, state, is_persistent ? response->message : NULL, now);
        return false;
    }
    bool is_creation = action->verb == ACTION_CREATE;
    bool is_rejected = response_is_rejection(response) && (is_creation || response->code != 404);
    state->pod_name_taken = is_creation && response->code == 409;
    state->adoption_rejected |= is_rejected && action->verb == ACTION_ADOPT;
    pod_control_requeue_with_backoff(nodes, state, is_rejected ? response->message : NULL, now);
    return is_rejected && is_creation && !pod_control_is_quota_error(response);
}

bool pod_control_handle_response(NodeTable *nodes, const Eds *eds, const Action *action, const ActionResponse *response,
                                 Time now)
{
    NodeState *state = node_table_find(nodes, action->api.node);
    if (!state || state->request.request_id != action->request_id)
        return false; /* the watch has already shown the write */
    node_table_mark_dirty(nodes, state);
    if (action->verb != ACTION_GET)
        return handle_write_response(nodes, state, action, response, now);
    handle_lookup_response(nodes, state, eds, response, now);
    return false;
}
