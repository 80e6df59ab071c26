/* The life cycle of a Rollout, and its handlers for watch events and responses. They update state and send nothing. */
#include "model/object_meta.h"
#include "strategy/reasons.h"
#include "strategy/reconcile/rollout_internal.h"
#include "strategy/storage/object_reader.h"
#include "strategy/storage/object_writer.h"
#include "strategy/update/pod_control.h"

Rollout *rollout_create(const RolloutConfig *config, json_t *eds)
{
    Rollout *rollout = g_new0(Rollout, 1);
    rollout->config = config;
    rollout->eds = eds_new();
    rollout->overrides = resource_overrides_new(object_get_namespace(eds), object_get_name(eds), NULL);
    object_store_init(&rollout->store);
    node_table_init(&rollout->nodes);
    dry_runs_init(&rollout->rolling_update.dry_runs);
    disrupted_nodes_init(&rollout->rolling_update.disrupted_nodes);
    analysis_scheduler_init(&rollout->analysis);
    rollout_put_eds(rollout, eds);
    return rollout;
}

void rollout_destroy(Rollout *rollout)
{
    analysis_scheduler_clear(&rollout->analysis);
    node_selection_reset_requests(&rollout->selection);
    atom_unref(rollout->step_revision_uid);
    dry_runs_clear(&rollout->rolling_update.dry_runs);
    disrupted_nodes_clear(&rollout->rolling_update.disrupted_nodes);
    selector_check_clear(&rollout->selector_check);
    pending_request_reset(&rollout->replica_set_creation.request);
    placement_free(rollout->old_daemonset);
    atom_unref(rollout->old_daemonset_uid);
    resource_overrides_free(rollout->overrides);
    node_table_clear(&rollout->nodes);
    object_store_clear(&rollout->store);
    eds_free(rollout->eds);
    g_free(rollout);
}

/* Call when an ERS or a pod loses its owner, or an ERS is deleted. See object_store_confirm_owner. */
static void invalidate_owner_confirmations(Rollout *rollout)
{
    rollout->store.last_invalidated_request_id = rollout->last_request_id;
}

static void warn_about_settings(Rollout *rollout)
{
    const json_t *template = field_get(rollout->eds->spec, "template");
    if (!template || rollout->eds->spec_error)
        return;
    g_auto(GStrv) messages = resource_overrides_get_new_warnings(rollout->overrides, template);
    for (char **message = messages; *message; message++)
        events_record(rollout_get_event_sink(rollout), EVENT_TYPE_WARNING, EVENT_UNKNOWN_CONTAINER, "%s", *message);
}

static void reload_eds(Rollout *rollout)
{
    if (!object_reader_update_eds(rollout->eds, rollout->store.eds.persisted))
        return;
    node_table_reset_assignment(&rollout->nodes);
    node_table_clear_rejections(&rollout->nodes);
    selector_check_clear(&rollout->selector_check);
    pending_request_clear_failure(&rollout->replica_set_creation.request);
    rollout->status_schedule.due_at = 0;
    rollout->selection.selected_at = 0; /* the last selection may be for a spec that no selection key records */
    const RolloutConfig *config = rollout->config;
    if (eds_parse_spec(rollout->eds, &(SpecOptions){config->validation_mode, config->authorize_gate, config->data}))
        rollout_reset_step_results(rollout);
    warn_about_settings(rollout);
}

static void check_revision_owner(Rollout *rollout, const Revision *revision)
{
    if (revision->deleting || !object_get_owner_uid(revision->object))
        invalidate_owner_confirmations(rollout);
}

static void reload_revision(Rollout *rollout, Revision *revision)
{
    if (object_reader_update_revision(revision, object_store_get(&rollout->store, revision)->persisted))
        node_table_reset_assignment(&rollout->nodes);
    check_revision_owner(rollout, revision);
}

static void remove_revision(Rollout *rollout, Revision *revision)
{
    node_table_reset_assignment(&rollout->nodes);
    object_store_remove(&rollout->store, revision);
    g_ptr_array_remove(rollout->eds->revisions, revision);
}

void rollout_put_eds(Rollout *rollout, json_t *eds)
{
    if (tracked_object_observe(&rollout->store.eds, eds))
        reload_eds(rollout);
}

