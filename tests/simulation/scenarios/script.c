#include "tests/simulation/scenarios/script.h"

#include "tests/simulation/invariants/checker.h"
#include "tests/simulation/scenarios/operations.h"

#include <string.h>

#define MAX_TRACE_BYTES 3000

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static char *format_node_pods(const SimNode *node)
{
    GString *text = g_string_new("");
    for_each_item (node->pods, SimPod, pod) {
        const char *suffix = pod->actual.ready ? "" : "?";
        if (pod->actual.exists)
            g_string_append_printf(text, "%s%d%s", text->len ? "+" : "", pod->release,
                                   pod->actual.deleted_at ? "x" : suffix);
    }
    return g_string_free(text->len ? text : g_string_append_c(text, '-'), FALSE);
}

static char *format_cluster_pods(Simulator *sim, bool sorted)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func(g_free);
    for_each_node (sim, node)
        if (node->actual.exists)
            g_ptr_array_add(nodes, format_node_pods(node));
    if (sorted)
        g_ptr_array_sort(nodes, compare_strings);
    g_ptr_array_add(nodes, NULL);
    return g_strjoinv(" ", (char **)nodes->pdata);
}

static int count_harmed_nodes(const Simulator *sim, bool only_killed)
{
    NodeMask mask = 0;
    for_each_item (sim->pods, SimPod, pod)
        if (pod->symptom_count && (pod->node->killed_by || !only_killed))
            mask |= sim_node_get_mask(pod->node);
    return __builtin_popcountll(mask);
}

/* Returns the value that the assertion `command` compares, or NULL if `command` is not an assertion. */
static char *get_actual_value(Simulator *sim, const char *command)
{
    const json_t *eds = sim->eds.actual;
    const json_t *status = field_get(eds, "status");
    if (g_str_equal(command, "pods") || g_str_equal(command, "pods-sorted"))
        return format_cluster_pods(sim, g_str_equal(command, "pods-sorted"));
    if (g_str_equal(command, "ready-reason"))
        return g_strdup(field_get_string(object_get_condition(eds, "Ready"), "reason"));
    if (g_str_equal(command, "error-reason")) {
        const json_t *error = object_get_condition(eds, "ReconcileError");
        return g_strdup(condition_is_true(error) ? field_get_string(error, "reason") : "none");
    }
    if (g_str_equal(command, "pause-reason"))
        return g_strdup(field_get_string(status, "reason") ?: "none");
    if (g_str_equal(command, "active"))
        return g_strdup_printf("%d", api_find_ers(sim, field_get_string(status, "activeReplicaSet"))->release);
    if (g_str_equal(command, "canary-count"))
        return g_strdup_printf("%zu", json_array_size(eds_status_get_canary_nodes(eds)));
    if (g_str_equal(command, "harmed-count") || g_str_equal(command, "killed-count"))
        return g_strdup_printf("%d", count_harmed_nodes(sim, g_str_equal(command, "killed-count")));
    if (g_str_equal(command, "step"))
        return g_strdup_printf("%d", (int)json_integer_value(field_get(field_get(status, "canary"), "step")));
    return NULL;
}

static void run_statement(Simulator *sim, const char *statement)
{
    g_auto(GStrv) words = g_strsplit(statement, " ", 2);
    const char *argument = words[1] ?: "0";
    double number = g_ascii_strtod(argument, NULL);
    g_autofree char *actual = get_actual_value(sim, words[0]);
    const char *first_canary = json_string_value(json_array_get(eds_status_get_canary_nodes(sim->eds.actual), 0));
    if (actual && !g_str_equal(actual, argument))
        simulator_fail(sim, "expected \"%s\", got \"%s\"", statement, actual);
    else if (actual)
        return;
    else if (g_str_equal(words[0], "apply"))
        api_apply_eds(sim, (int)number);
    else if (g_str_equal(words[0], "wait"))
        simulator_run(sim, (Duration)(number * SECOND));
    else if (g_str_equal(words[0], "orphan-ers"))
        operation_orphan_ers(sim, (int)number);
    else if (operation_find(words[0]) && (*argument != 'c' || first_canary))
        operation_run(sim, words[0], *argument == 'c' ? api_find_node(sim, first_canary) : &sim->nodes[(int)number]);
    else
        simulator_fail(sim, "cannot run \"%s\": unknown command, or no canary node", statement);
}

char *script_run(const ScriptCase *test_case)
{
    g_autoptr(Simulator) sim = checker_create_simulator(1, true);
    sim->options = test_case->options;
    sim->options.max_request_count = test_case->options.max_request_count ?: 64;
    sim->options.consistency_interval = 1;
    sim->releases[1].host_port = test_case->release_2.host_port;
    sim->releases[2] = test_case->release_2;
    sim->releases[3] = test_case->release_3;
    sim->release_count = 3;
    for (Release *release = sim->releases; release <= &sim->releases[3]; release++)
        release->delay_seconds = release->delay_seconds ?: 5;
    for (const char *zone = test_case->zones; *zone; zone++)
        sim_node_add(sim, (SimNodeState){.ready = true,
                                         .in_pool = true,
                                         .has_canary_label = true,
                                         .zone = g_ascii_tolower(*zone),
                                         .is_arm64 = g_ascii_isupper(*zone)});
    sim->strategy = (SimStrategy){.max_unavailable = {1}, .history_limit = 5};
    api_apply_eds(sim, 1);
    controller_process_start(sim);
    simulator_run(sim, HOUR);

    sim->strategy = test_case->strategy;
    if (!test_case->strategy.max_unavailable.value && !test_case->strategy.max_surge.value)
        sim->strategy.max_unavailable.value = 1;
    g_auto(GStrv) statements = g_strsplit(test_case->script, ";", -1);
    for (char **statement = statements; *statement && !sim->failure; statement++)
        run_statement(sim, g_strstrip(*statement));
    const GString *trace = sim->trace;
    return sim->failure
               ? g_strconcat(sim->failure, "\n", trace->str + trace->len - MIN(trace->len, MAX_TRACE_BYTES), NULL)
               : NULL;
}
