/* Measures the engine's CPU time per event and its memory per node, at three cluster sizes. Requests are answered
 * immediately, without an API server or watches, so only strategy/ is measured. */
#include "tests/simulation/cluster/simulator.h"

#include <malloc.h>
#include <stdio.h>
#include <time.h>

#define EVENT_COUNT 200
#define CANARY_PERCENT 50 /* gives the smallest cluster more than EVENT_COUNT canary pods */

typedef struct {
    Rollout *rollout;
    Time now;
    uint64_t resource_version;
    GPtrArray *nodes;
    GPtrArray *replica_sets; /* SimErs; the last has the current template */
    GQueue unready_pods;     /* Pod, not Ready yet */
    GHashTable *pods;        /* name to Pod */
    bool create_unready_pods;
} Benchmark;

static double get_cpu_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static Node *build_node(const Benchmark *benchmark, unsigned index, bool cordoned)
{
    g_autofree char *text = g_strdup_printf("node-%06u", index);
    g_auto(Atom) name = atom_new(text);
    return build_node_record(
        name, &(SimNodeState){SECOND, SECOND, true, true, (char)('a' + index % 3), .cordoned = cordoned});
}

static void create_pod(Benchmark *benchmark, const Action *action)
{
    SimErs *owner = benchmark->replica_sets->pdata[benchmark->replica_sets->len - 1];
    if (!g_str_has_prefix(action->api.name, owner->name))
        owner = benchmark->replica_sets->pdata[0];
    SimPod pod = {action->api.name, action->api.name, &(SimNode){.name = action->api.node}, owner, .hash = owner->hash};
    bool canary = strstr(g_bytes_get_data(action->api.rendered_body, NULL), LABEL_CANARY) != NULL;
    Pod *record = build_pod_record(
        &pod, &(SimPodState){.bound = true, .ready = !benchmark->create_unready_pods, .has_canary_label = canary});
    g_hash_table_replace(benchmark->pods, record->name, record);
    if (benchmark->create_unready_pods)
        g_queue_push_tail(&benchmark->unready_pods, record);
    rollout_put_pod(benchmark->rollout, record);
}

static json_t *create_ers(Benchmark *benchmark, const Action *action)
{
    json_t *object = json_deep_copy(action->api.body);
    json_object_update_new(field_get(object, "metadata"),
                           json_pack("{s:s,s:o}", "uid", action->api.name, "resourceVersion",
                                     json_sprintf("%" G_GUINT64_FORMAT, benchmark->resource_version)));
    SimErs *ers = g_new(SimErs, 1);
    *ers = (SimErs){.name = atom_new(action->api.name),
                    .uid = atom_new(action->api.name),
                    .hash = atom_new(field_get_string(field_get(object, "spec"), "templateGeneration"))};
    g_ptr_array_add(benchmark->replica_sets, ers);
    return object;
}

static void execute_action(Benchmark *benchmark, const Action *action)
{
    json_auto_t *object = NULL;
    benchmark->resource_version++;
    if (action->verb == ACTION_GET) {
        object = json_incref(rollout_get_eds(benchmark->rollout));
    } else if (action->verb == ACTION_CREATE && action->resource == RESOURCE_ERS) {
        object = create_ers(benchmark, action);
    } else if (action->verb == ACTION_CREATE) {
        create_pod(benchmark, action);
    } else if (action->verb == ACTION_DELETE) {
        rollout_remove_pod(benchmark->rollout, g_hash_table_lookup(benchmark->pods, action->api.name));
        g_hash_table_remove(benchmark->pods, action->api.name);
    }
    ActionResponse response = {200, "", .api.resource_version = benchmark->resource_version, .api.object = object};
    rollout_handle_response(benchmark->rollout, action, &response, benchmark->now);
}

/* Reconciles until there are no actions. Each reconcile advances the clock by 1 ms. */
static void reconcile_until_idle(Benchmark *benchmark)
{
    for (unsigned action_count = 1; action_count;) {
        g_autoptr(GPtrArray) actions = g_ptr_array_new_with_free_func((GDestroyNotify)action_free);
        benchmark->now += MILLISECOND;
        rollout_reconcile(benchmark->rollout, &(ReconcileInput){benchmark->now, 64, benchmark->resource_version},
                          actions);
        for_each_item (actions, Action, action)
            execute_action(benchmark, action);
        action_count = actions->len;
    }
}

static json_t *build_eds(Benchmark *benchmark, int release, const SimStrategy *strategy)
{
    json_t *status = benchmark->rollout ? field_get(rollout_get_eds(benchmark->rollout), "status") : NULL;
    return json_pack("{s:{s:s,s:s,s:s,s:i,s:o},s:{s:o,s:o},s:O*}", "metadata", "name", "agent", "namespace", "default",
                     "uid", "eds", "generation", release, "resourceVersion",
                     json_sprintf("%" G_GUINT64_FORMAT, ++benchmark->resource_version), "spec", "template",
                     spec_build_template(release, &(Release){0}), "strategy", spec_build_strategy(strategy), "status",
                     status);
}

