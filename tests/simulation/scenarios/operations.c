#include "tests/simulation/scenarios/operations.h"

#include "tests/simulation/invariants/checker.h"
#include "tests/simulation/scenarios/generators.h"

static void patch_eds(Simulator *sim, json_t *patch)
{
    json_auto_t *owned = patch;
    api_patch_object(sim, &sim->eds, false, owned);
}

static void set_annotation(Simulator *sim, const char *key, const char *value)
{
    patch_eds(sim, json_pack("{s:{s:{s:s?}}}", "metadata", "annotations", key, value));
}

static void toggle_annotation(Simulator *sim, const char *key)
{
    set_annotation(sim, key, object_annotation_is_true(sim->eds.actual, key) ? NULL : "true");
}

/* Returns the newest Running pod on `node` that is not terminating, or NULL. Pod operations apply to this pod. */
static SimPod *find_newest_pod(const SimNode *node)
{
    SimPod *found = NULL;
    for_each_item (node->pods, SimPod, pod)
        if (pod->actual.exists && !pod->actual.deleted_at && pod->actual.phase == POD_RUNNING)
            found = pod;
    return found;
}

/* User commands. They make the same writes as kubectl-eds. */

static void apply_new_release(Simulator *sim, SimNode *node)
{
    if (sim->release_count + 1 == MAX_RELEASE_COUNT)
        return;
    sim->releases[++sim->release_count] = generate_release(sim);
    api_apply_eds(sim, sim->release_count);
}

static void apply_previous_release(Simulator *sim, SimNode *node)
{
    api_apply_eds(sim, random_int(sim, 1, sim->release_count));
}

static void edit_strategy(Simulator *sim, SimNode *node)
{
    sim->strategy = generate_strategy(sim);
    api_apply_eds(sim, spec_get_release(sim->eds.actual));
}

static void toggle_malformed_spec(Simulator *sim, SimNode *node)
{
    sim->strategy.malformed = !sim->strategy.malformed;
    api_apply_eds(sim, spec_get_release(sim->eds.actual));
}

static void toggle_pause(Simulator *sim, SimNode *node)
{
    toggle_annotation(sim, ANNOTATION_ROLLING_UPDATE_PAUSED);
}

static void toggle_freeze(Simulator *sim, SimNode *node)
{
    toggle_annotation(sim, ANNOTATION_FROZEN);
}

static void set_canary_paused(Simulator *sim, bool paused)
{
    if (eds_status_get_canary_name(sim->eds.actual) ||
        object_annotation_is_true(sim->eds.actual, ANNOTATION_CANARY_PAUSED))
        patch_eds(sim, json_pack("{s:{s:{s:s,s:s}}}", "metadata", "annotations", ANNOTATION_CANARY_PAUSED,
                                 paused ? "true" : "false", ANNOTATION_CANARY_UNPAUSED, paused ? "false" : "true"));
}

static void pause_canary(Simulator *sim, SimNode *node)
{
    set_canary_paused(sim, true);
}

static void unpause_canary(Simulator *sim, SimNode *node)
{
    set_canary_paused(sim, false);
}

static void validate_canary(Simulator *sim, SimNode *node)
{
    if (find_current_ers(sim))
        set_annotation(sim, ANNOTATION_CANARY_VALID, find_current_ers(sim)->name);
}

static void promote_step(Simulator *sim, SimNode *node)
{
    const json_t *canary = field_get(field_get(sim->eds.actual, "status"), "canary");
    if (!canary)
        return;
    g_autofree char *step = g_strdup_printf("%s/%d", eds_status_get_canary_name(sim->eds.actual),
                                            (int)json_integer_value(field_get(canary, "step")));
    set_annotation(sim, ANNOTATION_CANARY_PROMOTE, step);
}

static void fail_ers(Simulator *sim, SimErs *ers)
{
    if (!ers || has_failed_condition(ers->object.actual))
        return;
    g_autofree char *now = time_format(sim->now);
    json_t *conditions = json_pack("[{s:s,s:s,s:s,s:s}]", "type", "Canary-Failed", "status", "True", "reason",
                                   "ManuallyFailed", "lastTransitionTime", now);
    size_t i;
    json_t *condition;
    json_array_foreach (field_get(field_get(ers->object.actual, "status"), "conditions"), i, condition)
        if (condition != object_get_condition(ers->object.actual, "Canary-Failed"))
            json_array_append(conditions, condition);
    json_auto_t *patch = json_pack("{s:{s:o}}", "status", "conditions", conditions);
    api_patch_object(sim, &ers->object, true, patch);
}