void rollout_put_ers(Rollout *rollout, json_t *ers)
{
    const char *owner_uid = object_get_owner_uid(ers);
    if (owner_uid && !g_str_equal(owner_uid, object_get_uid(rollout->eds->object))) {
        rollout_remove_ers(rollout, ers);
        return;
    }
    Revision *existing = eds_find_revision(rollout->eds, object_get_name(ers));
    if (existing && g_str_equal(existing->uid, object_get_uid(ers))) {
        if (tracked_object_observe(object_store_get(&rollout->store, existing), ers))
            reload_revision(rollout, existing);
        return;
    }
    /* A newer ERS of the same name is one that the controller has created since, so this event is late. */
    if (existing && object_get_resource_version(existing->object) > object_get_resource_version(ers))
        return;
    if (existing)
        remove_revision(rollout, existing);
    node_table_reset_assignment(&rollout->nodes);
    Revision *revision = object_reader_create_revision(ers);
    eds_add_revision(rollout->eds, revision);
    tracked_object_observe(object_store_add(&rollout->store, revision), ers);
    check_revision_owner(rollout, revision);
}

void rollout_remove_ers(Rollout *rollout, const json_t *ers)
{
    Revision *revision = eds_find_revision(rollout->eds, object_get_name(ers));
    if (!revision || !g_str_equal(revision->uid, object_get_uid(ers)))
        return;
    remove_revision(rollout, revision);
    invalidate_owner_confirmations(rollout);
}

static bool has_new_annotations(const NodeTable *nodes, const Node *node)
{
    if (!node->annotations.count)
        return false;
    const NodeState *state = node_table_find(nodes, node->name);
    return !state || !state->node || !labels_equal(&state->node->annotations, &node->annotations);
}

void rollout_put_node(Rollout *rollout, const Node *node)
{
    g_autoptr(GError) error = NULL;
    if (has_new_annotations(&rollout->nodes, node) &&
        !resource_overrides_validate_node(rollout->overrides, node, &error))
        events_record(rollout_get_event_sink(rollout), EVENT_TYPE_WARNING, EVENT_INVALID_NODE_ANNOTATION, "Node %s: %s",
                      node->name, error->message);
    node_table_put_node(&rollout->nodes, node);
}

void rollout_remove_node(Rollout *rollout, const Node *node)
{
    node_table_remove_node(&rollout->nodes, node);
}

void rollout_put_pod(Rollout *rollout, const Pod *pod)
{
    if (!pod->owner_uid)
        invalidate_owner_confirmations(rollout);
    node_table_put_pod(&rollout->nodes, pod);
}

void rollout_remove_pod(Rollout *rollout, const Pod *pod)
{
    node_table_remove_pod(&rollout->nodes, pod);
}

void rollout_put_settings(Rollout *rollout, const json_t *settings)
{
    g_autoptr(SettingIndex) changes = resource_overrides_set_settings(rollout->overrides, settings);
    node_table_for_each (&rollout->nodes, state)
        if (state->node && setting_index_affects_node(changes, &state->node->labels))
            node_table_mark_dirty(&rollout->nodes, state);
    warn_about_settings(rollout);
}

void rollout_put_old_daemonset(Rollout *rollout, const json_t *daemonset)
{
    node_table_reset_assignment(&rollout->nodes);
    g_auto(Atom) uid = atom_new(object_get_uid(daemonset));
    if (uid) /* otherwise the previous uid stays, because the pods can outlive their DaemonSet */
        atom_assign(&rollout->old_daemonset_uid, uid);
    g_clear_pointer(&rollout->old_daemonset, placement_free);
    if (daemonset && !object_is_deleting(daemonset))
        rollout->old_daemonset = placement_parse(field_get(daemonset, "spec"), PLACEMENT_DAEMONSET, NULL);
}

static void handle_gate_response(Rollout *rollout, const Action *action, GateResult result)
{
    const CanarySpec *canary = rollout->eds->strategy->canary;
    const Gate *failed = analysis_scheduler_handle_response(&rollout->analysis, canary, action->request_id, result);
    if (failed)
        events_record(rollout_get_event_sink(rollout), EVENT_TYPE_WARNING, EVENT_CHECK_FAILED,
                      "%s: %s (failure %d; failureLimit is %d)", failed->name, result.message,
                      rollout->analysis.failed_check_count, canary->gate_failure_limit);
}

