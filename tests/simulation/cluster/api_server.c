/* The simulated API server: resource versions, conflicts, preconditions, merge patches, admission and garbage
 * collection. */
#include "model/canonical_json.h"
#include "tests/simulation/cluster/simulator.h"

#include <string.h>

static json_t *apply_merge_patch(json_t *target, json_t *patch);

static void merge_field(json_t *object, const char *key, json_t *patch)
{
    if (json_is_null(patch))
        json_object_del(object, key);
    else
        json_object_set_new_nocheck(object, key, apply_merge_patch(json_object_get(object, key), patch));
}

/* RFC 7386. Returns a new reference, which shares unmodified values with `target`. */
static json_t *apply_merge_patch(json_t *target, json_t *patch)
{
    if (!json_is_object(patch))
        return json_incref(patch);
    json_t *result = json_is_object(target) ? json_copy(target) : json_object();
    const char *key;
    json_t *value;
    json_object_foreach (patch, key, value)
        merge_field(result, key, value);
    return result;
}

/* Takes ownership of `object` and modifies it, so the caller must have the only reference. */
static void store_object(Simulator *sim, SimObject *stored, json_t *object)
{
    json_t *metadata = json_copy(field_get(object, "metadata"));
    json_object_set_new_nocheck(metadata, "resourceVersion",
                                json_sprintf("%" G_GUINT64_FORMAT, ++sim->resource_version));
    if (stored == &sim->eds && !json_equal(field_get(object, "spec"), field_get(stored->actual, "spec"))) {
        g_ptr_array_add(sim->strategy_history, g_memdup2(&sim->strategy, sizeof sim->strategy));
        json_object_set_new(metadata, "generation", json_integer(sim->strategy_history->len));
    }
    json_object_set_new_nocheck(object, "metadata", metadata);
    json_auto_t *previous = stored->actual;
    stored->actual = object;
    sim->hooks->on_object_stored(sim, stored, previous);
    watch_notify_object(sim, stored);
}

void api_apply_eds(Simulator *sim, int release)
{
    json_t *eds =
        json_copy(sim->eds.actual)
            ?: json_pack("{s:{s:s,s:s,s:s}}", "metadata", "name", "agent", "namespace", "default", "uid", "eds");
    json_t *spec = json_pack("{s:o,s:o}", "template", spec_build_template(release, &sim->releases[release]), "strategy",
                             spec_build_strategy(&sim->strategy));
    json_object_set_new(eds, "spec", spec);
    g_autofree char *text = sim->trace ? canonical_json_format(spec) : NULL;
    simulator_trace(sim, "apply release %d with defect %d after %d s%s: %s", release, sim->releases[release].defect,
                    sim->releases[release].delay_seconds, sim->releases[release].only_on_arm64 ? " on arm64" : "",
                    text);
    store_object(sim, &sim->eds, eds);
}

int api_patch_object(Simulator *sim, SimObject *stored, bool is_status_patch, json_t *patch)
{
    if (!stored || !stored->actual)
        return 404;
    if (object_get_resource_version(patch) &&
        object_get_resource_version(patch) != object_get_resource_version(stored->actual))
        return 409;
    json_t *object = json_copy(stored->actual);
    for (const char *const *key = is_status_patch ? NAMES("status") : NAMES("metadata", "spec"); *key; key++)
        if (json_object_get(patch, *key))
            merge_field(object, *key, json_object_get(patch, *key));
    if (json_equal(object, stored->actual))
        json_decref(object);
    else
        store_object(sim, stored, object);
    return 200;
}

SimNode *api_find_node(Simulator *sim, const char *name)
{
    return &sim->nodes[g_ascii_strtoll(name + 1, NULL, 10)];
}

SimErs *api_find_ers(const Simulator *sim, const char *name)
{
    SimErs *found = NULL;
    for_each_item (sim->replica_sets, SimErs, ers)
        if (g_strcmp0(ers->name, name) == 0)
            found = ers;
    return found;
}

SimErs *api_find_ers_by_release(const Simulator *sim, int release)
{
    for_each_item (sim->replica_sets, SimErs, ers)
        if (ers->release == release && ers->object.actual)
            return ers;
    return NULL;
}

SimErs *api_find_observed_ers(const Simulator *sim, const char *name)
{
    SimErs *found = NULL;
    for_each_item (sim->replica_sets, SimErs, ers)
        if (ers->object.observed && g_strcmp0(ers->name, name) == 0)
            found = ers;
    return found;
}

SimObject *api_find_object_by_uid(Simulator *sim, const char *uid)
{
    for_each_item (sim->replica_sets, SimErs, ers)
        if (g_str_equal(ers->uid, uid))
            return &ers->object;
    return &sim->eds;
}

SimObject *api_find_target_object(Simulator *sim, const Action *action)
{
    if (!is_api_request(action) || action->resource == RESOURCE_POD || action->verb == ACTION_CREATE)
        return NULL;
    if (action->resource == RESOURCE_EDS)
        return &sim->eds;
    SimErs *ers = api_find_observed_ers(sim, action->api.name);
    return ers ? &ers->object : NULL;
}