static void abort_release(Simulator *sim, SimNode *node)
{
    fail_ers(sim, find_current_ers(sim));
}

/* Any client can set Canary-Failed on any ERS. */
static void abort_random_release(Simulator *sim, SimNode *node)
{
    fail_ers(sim, api_find_ers_by_release(sim, random_int(sim, 1, sim->release_count)));
}

static void abort_release_3(Simulator *sim, SimNode *node)
{
    fail_ers(sim, api_find_ers_by_release(sim, 3));
}

static void retry_canary(Simulator *sim, SimNode *node)
{
    if (find_current_ers(sim) && has_failed_condition(find_current_ers(sim)->object.actual))
        set_annotation(sim, ANNOTATION_CANARY_RETRY, find_current_ers(sim)->name);
}

static void resume_rollout(Simulator *sim, SimNode *node)
{
    set_annotation(sim, ANNOTATION_RESUME, "true");
}

static void toggle_confirmation(Simulator *sim, SimNode *node)
{
    sim->promotion_confirmed = !sim->promotion_confirmed;
}

/* Simulates restoring the EDS from a backup. */
static void clear_status(Simulator *sim, SimNode *node)
{
    json_auto_t *patch = json_pack("{s:n}", "status");
    api_patch_object(sim, &sim->eds, true, patch);
}

static void delete_random_ers(Simulator *sim, SimNode *node)
{
    SimErs *ers = api_find_ers_by_release(sim, random_int(sim, 1, sim->release_count));
    if (ers)
        api_delete_ers(sim, ers);
}

static void delete_ers_1(Simulator *sim, SimNode *node)
{
    api_delete_ers(sim, api_find_ers_by_release(sim, 1));
}

void operation_orphan_ers(Simulator *sim, int release)
{
    SimErs *ers = api_find_ers_by_release(sim, release);
    if (!ers) {
        simulator_fail(sim, "orphan-ers: release %d has no ERS", release);
        return;
    }
    simulator_trace(sim, "OPERATION orphan-ers %s", ers->name);
    json_auto_t *patch = json_pack("{s:{s:n}}", "metadata", "ownerReferences");
    api_patch_object(sim, &ers->object, false, patch);
}

static void toggle_ers_writes_forbidden(Simulator *sim, SimNode *node)
{
    sim->ers_writes_forbidden = !sim->ers_writes_forbidden;
}

/* Nodes. */

static void add_random_node(Simulator *sim, SimNode *node)
{
    sim_node_add(sim, generate_node(sim));
}

static void add_ready_node(Simulator *sim, SimNode *node)
{
    sim_node_add(sim, (SimNodeState){.ready = true, .in_pool = true, .zone = 'a'});
}

static void join_node(Simulator *sim, const SimEvent *event)
{
    sim_node_join(sim, event->target);
}

/* A node joins before the previous one has an available pod. */
static void start_continuous_joins(Simulator *sim, SimNode *node)
{
    for (int i = 0; i < 4; i++)
        simulator_schedule(sim, i * (15 * SECOND), (SimEvent){join_node, node});
}

/* Skips NODE_MONITOR_DELAY. */
static void stop_node(Simulator *sim, SimNode *node)
{
    sim_node_suspend(sim, node, MACHINE_PARTITIONED, 0);
    sim_node_set_unreachable(sim, node);
}

static void start_node(Simulator *sim, SimNode *node)
{
    if (!node->killed_by)
        sim_node_resume(sim, node);
}

static void partition_node(Simulator *sim, SimNode *node)
{
    sim_node_suspend(sim, node, MACHINE_PARTITIONED, select_random_value(sim, 55, 90, 150) * SECOND);
}

static void set_node_not_ready(Simulator *sim, SimNode *node)
{
    if (node->machine_state == MACHINE_RUNNING)
        sim_node_set_ready(sim, node, false);
}

