/* Runs the random scenario for each seed in a range. */
#include "tests/simulation/invariants/checker.h"
#include "tests/simulation/scenarios/random_scenario.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define TRACE_LINE_COUNT 40

static gint64 seed;
static struct sigaction previous_handler;

/* Restores `previous_handler`, which runs when the faulting instruction raises the signal again. */
static void print_crashed_seed(int signal_number)
{
    dprintf(STDOUT_FILENO, "FAILED seed %ld: segmentation fault\n", seed);
    sigaction(signal_number, &previous_handler, NULL);
}

static void print_trace(int line_count)
{
    g_autoptr(Simulator) sim = checker_create_simulator(seed, true);
    random_scenario_run(sim);
    const char *start = sim->trace->str + sim->trace->len;
    while (start > sim->trace->str && (start[-1] != '\n' || line_count-- > 0))
        start--;
    fputs(start, stdout);
}

int main(int argc, char **argv)
{
    gint64 first_seed = 1;
    gint64 seed_count = 1;
    int max_failure_count = 10;
    gboolean trace_enabled = FALSE;
    gboolean print_requests = FALSE;
    const GOptionEntry entries[] = {
        {"seed", 0, 0, G_OPTION_ARG_INT64, &first_seed, "First seed (default: 1)", "N"},
        {"count", 0, 0, G_OPTION_ARG_INT64, &seed_count, "Number of seeds to run (default: 1)", "N"},
        {"max-failures", 0, 0, G_OPTION_ARG_INT, &max_failure_count, "Stop after N failures (default: 10)", "N"},
        {"trace", 0, 0, G_OPTION_ARG_NONE, &trace_enabled, "Print the full trace of each seed"},
        {"requests", 0, 0, G_OPTION_ARG_NONE, &print_requests, "Print each request and Event, without message text"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("- simulate rollouts under faults");
    g_autoptr(GError) error = NULL;
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error)) {
        fprintf(stderr, "%s\n", error->message);
        return 2;
    }

    int failure_count = 0;
    long reconcile_count = 0;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = print_crashed_seed}, &previous_handler);
    for (seed = first_seed; seed < first_seed + seed_count && failure_count < max_failure_count; seed++) {
        g_autoptr(Simulator) sim = checker_create_simulator(seed, false);
        g_autoptr(GString) request_log = print_requests ? g_string_new(NULL) : NULL;
        sim->request_log = request_log;
        random_scenario_run(sim);
        if (request_log)
            printf("seed %ld\n%s", seed, request_log->str);
        reconcile_count += sim->reconcile_count;
        if (trace_enabled || (sim->failure && !failure_count))
            print_trace(trace_enabled ? INT_MAX : TRACE_LINE_COUNT);
        if (sim->failure) {
            printf("FAILED seed %ld: %s\n", seed, sim->failure);
            fflush(stdout); /* report failures while a long run is in progress */
            failure_count++;
        }
    }
    printf("seeds %ld to %ld: %ld reconciles, %d failed\n", first_seed, seed - 1, reconcile_count, failure_count);
    if (failure_count)
        printf("To replay a seed, run: %s --trace --seed N\n", argv[0]);
    return failure_count > 0;
}
