#include "strategy/update/dry_run.h"

#include "model/json_fields.h"
#include "model/packed_template.h"
#include "strategy/update/pod_control.h"

typedef struct {
    PendingRequest request;
    Atom revision_uid;
    bool passed;
    bool was_rejected; /* by validation or admission, unlike after a timeout or throttling */
} DryRun;

static void free_dry_run(void *dry_run)
{
    pending_request_reset(&((DryRun *)dry_run)->request);
    atom_unref(((DryRun *)dry_run)->revision_uid);
    g_free(dry_run);
}

static void free_labels(void *labels)
{
    labels_clear(labels);
    g_free(labels);
}

void dry_runs_init(DryRuns *dry_runs)
{
    dry_runs->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_dry_run);
    dry_runs->admitted_selectors = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)atom_unref, free_labels);
}

void dry_runs_clear(DryRuns *dry_runs)
{
    g_hash_table_unref(dry_runs->by_key);
    g_hash_table_unref(dry_runs->admitted_selectors);
}

void dry_runs_invalidate_all(DryRuns *dry_runs)
{
    g_hash_table_remove_all(dry_runs->by_key);
}

static gboolean has_passed(void *key, void *dry_run, void *data)
{
    return ((const DryRun *)dry_run)->passed;
}

void dry_runs_invalidate_passed(DryRuns *dry_runs)
{
    g_hash_table_foreach_remove(dry_runs->by_key, has_passed, NULL);
}

/* Sets `*key`, which the caller frees. */
static DryRun *get_dry_run(DryRuns *dry_runs, const ReconcileContext *context, const NodeState *state, char **key)
{
    const Revision *revision = state->classification.operation.revision;
    g_autofree char *overrides_key = resource_overrides_get_key(context->nodes->assignment.overrides, state->node);
    *key = g_strconcat(revision->uid, overrides_key, NULL);
    DryRun *dry_run = g_hash_table_lookup(dry_runs->by_key, *key);
    if (!dry_run) {
        dry_run = g_new0(DryRun, 1);
        dry_run->revision_uid = atom_ref(revision->uid);
        g_hash_table_insert(dry_runs->by_key, g_strdup(*key), dry_run);
    }
    return dry_run;
}

static void start_if_due(DryRun *dry_run, ReconcileContext *context, const NodeState *state, const char *key)
{
    if (!context_is_request_due(context, &dry_run->request))
        return;
    Action *action = pod_control_add_creation(context, state, ACTION_DRY_RUN);
    action->api.target_key = g_strdup(key);
    dry_run->request.request_id = action->request_id;
}

DryRunResult dry_runs_check(DryRuns *dry_runs, ReconcileContext *context, NodeState *state)
{
    g_autofree char *key = NULL;
    DryRun *dry_run = get_dry_run(dry_runs, context, state, &key);
    if (dry_run->passed)
        return DRY_RUN_PASSED;
    const PendingRequest *request = &dry_run->request;
    bool has_overrides = !g_str_equal(key, dry_run->revision_uid);
    if (has_overrides && request->last_error && !pending_request_is_in_flight(request) &&
        context->now < request->backoff.retry_at) {
        pod_control_requeue_with_backoff(context->nodes, state, request->last_error, context->now);
        return DRY_RUN_NODE_REQUEUED;
    }
    context_report_error(context, WAIT_POD_REJECTED, request->last_error);
    start_if_due(dry_run, context, state, key);
    return DRY_RUN_PENDING;
}

DryRunResult dry_runs_probe_admission(DryRuns *dry_runs, ReconcileContext *context, NodeState *state)
{
    g_autofree char *key = NULL;
    DryRun *dry_run = get_dry_run(dry_runs, context, state, &key);
    if (dry_run->passed || dry_run->was_rejected)
        return DRY_RUN_PASSED; /* after a rejection, the creation reports the error for each node */
    start_if_due(dry_run, context, state, key);
    return DRY_RUN_PENDING;
}

void dry_runs_refresh_admission(DryRuns *dry_runs, ReconcileContext *context)
{
    const Revision *active = context->roles.desired.active;
    if (dry_runs->has_refreshed_admission)
        return;
    node_table_for_each (context->nodes, state) {
        if (!active->persisted.admitted_node_selector.count)
            break;
        if (state->node && state->classification.operation.revision == active) {
            dry_runs->has_refreshed_admission = dry_runs_probe_admission(dry_runs, context, state) == DRY_RUN_PASSED;
            return;
        }
    }
    dry_runs->has_refreshed_admission = true;
}

/* Returns the entries of the admitted pod's nodeSelector that the template does not have. */
static Labels *find_added_selector(const json_t *admitted_pod, const Revision *revision)
{
    json_auto_t *spec = spec_unpack_template(revision->spec);
    const json_t *requested = field_get(field_get(field_get(spec, "template"), "spec"), "nodeSelector");
    Labels *added = g_new0(Labels, 1);
    const char *key;
    json_t *value;
    json_object_foreach (field_get(field_get(admitted_pod, "spec"), "nodeSelector"), key, value)
        if (json_is_string(value) && !json_equal(value, field_get(requested, key)))
            labels_set(added, key, json_string_value(value));
    return added;
}

void dry_runs_handle_response(DryRuns *dry_runs, const Eds *eds, const Action *action, const ActionResponse *response,
                              Time now)
{
    DryRun *dry_run = g_hash_table_lookup(dry_runs->by_key, action->api.target_key);
    if (!dry_run || dry_run->request.request_id != action->request_id)
        return;
    /* The deletion will free quota, and the server reports a name conflict only after every other check. */
    dry_run->passed = pod_control_is_quota_error(response) || response->code == 409 ||
                      response_complete_request(response, &dry_run->request, "create a pod from spec.template", now);
    dry_run->was_rejected = !dry_run->passed && response->code >= 400 && response->code <= 500 && response->code != 429;
    const Revision *revision = eds_find_revision_by_uid(eds, dry_run->revision_uid);
    if (revision && response_is_success(response) && response->api.object)
        g_hash_table_insert(dry_runs->admitted_selectors, (void *)atom_ref(revision->uid),
                            find_added_selector(response->api.object, revision));
}

void dry_runs_record_admitted_selectors(DryRuns *dry_runs, const Eds *eds)
{
    eds_for_each_revision (eds, revision) {
        const Labels *admitted = g_hash_table_lookup(dry_runs->admitted_selectors, revision->uid);
        if (!admitted)
            continue;
        if (labels_equal(admitted, &revision->persisted.admitted_node_selector)) {
            g_hash_table_remove(dry_runs->admitted_selectors, revision->uid);
            continue;
        }
        SelectionKey *key = &revision->desired.progress.selection_key;
        key->invalidation_count += key->fingerprint != NULL; /* the canary nodes that it excludes are not losses */
        labels_clear(&revision->desired.admitted_node_selector);
        revision->desired.admitted_node_selector = labels_copy(admitted);
    }
}