/* A graceful node shutdown, after which the node boots again. */
static void shut_down_node(Simulator *sim, SimNode *node)
{
    if (node->machine_state != MACHINE_RUNNING)
        return;
    for_each_item (node->pods, SimPod, pod) {
        if (pod->actual.exists && pod->actual.phase == POD_RUNNING) {
            pod->actual.ended_by_shutdown = true;
            sim_pod_fail(sim, pod);
        }
    }
    sim_node_set_ready(sim, node, false);
    sim_node_suspend(sim, node, MACHINE_STOPPED, REBOOT_DURATION);
}

/* The Node is deleted either before or after it becomes unreachable. */
static void reclaim_spot_node(Simulator *sim, SimNode *node)
{
    sim_node_suspend(sim, node, MACHINE_STOPPED, 0);
    sim_node_schedule_replacement(sim, node, select_random_value(sim, 5, 60, 60) * SECOND);
}

static void stop_machine(Simulator *sim, const SimEvent *event)
{
    sim_node_suspend(sim, event->target, MACHINE_STOPPED, 0);
}

static void remove_node_gracefully(Simulator *sim, SimNode *node)
{
    if (!node->actual.ready || node->machine_state != MACHINE_RUNNING)
        return;
    node->is_removed_gracefully = true;
    for_each_item (node->pods, SimPod, pod)
        node->had_unready_pod_at_removal |= pod->actual.exists && !(pod->actual.ready && pod->observed.ready);
    *(random_bool(sim, 50) ? &node->actual.cordoned : &node->actual.deleting) = true;
    sim_node_notify(sim, node);
    simulator_schedule(sim, 5 * SECOND, (SimEvent){stop_machine, node});
    sim_node_schedule_replacement(sim, node, select_random_value(sim, 10, 10, 60) * SECOND);
}

static void toggle_pressure(Simulator *sim, SimNode *node)
{
    node->actual.under_pressure = !node->actual.under_pressure;
    node->was_degraded = true;
    sim_node_notify(sim, node);
}

static void set_clocks_behind(Simulator *sim, SimNode *node)
{
    for_each_node (sim, other)
        other->clock_skew = -2 * MINUTE;
}

static void toggle_pool_label(Simulator *sim, SimNode *node)
{
    node->actual.in_pool = !node->actual.in_pool;
    sim_node_notify(sim, node);
}

static void toggle_canary_label(Simulator *sim, SimNode *node)
{
    node->actual.has_canary_label = !node->actual.has_canary_label;
    sim_node_notify(sim, node);
}

static void change_zone(Simulator *sim, SimNode *node)
{
    node->actual.zone = (char)random_int(sim, 'a', 'c');
    sim_node_notify(sim, node);
}

static void toggle_cordon(Simulator *sim, SimNode *node)
{
    node->actual.cordoned = !node->actual.cordoned;
    sim_node_notify(sim, node);
}

static void toggle_no_schedule(Simulator *sim, SimNode *node)
{
    node->actual.admin_taint = node->actual.admin_taint ? ADMIN_TAINT_NONE : ADMIN_TAINT_NO_SCHEDULE;
    sim_node_notify(sim, node);
}

static void toggle_no_execute(Simulator *sim, SimNode *node)
{
    node->actual.admin_taint = node->actual.admin_taint ? ADMIN_TAINT_NONE : ADMIN_TAINT_NO_EXECUTE;
    sim_node_notify(sim, node);
}

static void toggle_pod_limit(Simulator *sim, SimNode *node)
{
    node->fits_one_pod = !node->fits_one_pod;
    sim_node_enqueue_pods(sim, node);
}

/* Pods. */

static void restart_container(Simulator *sim, SimNode *node)
{
    if (find_newest_pod(node) && find_newest_pod(node)->container_state == CONTAINER_RUNNING &&
        node->machine_state == MACHINE_RUNNING)
        sim_pod_crash(sim, find_newest_pod(node));
}

static void set_pod_unready(Simulator *sim, SimNode *node)
{
    if (find_newest_pod(node))
        sim_pod_fail_probe(sim, find_newest_pod(node), 2 * MINUTE);
}