static void handle_creation_response(Rollout *rollout, const Action *action, const ActionResponse *response, Time now)
{
    if (!replica_sets_handle_creation_response(&rollout->replica_set_creation, rollout->eds, action, response, now))
        return;
    /* The watch may already have shown this ERS, a later version of it, or its deletion. */
    if (!eds_find_revision(rollout->eds, action->api.name) &&
        rollout->store.last_invalidated_request_id < action->request_id) {
        rollout_put_ers(rollout, response->api.object);
        const Revision *revision = eds_find_revision(rollout->eds, action->api.name);
        if (revision)
            object_store_get(&rollout->store, revision)->watched_version = 0;
    }
    events_record(rollout_get_event_sink(rollout), EVENT_TYPE_NORMAL, EVENT_REPLICA_SET_CREATED, "%s/%s",
                  object_get_namespace(response->api.object), action->api.name);
}

static void handle_patch_response(Rollout *rollout, Revision *revision, const Action *action,
                                  const ActionResponse *response, Time now)
{
    TrackedObject *tracked = object_store_get(&rollout->store, revision);
    if (tracked->is_persisting_decision || !response_is_success(response))
        rollout->status_schedule.due_at = now;
    if (!object_writer_handle_response(tracked, action, response, now))
        return;
    if (revision) {
        reload_revision(rollout, revision);
        return;
    }
    if (action->verb == ACTION_PATCH_STATUS)
        events_record_status_change(rollout_get_event_sink(rollout), action->api.object_before,
                                    action->api.object_after);
    reload_eds(rollout);
}

static void handle_object_response(Rollout *rollout, const Action *action, const ActionResponse *response, Time now)
{
    Revision *revision = NULL;
    TrackedObject *tracked = object_store_find_request_target(&rollout->store, rollout->eds, action, &revision);
    if (!tracked)
        return;
    if (action->verb == ACTION_GET)
        object_store_handle_confirmation(tracked, action, response, now);
    else if (action->verb == ACTION_DELETE) /* even after a success, which the watch shows before the backoff ends */
        pending_request_record_failure(&tracked->request, NULL, now);
    else
        handle_patch_response(rollout, revision, action, response, now);

    /* If an ERS is created and deleted between two lists, no watch event reports its deletion. */
    bool is_deleted = response->code == 404 || (action->verb == ACTION_DELETE && response_is_success(response));
    if (revision && is_deleted && !tracked->watched_version)
        rollout_remove_ers(rollout, revision->object);
}

void rollout_handle_response(Rollout *rollout, const Action *action, const ActionResponse *response, Time now)
{
    DryRuns *dry_runs = &rollout->rolling_update.dry_runs;
    if (action->verb == ACTION_CHECK_GATE) {
        handle_gate_response(rollout, action, response->gate_result);
    } else if (action->verb == ACTION_LIST_AFFINITY) {
        node_selection_handle_response(&rollout->selection, action, response, now);
    } else if (action->verb == ACTION_SELECT_NODES) {
        selection_request_handle_response(&rollout->selection.request, action);
    } else if (action->verb == ACTION_DRY_RUN) {
        dry_runs_handle_response(dry_runs, rollout->eds, action, response, now);
    } else if (action->resource == RESOURCE_POD) {
        if (pod_control_handle_response(&rollout->nodes, rollout->eds, action, response, now))
            dry_runs_invalidate_passed(dry_runs);
    } else if (action->request_id == rollout->replica_set_creation.request.request_id) {
        handle_creation_response(rollout, action, response, now);
    } else {
        handle_object_response(rollout, action, response, now);
    }
}

bool rollout_is_request_current(const Rollout *rollout, const Action *action)
{
    return rollout->selection.affinity_request.request_id == action->request_id ||
           rollout->selection.request.request_id == action->request_id ||
           analysis_scheduler_is_request_current(&rollout->analysis, action->request_id);
}

json_t *rollout_get_eds(const Rollout *rollout)
{
    return rollout->eds->object;
}

const Revision *rollout_get_active_revision(const Rollout *rollout)
{
    const Revision *active =
        revision_get_if_usable(eds_find_revision(rollout->eds, rollout->eds->persisted.active_revision));
    return active && !revision_is_failed(active) ? active : NULL;
}

json_t *rollout_list_replica_sets(const Rollout *rollout)
{
    json_t *objects = json_array();
    eds_for_each_revision (rollout->eds, revision)
        json_array_append(objects, revision->object);
    return objects;
}

bool rollout_is_budget_exhausted(const Rollout *rollout)
{
    return rollout->rolling_update.is_budget_exhausted;
}
