#include "selector/canary/selection_job.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

/* Returns a job whose input has been freed. Sets `*inline_names` to the result of selection_compute(). */
static SelectionJob *create_job(json_t **inline_names)
{
    json_auto_t *spec = test_parse_json("{'template':{}}");
    json_auto_t *canary = test_parse_json("{'nodeAntiAffinityKeys':['a','b','c']}");
    g_autoptr(Placement) placement = placement_parse(spec, PLACEMENT_EDS, NULL);
    g_autoptr(CanaryConstraints) constraints = canary_constraints_parse(canary, NULL);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func((GDestroyNotify)node_unref);
    for (int i = 0; i < 200; i++) {
        g_autofree char *name = g_strdup_printf("n%d", i);
        g_autofree char *labels = g_strdup_printf("a=%d,b=%d,c=%d", i % 7, i % 11, i * i % 23);
        g_ptr_array_add(nodes, test_create_node(name, labels));
    }
    SelectionInput input = {"namespace", "agent", placement, constraints, {.value = 10}, nodes};
    g_autoptr(Selection) selection = selection_compute(&input);
    *inline_names = selection_get_node_names(selection);
    return selection_job_new(&input);
}

static void *run_job(void *job)
{
    selection_job_run(job);
    return NULL;
}

Test(selection_job, outlives_its_input_and_equals_the_inline_result)
{
    json_auto_t *expected = NULL;
    SelectionJob *job = create_job(&expected);
    g_thread_join(g_thread_new("selection", run_job, job));
    json_auto_t *actual = selection_get_node_names(job->result);
    cr_expect_eq(json_array_size(actual), 10);
    cr_expect(json_equal(actual, expected));
    selection_job_unref(job);
}

Test(selection_job, cancelled_job_skips_the_search)
{
    json_auto_t *inline_names = NULL;
    SelectionJob *job = create_job(&inline_names);
    selection_job_cancel(job);
    selection_job_run(job);
    cr_expect_not(job->result->is_optimal);
    selection_job_unref(job);
}