/* Every pod of an earlier release than the template's is unready for 12 s, as when a dependency is down. */
static void start_readiness_outage(Simulator *sim, SimNode *node)
{
    int current_release = spec_get_release(sim->eds.actual);
    for_each_item (sim->pods, SimPod, pod)
        if (pod->actual.exists && pod->release != current_release)
            sim_pod_fail_probe(sim, pod, 12 * SECOND);
}

static void toggle_annotation_stripping(Simulator *sim, SimNode *node)
{
    sim->admission_strips_annotations = !sim->admission_strips_annotations;
}

static void fail_pod(Simulator *sim, SimNode *node)
{
    if (find_newest_pod(node))
        sim_pod_fail(sim, find_newest_pod(node));
}

static void evict_pod(Simulator *sim, SimNode *node)
{
    if (find_newest_pod(node))
        api_delete_pod(sim, find_newest_pod(node));
}

static void block_termination(Simulator *sim, SimNode *node)
{
    if (find_newest_pod(node))
        find_newest_pod(node)->stuck_terminating = true;
}

static void unblock_termination(Simulator *sim, SimNode *node)
{
    for_each_item (node->pods, SimPod, pod)
        pod->stuck_terminating = false;
    sim_node_enqueue_pods(sim, node);
}

static void orphan_pod(Simulator *sim, SimNode *node)
{
    SimPod *pod = find_newest_pod(node);
    if (pod) {
        pod->actual.orphaned = true;
        watch_notify_pod(sim, pod);
    }
}

/* The controller, its connections and the metric provider. */

static void start_controller(Simulator *sim, const SimEvent *event)
{
    controller_process_start(sim);
}

static void restart_controller(Simulator *sim, SimNode *node)
{
    controller_process_stop(sim);
    simulator_schedule(sim, random_int(sim, 1, 20) * SECOND, (SimEvent){start_controller});
}

static void delay_watch(Simulator *sim, SimNode *node)
{
    WatchKind kind = random_int(sim, 0, WATCH_KIND_COUNT - 1);
    watch_delay(sim, kind, random_int(sim, 1, 60) * SECOND);
}

static void disconnect_watch(Simulator *sim, SimNode *node)
{
    WatchKind kind = random_int(sim, 0, WATCH_KIND_COUNT - 1);
    sim->checker->missed_node_events = true;
    watch_disconnect(sim, kind, random_int(sim, 1, 60) * SECOND);
}

static void toggle_drop_deletions(Simulator *sim, SimNode *node)
{
    sim->drop_deletions = !sim->drop_deletions;
}

static void toggle_provider_outage(Simulator *sim, SimNode *node)
{
    sim->provider_unavailable = !sim->provider_unavailable;
}

