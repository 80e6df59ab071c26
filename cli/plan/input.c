#include "cli/plan/input.h"

#include "cli/framework/command.h"
#include "cli/plan/admission.h"
#include "cli/plan/manifests.h"
#include "cli/view/role_preview.h"
#include "model/api_constants.h"
#include "model/object_meta.h"
#include "model/string_utils.h"
#include "strategy/storage/object_reader.h"

#include <string.h>

static const KubeResource RUNTIME_CLASSES = {"/apis/node.k8s.io/v1", "runtimeclasses"};

static const struct {
    const char *name;
    const KubeResource *resource;
} KINDS[] = {
    [PLACEMENT_EDS] = {KIND_EDS, &KUBE_EDS},
    [PLACEMENT_DAEMONSET] = {"DaemonSet", &KUBE_DAEMONSETS},
};

/* The workloads that the command line selects. */
typedef struct {
    bool kinds[G_N_ELEMENTS(KINDS)];
    const char *name, *namespace; /* NULL matches any value */
} WorkloadFilter;

static bool parse_workload_argument(WorkloadFilter *filter, const char *argument, GError **err)
{
    for (size_t kind = 0; kind < G_N_ELEMENTS(KINDS); kind++) {
        const char *name = argument ? argument_get_name(KINDS[kind].resource, argument) : NULL;
        filter->kinds[kind] = !argument || name;
        filter->name = name ?: filter->name;
    }
    return !argument || filter->name || error_set(err, "expected NAME, eds/NAME or ds/NAME, not \"%s\"", argument);
}

static bool matches_if_set(const char *expected, const char *actual)
{
    return !expected || !actual || g_str_equal(expected, actual);
}

/* Returns the manifests that match `filter`. Returns DaemonSets only if no EDS matches. */
static GPtrArray *find_matching_workloads(const Manifests *manifests, const WorkloadFilter *filter)
{
    GPtrArray *matches = g_ptr_array_new();
    for (size_t kind = 0; kind < G_N_ELEMENTS(KINDS) && matches->len == 0; kind++) {
        for (size_t i = 0; i < manifests->workloads->len && filter->kinds[kind]; i++) {
            const json_t *object = manifest_get_value(manifests->workloads->pdata[i]);
            if (workload_get_kind(object) == kind && matches_if_set(filter->name, object_get_name(object)) &&
                matches_if_set(filter->namespace, object_get_namespace(object)))
                g_ptr_array_add(matches, manifests->workloads->pdata[i]);
        }
    }
    return matches;
}

/* If the workload occurs more than once, as in a cluster dump followed by a new manifest, the last occurrence is
 * planned and the one before it becomes input->stored. */
static bool load_workload_from_files(PlanInput *input, const GPtrArray *matches, const char *namespace,
                                     json_t *canary_fields, GError **err)
{
    Manifest *last = matches->pdata[matches->len - 1];
    const json_t *object = manifest_get_value(last);
    for (size_t i = 0; i + 1 < matches->len; i++) {
        json_t *other = manifest_get_value(matches->pdata[i]);
        if (!matches_if_set(object_get_name(object), object_get_name(other)))
            return error_set(err, "the files contain both %s and %s; specify one as NAME", object_get_name(other),
                             object_get_name(object));
        if (!matches_if_set(object_get_namespace(object), object_get_namespace(other)))
            return error_set(err, "the files contain the workload in namespaces %s and %s; select one with --namespace",
                             object_get_namespace(other), object_get_namespace(object));
        if (!workload_validate_status(other, err))
            return manifest_add_error_location(matches->pdata[i], err);
        json_decref(input->stored);
        input->stored = json_incref(other);
    }
    const char *stored_namespace = object_get_namespace(input->stored);
    input->workload =
        workload_new(manifest_get_value(last), stored_namespace ? stored_namespace : namespace, canary_fields, err);
    return input->workload || manifest_add_error_location(last, err);
}