static void cordon_node(Benchmark *benchmark, unsigned index)
{
    g_autoptr(Node) node = build_node(benchmark, index, true);
    rollout_put_node(benchmark->rollout, node);
}

static void add_node(Benchmark *benchmark, unsigned index)
{
    Node *node = build_node(benchmark, benchmark->nodes->len, false);
    g_ptr_array_add(benchmark->nodes, node);
    rollout_put_node(benchmark->rollout, node);
}

static void set_pod_ready(Benchmark *benchmark, unsigned index)
{
    Pod *pod = g_queue_pop_head(&benchmark->unready_pods);
    pod->ready = true;
    pod->ready_changed_at = time_truncate_to_seconds(benchmark->now);
    rollout_put_pod(benchmark->rollout, pod);
}

/* Returns the mean CPU time per event, including the reconciles that it causes: when a pod becomes Ready, the next
 * pod is deleted and recreated. */
static double measure_event_microseconds(Benchmark *benchmark, void (*send_event)(Benchmark *benchmark, unsigned index))
{
    double started_at = get_cpu_seconds();
    for (unsigned i = 0; i < EVENT_COUNT; i++) {
        send_event(benchmark, i);
        reconcile_until_idle(benchmark);
    }
    return (get_cpu_seconds() - started_at) * 1e6 / EVENT_COUNT;
}

static bool authorize_gate(void *data, const char *namespace, const Gate *gate, GError **err)
{
    return true;
}

static void ignore_event(void *data, const json_t *eds, bool warning, const char *reason, const char *message)
{
}

static size_t get_heap_bytes(void)
{
    return mallinfo2().uordblks + mallinfo2().hblkhd;
}

static void free_ers(void *data)
{
    SimErs *ers = data;
    atom_unref(ers->name);
    atom_unref(ers->uid);
    atom_unref(ers->hash);
    g_free(ers);
}

static void run_benchmark(int node_count, bool canary)
{
    static const RolloutConfig config = {.authorize_gate = authorize_gate, .record_event = ignore_event};
    size_t heap_before = get_heap_bytes();
    Benchmark benchmark = {.now = 1800000000 * SECOND,
                           .nodes = g_ptr_array_new_with_free_func((GDestroyNotify)node_unref),
                           .replica_sets = g_ptr_array_new_with_free_func(free_ers),
                           .pods = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)pod_unref)};
    SimStrategy strategy = {.max_unavailable = {10}, .history_limit = 5};
    json_auto_t *first_eds = build_eds(&benchmark, 1, &strategy);
    double started_at = get_cpu_seconds();
    benchmark.rollout = rollout_create(&config, first_eds);
    for (int i = 0; i < node_count; i++)
        add_node(&benchmark, 0);
    reconcile_until_idle(&benchmark);
    double install_microseconds = (get_cpu_seconds() - started_at) * 1e6 / node_count;
    size_t bytes_per_node = (get_heap_bytes() - heap_before) / node_count;
    double cordon_microseconds = measure_event_microseconds(&benchmark, cordon_node);
    double join_microseconds = measure_event_microseconds(&benchmark, add_node);

    strategy.step_count = canary ? 2 : 0;
    strategy.steps[0] = (SimCanaryStep){{10}, .pause = SIM_PAUSE_NONE};
    strategy.steps[1] = (SimCanaryStep){{CANARY_PERCENT, true}, 600};
    json_auto_t *second_eds = build_eds(&benchmark, 2, &strategy);
    benchmark.create_unready_pods = true;
    rollout_put_eds(benchmark.rollout, second_eds);
    reconcile_until_idle(&benchmark);
    /* Complete the first step and the second step's node selection before measuring. */
    for (unsigned i = 0; i < 20; i++) {
        set_pod_ready(&benchmark, i);
        reconcile_until_idle(&benchmark);
    }
    double ready_microseconds = measure_event_microseconds(&benchmark, set_pod_ready);
    printf("%6d %-8s %8.1f %8.1f %8.1f %10.1f %11zu\n", node_count, canary ? "canary" : "rolling", install_microseconds,
           cordon_microseconds, join_microseconds, ready_microseconds, bytes_per_node);

    rollout_destroy(benchmark.rollout);
    g_queue_clear(&benchmark.unready_pods);
    g_hash_table_unref(benchmark.pods);
    g_ptr_array_unref(benchmark.replica_sets);
    g_ptr_array_unref(benchmark.nodes);
}

int main(void)
{
    puts("CPU microseconds per installed node and per event. Bytes per node include one Node and one Pod record.");
    printf("%6s %-8s %8s %8s %8s %10s %11s\n", "nodes", "rollout", "install", "cordon", "join", "pod Ready",
           "bytes/node");
    for (int node_count = 500; node_count <= 50000; node_count *= 10) {
        run_benchmark(node_count, false);
        run_benchmark(node_count, true);
    }
    return 0;
}
