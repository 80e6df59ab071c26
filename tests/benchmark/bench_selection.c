/* Measures the CPU time of selection_compute(): filtering, solving and finding the unmet constraints. */
#include "tests/unit/selector/node_generator.h"

#include <stdio.h>
#include <time.h>

enum { RUN_COUNT = 5 };

static double measure_min_cpu_milliseconds(SelectionFixture *fixture)
{
    clock_t min_elapsed = 0;
    for (int run = 0; run < RUN_COUNT; run++) {
        g_clear_pointer(&fixture->selection, selection_free);
        clock_t start_time = clock();
        fixture_compute_selection(fixture);
        clock_t elapsed = clock() - start_time;
        min_elapsed = run == 0 ? elapsed : MIN(min_elapsed, elapsed);
    }
    return 1000.0 * (double)min_elapsed / CLOCKS_PER_SEC;
}

static void reassign_first_key(SelectionFixture *fixture, int value_count)
{
    for (size_t i = 0; i < fixture->nodes->len; i++) {
        g_autofree char *value = g_strdup_printf("v%zu", i % value_count);
        labels_set(&((Node *)fixture->nodes->pdata[i])->labels, "k0", value);
    }
}

int main(void)
{
    static const struct {
        const char *description, *replicas;
        ClusterParameters parameters;
        int first_key_value_count; /* overrides value_count for k0, unless 0 */
    } cases[] = {
        {"uniform", "500", {50000, 2, 250, 0}},
        {"skewed", "500", {50000, 2, 250, 1}},
        {"very skewed", "500", {50000, 2, 250, 2}},
        {"correlated", "500", {50000, 2, 250, 1, LABELS_CORRELATED}},
        {"uniform", "500", {50000, 2, 10, 0}},
        {"uniform", "'25%'", {50000, 1, 2500, 0}},
        {"uniform, but 3 values of the first key", "'25%'", {5000, 2, 250, 0}, 3},
        {"uniform, but 3 values of the first key", "'25%'", {50000, 2, 2500, 0}, 3},
        {"uniform", "'25%'", {5000, 3, 50, 0}},
        {"skewed", "'25%'", {5000, 3, 50, 1}},
        {"skewed, with a planted solution", "50", {5000, 3, 50, 1, .planted_size = 50}},
        {"skewed, with a planted solution", "30", {5000, 4, 30, 1, .planted_size = 30}},
        {"skewed, with a planted solution that is not found", "200", {2000, 3, 200, 0.5, .planted_size = 200}},
    };
    printf("| Nodes | Keys | Values per key | Labels | Canaries | Proven optimal | CPU ms, minimum of %d runs |\n",
           RUN_COUNT);
    printf("|---|---|---|---|---|---|---|\n");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ClusterParameters parameters = cases[i].parameters;
        g_autoptr(SelectionFixture) fixture = generate_fixture(parameters, 1, cases[i].replicas, "Preferred");
        if (cases[i].first_key_value_count)
            reassign_first_key(fixture, cases[i].first_key_value_count);
        double milliseconds = measure_min_cpu_milliseconds(fixture);
        printf("| %d | %d | %d | %s | %u | %s | %.0f |\n", parameters.node_count, parameters.key_count,
               parameters.value_count, cases[i].description, fixture->selection->selected_nodes->len,
               fixture->selection->is_optimal ? "yes" : "no", milliseconds);
    }
    return 0;
}