static bool load_workload_from_cluster(PlanInput *input, const WorkloadFilter *filter, json_t *canary_fields,
                                       BlockingClient *client, GError **err)
{
    PlacementKind kind = filter->kinds[PLACEMENT_EDS] ? PLACEMENT_EDS : PLACEMENT_DAEMONSET;
    input->stored = blocking_client_get_object(client, KINDS[kind].resource, filter->name, err);
    if (!input->stored) {
        if (kind == PLACEMENT_EDS && g_error_matches(*err, API_ERROR, 404)) {
            g_clear_error(err);
            error_set(err, "%s \"%s\" not found in namespace %s; for a DaemonSet, use ds/%s", KIND_EDS, filter->name,
                      blocking_client_get_namespace(client), filter->name);
        }
        return false;
    }
    input->workload = workload_new(input->stored, blocking_client_get_namespace(client), canary_fields, err);
    if (!input->workload)
        g_prefix_error(err, "%s %s: ", KINDS[kind].name, filter->name);
    return input->workload != NULL;
}

static bool load_workload(PlanInput *input, const Manifests *manifests, const PlanRequest *request,
                          BlockingClient *client, GError **err)
{
    WorkloadFilter filter = {.namespace = blocking_client_get_namespace_flag(client)};
    if (!parse_workload_argument(&filter, request->name, err))
        return false;
    g_autoptr(GPtrArray) matches = find_matching_workloads(manifests, &filter);
    if (matches->len > 0)
        return load_workload_from_files(
            input, matches, input->from_cluster ? blocking_client_get_namespace(client) : manifests->namespace,
            request->canary_fields, err);
    if (input->from_cluster && filter.name && manifests->workloads->len == 0)
        return load_workload_from_cluster(input, &filter, request->canary_fields, client, err);
    if (!request->files)
        return error_set(err, "specify an %s as NAME, a DaemonSet as ds/NAME, or files with -f", KIND_EDS);
    return error_set(err, "the files contain no %s or DaemonSet%s%s%s%s", KIND_EDS, request->name ? " named " : "",
                     request->name ? request->name : "", filter.namespace ? " in namespace " : "",
                     filter.namespace ? filter.namespace : "");
}

/* Sets *out to the object `name` in the workload's namespace. Leaves it NULL if `name` is NULL or is not found. */
static bool fetch_optional_object(const PlanInput *input, BlockingClient *client, const KubeResource *resource,
                                  const char *name, json_t **out, GError **err)
{
    if (!name)
        return true;
    g_auto(ApiResult) result = {0};
    blocking_client_start_request(client, &(KubeRequest){KUBE_GET, resource, input->workload->namespace, name},
                                  &result);
    blocking_client_wait_all(client);
    *out = json_incref(result.object);
    return g_error_matches(result.error, API_ERROR, 404) || api_result_check_success(&result, err);
}

static void decode_reported_status(PlanInput *input)
{
    input->reported = eds_new();
    object_reader_update_eds(input->reported,
                             field_get(input->stored, "status") ? input->stored : input->workload->object);
}

static bool fetch_revisions(PlanInput *input, BlockingClient *client, GError **err)
{
    const Workload *workload = input->workload;
    if (!input->stored &&
        !fetch_optional_object(input, client, KINDS[workload->kind].resource, workload->name, &input->stored, err))
        return false;
    decode_reported_status(input);
    if (input->reported->object != input->stored)
        return true;
    const RolloutState *state = &input->reported->persisted;
    json_auto_t *active = NULL;
    json_auto_t *canary = NULL;
    const char *canary_name = string_is_set(state->canary_revision) ? state->canary_revision : NULL;
    if (!fetch_optional_object(input, client, &KUBE_ERS, state->active_revision, &active, err) ||
        !fetch_optional_object(input, client, &KUBE_ERS, canary_name, &canary, err))
        return false;
    input->active_spec = json_incref(field_get(active, "spec"));
    if (canary)
        eds_add_revision(input->reported, object_reader_create_revision(canary));
    return true;
}

/* Adds those of `objects` (json_t) that are Settings of the workload to `by_name`. */
static void collect_settings(json_t *by_name, const Workload *workload, const GPtrArray *objects)
{
    for (size_t i = 0; objects && i < objects->len; i++) {
        json_t *object = objects->pdata[i];
        if (!object_get_name(object) || !g_str_equal(setting_get_eds_name(object), workload->name) ||
            !matches_if_set(workload->namespace, object_get_namespace(object)))
            continue;
        json_t *setting = json_copy(object);
        json_object_del(setting, "status");
        json_object_set_new(by_name, object_get_name(object), setting);
    }
}