const char *eds_status_get_canary_name(const json_t *eds)
{
    return field_get_string(field_get(field_get(eds, "status"), "canary"), "replicaSet");
}

const json_t *eds_status_get_canary_nodes(const json_t *eds)
{
    return field_get(field_get(field_get(eds, "status"), "canary"), "nodes");
}

static SimPod *find_pod(Simulator *sim, const Action *action)
{
    for_each_item (api_find_node(sim, action->api.node)->pods, SimPod, pod)
        if (pod->actual.exists && g_str_equal(pod->name, action->api.name))
            return pod;
    return NULL;
}

static const char *get_precondition_uid(const Action *action)
{
    return field_get_string(field_get(action->api.body, "preconditions"), "uid") ?: object_get_uid(action->api.body);
}

static bool has_uid_conflict(const Action *action, const char *uid)
{
    return get_precondition_uid(action) && !g_str_equal(get_precondition_uid(action), uid);
}

SimPod *api_find_deletion_target(Simulator *sim, const Action *action)
{
    if (action->verb != ACTION_DELETE || action->resource != RESOURCE_POD)
        return NULL;
    for_each_item (api_find_node(sim, action->api.node)->pods, SimPod, pod)
        if (pod->observed.exists && g_str_equal(pod->name, action->api.name))
            return pod;
    return NULL;
}

void api_remove_pod(Simulator *sim, SimPod *pod)
{
    pod->actual.exists = false;
    watch_notify_pod(sim, pod);
    sim_node_enqueue_pods(sim, pod->node);
}

void api_delete_pod(Simulator *sim, SimPod *pod)
{
    if (!pod->actual.exists || pod->actual.deleted_at)
        return;
    if (!pod->actual.bound || pod->actual.phase == POD_FAILED) {
        api_remove_pod(sim, pod);
        return;
    }
    pod->actual.deleted_at = time_truncate_to_seconds(sim->now);
    pod->next_transition_at = 0;
    watch_notify_pod(sim, pod);
    sim_pod_enqueue(sim, pod);
}

static void collect_garbage(Simulator *sim, const SimEvent *event)
{
    for_each_item (sim->pods, SimPod, pod)
        if (!pod->owner->object.actual && !pod->actual.orphaned)
            api_delete_pod(sim, pod);
}

void api_delete_ers(Simulator *sim, SimErs *ers)
{
    g_clear_pointer(&ers->object.actual, json_decref);
    sim->resource_version++;
    watch_notify_object(sim, &ers->object);
    simulator_schedule(sim, SECOND, (SimEvent){collect_garbage});
}

static SimErs *parse_pod_owner(const Simulator *sim, const char *text)
{
    for_each_item (sim->replica_sets, SimErs, ers)
        if (strstr(text, ers->uid))
            return ers;
    g_error("the pod's ownerReferences contain no known ERS UID: %s", text);
}

/* Returns the fields of a dry run's response that admission may change. */
static json_t *build_admitted_pod(const Simulator *sim, int release)
{
    Release admitted = sim->releases[release];
    admitted.pool_only |= sim->options.admission_selects_pool;
    return spec_build_template(release, &admitted);
}

/* Searches rendered_body for substrings, which is much faster than parsing it. The pod builder has its own tests. */
static ActionResponse create_pod(Simulator *sim, const Action *action)
{
    const char *text = g_bytes_get_data(action->api.rendered_body, NULL);
    int release = spec_parse_release(text);
    if (sim->releases[release].defect == DEFECT_REJECTED)
        return (ActionResponse){403, "violates PodSecurity"};
    if (find_pod(sim, action))
        return (ActionResponse){409, "already exists"};
    if (action->verb == ACTION_DRY_RUN)
        return (ActionResponse){201, .api.object = build_admitted_pod(sim, release)};
    SimPod *pod = g_new(SimPod, 1);
    *pod = (SimPod){g_strdup(action->api.name),
                    g_strdup_printf("pod-%u", sim->pods->len),
                    api_find_node(sim, action->api.node),
                    parse_pod_owner(sim, text),
                    release,
                    time_truncate_to_seconds(sim->now),
                    {.exists = true,
                     .bound = sim->options.binding == BIND_BY_NODE_NAME,
                     .has_canary_label = strstr(text, LABEL_CANARY) != NULL,
                     .has_drain_label = strstr(text, LABEL_DRAIN) != NULL}};
    pod->hash = sim->admission_strips_annotations ? NULL : pod->owner->hash;
    bool is_joining = !pod->node->had_available_pod && pod->node->actual.created_at > sim->nodes[0].actual.created_at;
    pod->is_first_on_node = pod->node->created_pod_count++ == 0 || is_joining;
    g_ptr_array_add(sim->pods, pod);
    g_ptr_array_add(pod->node->pods, pod);
    watch_notify_pod(sim, pod);
    sim_pod_enqueue(sim, pod);
    sim->hooks->on_pod_created(sim, pod);
    if (!pod->owner->object.actual)
        simulator_schedule(sim, SECOND, (SimEvent){collect_garbage});
    return (ActionResponse){201, .api.resource_version = pod->actual.resource_version};
}

