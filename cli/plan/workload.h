/* The ExtendedDaemonSet or DaemonSet that `plan` evaluates, parsed and validated by the controller's code. */
#pragma once

#include "selector/canary/selection.h"
#include "selector/match/label_selector.h"
#include "strategy/revision/template_hash.h"
#include "strategy/spec/strategy.h"

typedef struct {
    json_t *object;
    PlacementKind kind;
    const char *name;
    char *namespace;
    Strategy *strategy; /* includes the overrides from flags */
    Placement *placement;
    TemplateHash hash;
    LabelSelector *pod_selector;
    CanaryConstraints *empty_constraints; /* used if the strategy has no canary */
} Workload;

/* `default_namespace` applies if `object` has no namespace. `canary_fields` override fields of spec.strategy.canary.
 * Error paths are relative to `object`. */
Workload *workload_new(json_t *object, const char *default_namespace, json_t *canary_fields, GError **err);
void workload_free(Workload *workload); /* accepts NULL */

/* Validates the types of the status.canary fields that `plan` reads. */
bool workload_validate_status(const json_t *object, GError **err);

PlacementKind workload_get_kind(const json_t *object);
bool workload_owns_pod(const Workload *workload, const Pod *pod);

/* Returns true if `spec`, which may be NULL, has the same template and nodeProfile as `workload`. */
bool workload_matches_template(const Workload *workload, const json_t *spec);

/* Returns a SelectionInput with the fields that depend only on `workload` and the canary step. */
SelectionInput workload_build_selection_input(const Workload *workload, size_t step_index);