/* A Setting in the files replaces the cluster's Setting of the same name. Settings affect only warnings, so a failure
 * to list them is ignored. */
static void load_settings(PlanInput *input, const Manifests *manifests, BlockingClient *client)
{
    const Workload *workload = input->workload;
    input->settings = json_array();
    if (workload->kind != PLACEMENT_EDS)
        return;
    g_autoptr(GPtrArray) listed =
        input->from_cluster
            ? blocking_client_list_objects(client, &(KubeQuery){&KUBE_SETTINGS, workload->namespace}, NULL)
            : NULL;
    json_auto_t *by_name = json_object();
    collect_settings(by_name, workload, listed);
    collect_settings(by_name, workload, manifests->settings);
    const char *name;
    json_t *setting;
    json_object_foreach (by_name, name, setting)
        json_array_append(input->settings, setting);
}

/* Applies the rollback window and the admitted node selector. `plan` does not require the permission to list ERSs or to
 * get RuntimeClasses, so their errors are ignored. */
static void fetch_history_and_admission(PlanInput *input, BlockingClient *client)
{
    Workload *workload = input->workload;
    json_t *spec = field_get(workload->object, "spec");
    const char *class_name = admission_get_runtime_class_name(spec);
    if (string_is_set(class_name))
        input->runtime_class =
            blocking_client_send_request(client, &(KubeRequest){KUBE_GET, &RUNTIME_CLASSES, .name = class_name}, NULL);
    g_auto(RolloutView) stored = {0};
    if (workload->kind == PLACEMENT_EDS && input->stored) {
        g_autofree char *selector = g_strconcat(LABEL_EDS_NAME "=", workload->name, NULL);
        g_autoptr(GPtrArray) replica_sets =
            blocking_client_list_objects(client, &(KubeQuery){&KUBE_ERS, workload->namespace, selector}, NULL);
        rollout_view_init(&stored, input->stored, replica_sets);
        json_auto_t *updated = json_copy(input->stored);
        json_object_set(updated, "spec", spec);
        input->skips_canary = field_get(field_get(spec, "strategy"), "canary") && stored.active &&
                              role_preview_compute(&stored, updated) == PREVIEW_SKIPS_CANARY;
    }
    admission_apply_node_selector(workload, &stored, input->runtime_class);
}

/* Rejects a pod selector that was copied from a DaemonSet, as the controller does. */
static bool validate_selector(const PlanInput *input, GError **err)
{
    const Placement *placement = input->workload->placement;
    if (!placement_has_pod_selector(placement))
        return true;
    for (size_t i = 0; i < input->nodes->len; i++)
        if (placement_selector_matches_node(placement, input->nodes->pdata[i]))
            return true;
    return error_set(
        err,
        "%s %s: spec.selector: matches the template's own labels and no node. It selects nodes, not pods: remove it",
        KIND_EDS, input->workload->name);
}

static void add_record(Manifests *manifests, const KubeResource *resource, void *record)
{
    if (resource == &KUBE_NODES)
        manifests_add_node(manifests, record);
    else if (resource == &KUBE_PODS)
        manifests_add_pod(manifests, record);
    else
        affinity_snapshot_add_namespace(manifests->affinity_snapshot, record);
}

/* Sends `queries` concurrently. A rejected list is an error, and is never treated as empty. */
static bool fetch_lists(Manifests *manifests, const GArray *queries, BlockingClient *client, GError **err)
{
    g_autofree ApiResult *results = g_new0(ApiResult, queries->len);
    for (size_t i = 0; i < queries->len; i++)
        blocking_client_start_list(client, &g_array_index(queries, KubeQuery, i), &results[i]);
    blocking_client_wait_all(client);
    bool succeeded = true;
    for (size_t i = 0; i < queries->len; i++) {
        succeeded = succeeded && api_result_check_success(&results[i], err);
        for (size_t j = 0; succeeded && j < results[i].records->len; j++)
            add_record(manifests, g_array_index(queries, KubeQuery, i).resource, results[i].records->pdata[j]);
        api_result_clear(&results[i]);
    }
    return succeeded;
}