static ActionResponse handle_pod_request(Simulator *sim, const Action *action)
{
    if (action->api.rendered_body)
        return create_pod(sim, action);
    SimPod *pod = find_pod(sim, action);
    if (!pod)
        return (ActionResponse){404, "not found"};
    if (has_uid_conflict(action, pod->uid))
        return (ActionResponse){409, "UID precondition failed"};
    if (action->verb == ACTION_GET)
        return (ActionResponse){200, .api.resource_version = pod->actual.resource_version,
                                .api.object =
                                    json_pack("{s:{s:{s:s}}}", "metadata", "labels", LABEL_EDS_NAME, "agent")};
    if (action->verb == ACTION_DELETE) {
        api_delete_pod(sim, pod);
        return (ActionResponse){200, .api.resource_version = pod->actual.resource_version};
    }
    bool has_canary_label = object_get_label(action->api.body, LABEL_CANARY) != NULL;
    if (action->verb == ACTION_ADOPT && pod->actual.orphaned) {
        pod->owner = parse_pod_owner(sim, object_get_owner_uid(action->api.body));
        pod->actual.orphaned = false;
        watch_notify_pod(sim, pod);
        simulator_schedule(sim, SECOND, (SimEvent){collect_garbage});
    } else if (action->verb == ACTION_PATCH && pod->actual.has_canary_label != has_canary_label) {
        pod->actual.has_canary_label = has_canary_label;
        watch_notify_pod(sim, pod);
    }
    return (ActionResponse){200, .api.resource_version = pod->actual.resource_version};
}

static SimErs *create_ers(Simulator *sim, const Action *action)
{
    g_autofree char *uid = g_strdup_printf("ers-%04u", sim->replica_sets->len);
    g_autofree char *now = time_format(sim->now);
    SimErs *ers = g_new(SimErs, 1);
    *ers = (SimErs){.name = atom_new(action->api.name),
                    .uid = atom_new(uid),
                    .hash = atom_new(field_get_string(field_get(action->api.body, "spec"), "templateGeneration")),
                    .release = spec_get_release(action->api.body)};
    /* The status refers to an ERS by name, and the observed status may be outdated, so a recreated ERS inherits the
     * roles of `previous_ers`. */
    const SimErs *previous_ers = api_find_ers(sim, ers->name);
    ers->was_promoted = previous_ers && previous_ers->was_promoted;
    ers->was_halted = previous_ers && previous_ers->was_halted;
    ers->canary_node_mask = previous_ers ? previous_ers->canary_node_mask : 0;
    if (api_find_ers_by_release(sim, ers->release))
        simulator_fail(sim, "canary isolation: created a second ERS for release %d", ers->release);
    g_ptr_array_add(sim->replica_sets, ers);
    json_auto_t *server_fields = json_pack("{s:{s:s,s:s}}", "metadata", "uid", uid, "creationTimestamp", now);
    store_object(sim, &ers->object, apply_merge_patch(action->api.body, server_fields));
    return ers;
}

static ActionResponse build_object_response(int code, const SimObject *stored)
{
    return (ActionResponse){code, "", .api.resource_version = object_get_resource_version(stored->actual),
                            .api.object = code / 100 == 2 ? json_incref(stored->actual) : NULL};
}

ActionResponse api_handle_request(Simulator *sim, const Action *action)
{
    if (action->resource == RESOURCE_POD)
        return handle_pod_request(sim, action);
    SimErs *ers = action->resource == RESOURCE_ERS ? api_find_ers(sim, action->api.name) : NULL;
    bool exists = action->resource == RESOURCE_EDS || (ers && ers->object.actual);
    if (action->verb == ACTION_CREATE)
        return exists ? (ActionResponse){409, "already exists"}
                      : build_object_response(201, &create_ers(sim, action)->object);
    if (!exists)
        return (ActionResponse){404, "not found"};
    SimObject *stored = ers ? &ers->object : &sim->eds;
    if (action->verb == ACTION_GET)
        return build_object_response(200, stored);
    if (ers && sim->ers_writes_forbidden)
        return (ActionResponse){403, "forbidden"};
    if (action->verb != ACTION_DELETE)
        return build_object_response(
            api_patch_object(sim, stored, action->verb == ACTION_PATCH_STATUS, action->api.body), stored);
    uint64_t version = g_ascii_strtoull(
        field_get_string(field_get(action->api.body, "preconditions"), "resourceVersion") ?: "", NULL, 10);
    if (!ers || has_uid_conflict(action, ers->uid) ||
        (version && version != object_get_resource_version(stored->actual)))
        return (ActionResponse){409, "UID or resourceVersion precondition failed"};
    sim->hooks->before_ers_deletion(sim, ers);
    api_delete_ers(sim, ers);
    return (ActionResponse){200};
}