/* operation_select_random indexes this table, so adding an entry, even with weight 0, changes every seed's scenario. */
static const Operation OPERATIONS[] = {
    {"apply-new-release", OPERATION_USER, 8, apply_new_release},
    {"apply-previous-release", OPERATION_USER, 5, apply_previous_release},
    {"edit-strategy", OPERATION_USER, 4, edit_strategy},
    {"toggle-malformed-spec", OPERATION_USER, 1, toggle_malformed_spec},
    {"toggle-pause", OPERATION_USER, 3, toggle_pause},
    {"toggle-freeze", OPERATION_USER, 2, toggle_freeze},
    {"pause-canary", OPERATION_USER, 2, pause_canary},
    {"unpause-canary", OPERATION_USER, 3, unpause_canary},
    {"validate", OPERATION_USER, 4, validate_canary},
    {"promote", OPERATION_USER, 4, promote_step},
    {"abort", OPERATION_USER, 5, abort_release},
    {"abort-random-release", OPERATION_USER, 2, abort_random_release},
    {"abort-release-3", OPERATION_USER, 0, abort_release_3},
    {"retry", OPERATION_USER, 4, retry_canary},
    {"resume", OPERATION_USER, 3, resume_rollout},
    {"toggle-confirmation", OPERATION_USER, 1, toggle_confirmation},
    {"clear-status", OPERATION_USER, 1, clear_status},
    {"delete-random-ers", OPERATION_USER, 1, delete_random_ers},
    {"delete-ers-1", OPERATION_USER, 0, delete_ers_1},
    {"toggle-ers-writes-forbidden", OPERATION_USER, 0, toggle_ers_writes_forbidden},
    {"add-random-node", OPERATION_CLUSTER, 3, add_random_node},
    {"add-ready-node", OPERATION_CLUSTER, 0, add_ready_node},
    {"start-continuous-joins", OPERATION_CLUSTER, 2, start_continuous_joins},
    {"stop-node", OPERATION_CLUSTER, 3, stop_node},
    {"start-node", OPERATION_CLUSTER, 3, start_node},
    {"partition-node", OPERATION_CLUSTER, 5, partition_node},
    {"set-node-not-ready", OPERATION_CLUSTER, 3, set_node_not_ready},
    {"shut-down-node", OPERATION_CLUSTER, 2, shut_down_node},
    {"delete-node", OPERATION_CLUSTER, 3, sim_node_delete},
    {"reclaim-spot-node", OPERATION_CLUSTER, 5, reclaim_spot_node},
    {"remove-node-gracefully", OPERATION_CLUSTER, 5, remove_node_gracefully},
    {"toggle-pressure", OPERATION_CLUSTER, 3, toggle_pressure},
    {"set-clocks-behind", OPERATION_CLUSTER, 0, set_clocks_behind},
    {"toggle-pool-label", OPERATION_CLUSTER, 2, toggle_pool_label},
    {"toggle-canary-label", OPERATION_CLUSTER, 2, toggle_canary_label},
    {"change-zone", OPERATION_CLUSTER, 1, change_zone},
    {"toggle-cordon", OPERATION_CLUSTER, 1, toggle_cordon},
    {"toggle-no-schedule", OPERATION_CLUSTER, 3, toggle_no_schedule},
    {"toggle-no-execute", OPERATION_CLUSTER, 2, toggle_no_execute},
    {"toggle-pod-limit", OPERATION_CLUSTER, 2, toggle_pod_limit},
    {"restart-container", OPERATION_CLUSTER, 4, restart_container},
    {"set-pod-unready", OPERATION_CLUSTER, 4, set_pod_unready},
    {"start-readiness-outage", OPERATION_CLUSTER, 5, start_readiness_outage},
    {"toggle-annotation-stripping", OPERATION_CLUSTER, 1, toggle_annotation_stripping},
    {"fail-pod", OPERATION_CLUSTER, 2, fail_pod},
    {"evict-pod", OPERATION_CLUSTER, 3, evict_pod},
    {"block-termination", OPERATION_CLUSTER, 3, block_termination},
    {"unblock-termination", OPERATION_CLUSTER, 1, unblock_termination},
    {"orphan-pod", OPERATION_CLUSTER, 1, orphan_pod},
    {"restart-controller", OPERATION_CLUSTER, 8, restart_controller},
    {"delay-watch", OPERATION_CLUSTER, 6, delay_watch},
    {"disconnect-watch", OPERATION_CLUSTER, 4, disconnect_watch},
    {"toggle-drop-deletions", OPERATION_CLUSTER, 0, toggle_drop_deletions},
    {"toggle-provider-outage", OPERATION_CLUSTER, 1, toggle_provider_outage},
};

const Operation *operation_find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(OPERATIONS); i++)
        if (g_str_equal(OPERATIONS[i].name, name))
            return &OPERATIONS[i];
    return NULL;
}

const Operation *operation_select_random(Simulator *sim, bool includes_user_operations)
{
    for (;;) {
        const Operation *operation = &OPERATIONS[random_int(sim, 0, G_N_ELEMENTS(OPERATIONS) - 1)];
        if ((includes_user_operations || operation->kind != OPERATION_USER) && random_bool(sim, 10 * operation->weight))
            return operation;
    }
}

void operation_run(Simulator *sim, const char *name, SimNode *node)
{
    simulator_trace(sim, "OPERATION %s %s", name, node ? node->name : "");
    Disturbances *disturbances = &sim->checker->disturbances;
    disturbances->container_failure_count += g_strv_contains(NAMES("restart-container", "fail-pod"), name);
    disturbances->relabel_count += g_strv_contains(
        NAMES("toggle-pool-label", "toggle-canary-label", "toggle-no-schedule", "toggle-no-execute", "edit-strategy"),
        name);
    operation_find(name)->apply(sim, node);
}
