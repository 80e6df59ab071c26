#include "cli/plan/admission.h"

const char *admission_get_runtime_class_name(const json_t *spec)
{
    return field_get_string(field_get(field_get(spec, "template"), "spec"), "runtimeClassName");
}

/* Returns the revision whose dry run best predicts that of `workload`, or NULL: the one with the same template, or else
 * the newest one with the same RuntimeClass. Only a revision that has had a pod has had a dry run. */
static const Revision *find_admitted_revision(const Workload *workload, const RolloutView *stored)
{
    const char *class_name = admission_get_runtime_class_name(field_get(workload->object, "spec"));
    const Revision *newest = NULL;
    for (size_t i = 0; stored->history && i < stored->history->len; i++) {
        const Revision *revision = stored->history->pdata[i];
        if (!revision->has_created_pods && !revision->persisted.admitted_node_selector.count)
            continue;
        if (revision_has_template(revision, &workload->hash))
            return revision;
        if (g_strcmp0(admission_get_runtime_class_name(revision->spec), class_name) == 0)
            newest = revision;
    }
    return newest;
}

void admission_apply_node_selector(Workload *workload, const RolloutView *stored, const json_t *runtime_class)
{
    const Revision *revision = find_admitted_revision(workload, stored);
    g_auto(Labels) selector = revision ? labels_copy(&revision->persisted.admitted_node_selector) : (Labels){0};
    field_read_labels(field_get(runtime_class, "scheduling"), "nodeSelector", &selector, NULL);
    placement_set_admitted_node_selector(workload->placement, &selector);
}
