#include "tests/simulation/cluster/simulator.h"

#define EPOCH (1800000000 * SECOND)
#define MAX_RECONCILE_COUNT 20000

static void free_pod(void *data)
{
    SimPod *pod = data;
    g_free(pod->name);
    g_free(pod->uid);
    pod_unref(pod->record);
    g_free(pod);
}

static void clear_object(SimObject *stored)
{
    json_decref(stored->actual);
    json_decref(stored->last_watched);
    json_decref(stored->observed);
}

static void free_ers(void *data)
{
    SimErs *ers = data;
    clear_object(&ers->object);
    atom_unref(ers->name);
    atom_unref(ers->uid);
    atom_unref(ers->hash);
    g_free(ers);
}

Simulator *simulator_new(uint64_t seed, bool trace_enabled, const SimulatorHooks *hooks,
                         struct InvariantChecker *checker)
{
    Simulator *sim = g_new0(Simulator, 1);
    sim->now = EPOCH;
    sim->random_state = seed;
    sim->event_queue = g_array_sized_new(FALSE, FALSE, sizeof(SimEvent), 32);
    sim->trace = trace_enabled ? g_string_new("") : NULL;
    sim->options = (SimulatorOptions){.max_request_count = 64, .consistency_interval = 1};
    sim->release_count = 1;
    sim->remaining_pod_failures = 8;
    sim->remaining_repairs = 8;
    sim->strategy_history = g_ptr_array_new_with_free_func(g_free);
    sim->pods = g_ptr_array_new_with_free_func(free_pod);
    sim->replica_sets = g_ptr_array_new_with_free_func(free_ers);
    sim->requests = g_ptr_array_new();
    sim->requeue_at = NEVER;
    sim->hooks = hooks;
    sim->checker = checker;
    return sim;
}

void simulator_free(Simulator *sim)
{
    controller_process_stop(sim);
    for (unsigned i = 0; i < sim->event_queue->len; i++)
        watch_event_clear(&g_array_index(sim->event_queue, SimEvent, i));
    g_array_unref(sim->event_queue);
    for_each_node (sim, node) {
        atom_unref(node->name);
        node_unref(node->record);
        g_ptr_array_unref(node->pods);
    }
    g_ptr_array_unref(sim->pods);
    g_ptr_array_unref(sim->replica_sets);
    g_ptr_array_unref(sim->requests);
    clear_object(&sim->eds);
    g_ptr_array_unref(sim->strategy_history);
    if (sim->trace)
        g_string_free(sim->trace, TRUE);
    g_free(sim->failure);
    g_free(sim->checker);
    g_free(sim);
}

/* SplitMix64. Seeding a GRand takes longer than running a short scenario. */
int random_int(Simulator *sim, int min, int max)
{
    uint64_t bits = sim->random_state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
    return min + (int)((bits >> 33U) % (uint64_t)(max - min + 1));
}

bool random_bool(Simulator *sim, int percent)
{
    return random_int(sim, 1, 100) <= percent;
}

/* Events with equal `scheduled_at` are handled in the order in which they were scheduled. */
void simulator_schedule(Simulator *sim, Duration delay, SimEvent event)
{
    event.scheduled_at = sim->now + delay;
    unsigned index = sim->event_queue->len;
    while (index > 0 && g_array_index(sim->event_queue, SimEvent, index - 1).scheduled_at <= event.scheduled_at)
        index--;
    g_array_insert_val(sim->event_queue, index, event);
}

static Time get_next_event_time(const Simulator *sim)
{
    return sim->event_queue->len ? g_array_index(sim->event_queue, SimEvent, sim->event_queue->len - 1).scheduled_at
                                 : NEVER;
}

/* As in the controller, a reconcile runs only after a watch event, after a response, or at `requeue_at`. */
bool simulator_step(Simulator *sim, Time deadline)
{
    Time next_time = sim->reconcile_pending ? sim->now : MIN(get_next_event_time(sim), sim->requeue_at);
    if (sim->failure || next_time > deadline)
        return false;
    sim->now = next_time;
    while (get_next_event_time(sim) == sim->now) {
        SimEvent event = g_array_index(sim->event_queue, SimEvent, sim->event_queue->len - 1);
        g_array_set_size(sim->event_queue, sim->event_queue->len - 1);
        event.handler(sim, &event);
    }
    if (sim->reconcile_pending || sim->requeue_at == sim->now)
        controller_process_reconcile(sim);
    if (sim->reconcile_count > MAX_RECONCILE_COUNT)
        simulator_fail(sim, "quiescence: more than %d reconciles; the controller is in a busy loop",
                       MAX_RECONCILE_COUNT);
    return true;
}

void simulator_run(Simulator *sim, Duration duration)
{
    Time deadline = sim->now + duration;
    while (simulator_step(sim, deadline))
        continue;
    sim->now = deadline;
}

void simulator_append_trace(Simulator *sim, const char *format, ...)
{
    if (sim->failure)
        return;
    va_list args;
    va_start(args, format);
    g_string_append_printf(sim->trace, "%9.3f ", (double)(sim->now - EPOCH) / SECOND);
    g_string_append_vprintf(sim->trace, format, args);
    g_string_append_c(sim->trace, '\n');
    va_end(args);
}

void simulator_fail(Simulator *sim, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!sim->failure)
        sim->failure = g_strdup_vprintf(format, args);
    va_end(args);
}
