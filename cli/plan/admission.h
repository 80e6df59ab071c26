/* Predicts what admission adds to the workload's pods, without the dry run that the controller uses. */
#pragma once

#include "cli/plan/workload.h"
#include "cli/view/rollout_view.h"

/* Returns spec.template.spec.runtimeClassName of `spec`, or NULL. */
const char *admission_get_runtime_class_name(const json_t *spec);

/* Sets the admitted node selector of workload->placement. `stored` has the revisions of the EDS, or is zeroed.
 * `runtime_class` is the template's RuntimeClass, or NULL. */
void admission_apply_node_selector(Workload *workload, const RolloutView *stored, const json_t *runtime_class);
