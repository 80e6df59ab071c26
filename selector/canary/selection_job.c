#include "selector/canary/selection_job.h"

#include "selector/canary/constraints_internal.h"
#include "selector/match/placement_internal.h"

enum {
    MAX_FLOW_KEY_COUNT = 2,  /* up to this many keys, the solver uses a minimum-cost flow */
    SEARCH_COST_FACTOR = 100 /* how much longer its search takes for more keys */
};

static GPtrArray *copy_nodes(const GPtrArray *nodes)
{
    GPtrArray *copy = g_ptr_array_new_full(nodes->len, (GDestroyNotify)node_unref);
    for (guint i = 0; i < nodes->len; i++)
        g_ptr_array_add(copy, (void *)node_ref(nodes->pdata[i]));
    return copy;
}

static GPtrArray *copy_pods(const GPtrArray *pods)
{
    GPtrArray *copy = g_ptr_array_new_with_free_func((GDestroyNotify)pod_unref);
    for (guint i = 0; pods && i < pods->len; i++)
        g_ptr_array_add(copy, (void *)pod_ref(pods->pdata[i]));
    return copy;
}

SelectionJob *selection_job_new(const SelectionInput *input)
{
    SelectionJob *job = g_rc_box_new0(SelectionJob);
    job->input = *input;
    job->input.namespace = g_strdup(input->namespace);
    job->input.name = g_strdup(input->name);
    job->input.placement = placement_ref(input->placement);
    job->input.constraints = canary_constraints_ref(input->constraints);
    job->input.nodes = copy_nodes(input->nodes);
    job->input.pods = copy_pods(input->pods);
    job->input.retained_nodes = json_deep_copy(input->retained_nodes);
    job->input.affinity_snapshot = affinity_snapshot_share(input->affinity_snapshot);
    job->input.cancellation_flag = &job->is_cancelled;
    return job;
}

SelectionJob *selection_job_ref(SelectionJob *job)
{
    return g_rc_box_acquire(job);
}

static void clear_job(void *data)
{
    SelectionJob *job = data;
    selection_free(job->result);
    g_free((char *)job->input.namespace);
    g_free((char *)job->input.name);
    placement_free((Placement *)job->input.placement);
    canary_constraints_free((CanaryConstraints *)job->input.constraints);
    g_ptr_array_unref((GPtrArray *)job->input.nodes);
    g_ptr_array_unref((GPtrArray *)job->input.pods);
    json_decref((json_t *)job->input.retained_nodes);
    affinity_snapshot_free((AffinitySnapshot *)job->input.affinity_snapshot);
}

void selection_job_unref(SelectionJob *job)
{
    g_rc_box_release_full(job, clear_job);
}

void selection_job_run(SelectionJob *job)
{
    job->result = selection_compute(&job->input);
}

void selection_job_cancel(SelectionJob *job)
{
    g_atomic_int_set(&job->is_cancelled, 1);
}

int64_t selection_estimate_cost(const SelectionInput *input)
{
    const CanaryConstraints *constraints = input->constraints;
    int64_t key_count = (int64_t)constraints->anti_affinity_keys->len + constraints->coverage_keys->len;
    int64_t cost_per_node = key_count > MAX_FLOW_KEY_COUNT ? key_count * SEARCH_COST_FACTOR : MAX(key_count, 1);
    int64_t term_count = (int64_t)constraints->affinity.pod_terms->len + input->placement->affinity.pod_terms->len;
    int64_t pod_count = input->affinity_snapshot ? input->affinity_snapshot->pods->len : 0;
    return cost_per_node * input->nodes->len + term_count * (pod_count + input->nodes->len);
}