static bool fetch_nodes_and_pods(Manifests *manifests, const Workload *workload, BlockingClient *client, GError **err)
{
    SelectionInput first_step = workload_build_selection_input(workload, 0);
    g_autoptr(AffinityQuery) affinity_query = selection_build_affinity_query(&first_step);
    g_autofree char *pod_selector = label_selector_format(workload->pod_selector);
    g_autoptr(GArray) queries = g_array_new(false, false, sizeof(KubeQuery));
    g_array_append_val(queries, ((KubeQuery){&KUBE_NODES}));
    g_array_append_val(queries, ((KubeQuery){&KUBE_PODS, workload->namespace, pod_selector}));
    for (size_t i = 0; affinity_query && i < affinity_query->pod_queries->len; i++) {
        const PodQuery *query = affinity_query->pod_queries->pdata[i];
        g_array_append_val(queries, ((KubeQuery){&KUBE_PODS, query->namespace, query->label_selector}));
    }
    if (affinity_query && affinity_query->needs_namespaces)
        g_array_append_val(queries, ((KubeQuery){&KUBE_NAMESPACES}));
    return fetch_lists(manifests, queries, client, err);
}

static void copy_nodes_and_pods(PlanInput *input, const Manifests *manifests)
{
    GHashTableIter iter;
    void *record = NULL;
    for (g_hash_table_iter_init(&iter, manifests->nodes); g_hash_table_iter_next(&iter, NULL, &record);)
        g_ptr_array_add(input->nodes, (void *)node_ref(record));
    for (g_hash_table_iter_init(&iter, manifests->pods); g_hash_table_iter_next(&iter, NULL, &record);) {
        if (workload_owns_pod(input->workload, record))
            g_ptr_array_add(input->workload_pods, (void *)pod_ref(record));
        else
            affinity_snapshot_add_pod(input->affinity_snapshot, record);
    }
}

bool plan_input_init(PlanInput *input, const PlanRequest *request, BlockingClient *client, GError **err)
{
    *input = (PlanInput){
        .nodes = g_ptr_array_new_with_free_func((GDestroyNotify)node_unref),
        .workload_pods = g_ptr_array_new_with_free_func((GDestroyNotify)pod_unref),
        .affinity_snapshot = affinity_snapshot_new(),
    };
    const char *namespace = blocking_client_get_namespace_flag(client);
    g_auto(Manifests) manifests = {0};
    manifests_init(&manifests, namespace ? namespace : "default", input->affinity_snapshot);
    for (char **file = request->files; file && *file; file++)
        if (!manifests_read_file(&manifests, *file, err))
            return false;

    input->from_cluster = g_hash_table_size(manifests.nodes) == 0;
    if (!load_workload(input, &manifests, request, client, err))
        return false;
    if (input->from_cluster &&
        !(fetch_revisions(input, client, err) && fetch_nodes_and_pods(&manifests, input->workload, client, err))) {
        if (request->files)
            g_prefix_error(err, "the files contain no Nodes, and the cluster cannot be read: ");
        return false;
    }
    if (input->from_cluster)
        fetch_history_and_admission(input, client);
    else
        decode_reported_status(input);
    load_settings(input, &manifests, client);
    if (!input->active_spec)
        input->active_spec = json_incref(field_get(input->stored, "spec"));
    copy_nodes_and_pods(input, &manifests);
    return validate_selector(input, err);
}

void plan_input_clear(PlanInput *input)
{
    workload_free(input->workload);
    json_decref(input->stored);
    json_decref(input->active_spec);
    json_decref(input->runtime_class);
    json_decref(input->settings);
    eds_free(input->reported);
    g_clear_pointer(&input->nodes, g_ptr_array_unref);
    g_clear_pointer(&input->workload_pods, g_ptr_array_unref);
    affinity_snapshot_free(input->affinity_snapshot);
}
