#include "controller/resources/reconciler.h"

#include "controller/runtime/clock.h"
#include "model/api_constants.h"
#include "model/object_meta.h"

/* An `input_error` allows a reconcile without the Settings or the old DaemonSet: it reports the error and writes no
 * pod. */
static bool are_inputs_synced(const Reconciler *reconciler, const ReconcileInput *input)
{
    return namespace_informers_have_synced(reconciler->informers) &&
           (input->input_error || (setting_controller_has_synced(reconciler->informers->settings) &&
                                   migration_has_synced(reconciler->migration)));
}

static void update_pod_template(const Reconciler *reconciler)
{
    const Rollout *rollout = reconciler->eds.rollout;
    pod_template_controller_put_eds(reconciler->informers->pod_templates, rollout_get_eds(rollout),
                                    rollout_get_active_revision(rollout));
}

static void run_reconcile(void *data)
{
    Reconciler *reconciler = data;
    ReconcilerEnvironment *environment = reconciler->environment;
    const NamespaceInformers *informers = reconciler->informers;
    ReconcileInput input = {
        .now = clock_get_time(),
        .available_request_count = kube_client_get_available_request_count(environment->services.client),
        .pods_version = informer_get_resource_version(informers->pods),
        .input_error = setting_controller_get_error(informers->settings) ?: migration_get_error(reconciler->migration),
    };
    /* Each informer enqueues its reconcilers when it has synced. */
    if (!are_inputs_synced(reconciler, &input)) {
        rollout_prune_nodes(reconciler->eds.rollout, &input);
        return;
    }
    /* Without the Settings that the informer already has, the rollout would replace up-to-date pods. */
    setting_controller_flush(informers->settings, reconciler->eds.namespace, reconciler->eds.name);

    g_autoptr(GPtrArray) actions = g_ptr_array_new();
    ReconcileResult result = rollout_reconcile(reconciler->eds.rollout, &input, actions);
    environment->stats.reconcile_count++;
    environment->stats.reconcile_error_count += result.has_error;
    for (unsigned i = 0; i < actions->len; i++)
        action_executor_execute(reconciler->executor, actions->pdata[i]);
    update_pod_template(reconciler);
    if (result.needs_capacity)
        work_item_enqueue_on_capacity(&reconciler->work_item);
    if (result.requeue_at != NEVER)
        work_item_enqueue_after(&reconciler->work_item, result.requeue_at - input.now);
}

void reconciler_enqueue(Reconciler *reconciler)
{
    work_item_enqueue(&reconciler->work_item);
}

void reconciler_put_eds(Reconciler *reconciler, json_t *eds)
{
    rollout_put_eds(reconciler->eds.rollout, eds);
    update_pod_template(reconciler);
    migration_set_daemonset(&reconciler->migration, reconciler->environment->services.client, &reconciler->eds,
                            object_get_annotation(eds, ANNOTATION_OLD_DAEMONSET));
    reconciler_enqueue(reconciler);
}

void reconciler_update_settings(Reconciler *reconciler)
{
    const RolloutHandle *eds = &reconciler->eds;
    rollout_put_settings(eds->rollout,
                         setting_controller_get_settings(reconciler->informers->settings, eds->namespace, eds->name));
    reconciler_enqueue(reconciler);
}

static void put_node(void *rollout, const void *node)
{
    rollout_put_node(rollout, node);
}

static void put_matching_ers(void *data, const void *ers)
{
    const RolloutHandle *eds = data;
    if (g_str_equal(object_get_namespace(ers), eds->namespace) &&
        g_strcmp0(object_get_label(ers, LABEL_EDS_NAME), eds->name) == 0)
        rollout_put_ers(eds->rollout, (json_t *)ers);
}

static void put_matching_pod(void *data, const void *record)
{
    const RolloutHandle *eds = data;
    const Pod *pod = record;
    if (pod->namespace == eds->namespace && pod->eds_name == eds->name)
        rollout_put_pod(eds->rollout, pod);
}

Reconciler *reconciler_create(ReconcilerEnvironment *environment, const NamespaceInformers *informers, json_t *eds)
{
    Reconciler *reconciler = g_new(Reconciler, 1);
    *reconciler = (Reconciler){
        .eds = {.namespace = atom_new(object_get_namespace(eds)),
                .name = atom_new(object_get_name(eds)),
                .rollout = rollout_create(&environment->rollout_config, eds),
                .work_item = &reconciler->work_item},
        .environment = environment,
        .informers = informers,
        .executor = action_executor_create(&environment->services, environment->affinity_lister, &environment->stats,
                                           &reconciler->eds),
    };
    work_item_init(&reconciler->work_item, environment->queue, run_reconcile, reconciler);
    reconciler_update_settings(reconciler);
    informer_for_each(informers->nodes, put_node, reconciler->eds.rollout);
    informer_for_each(informers->ers, put_matching_ers, &reconciler->eds);
    informer_for_each(informers->pods, put_matching_pod, &reconciler->eds);
    reconciler_put_eds(reconciler, eds);
    return reconciler;
}

void reconciler_destroy(Reconciler *reconciler)
{
    g_clear_pointer(&reconciler->migration, migration_destroy);
    action_executor_destroy(reconciler->executor);
    work_item_remove(&reconciler->work_item);
    rollout_destroy(reconciler->eds.rollout);
    atom_unref(reconciler->eds.namespace);
    atom_unref(reconciler->eds.name);
    g_free(reconciler);
}
