/* A test fixture that owns the inputs and the result of a canary node selection. */
#pragma once

#include "selector/canary/selection.h"
#include "tests/unit/support.h"

#define REQUIRED "'requiredDuringSchedulingIgnoredDuringExecution'"
#define PREFERRED "'preferredDuringSchedulingIgnoredDuringExecution'"

/* The EDS is prod/agent. The input fields correspond to those of SelectionInput. */
typedef struct {
    GPtrArray *nodes, *pods;
    AffinitySnapshot *affinity_snapshot;
    json_t *retained_nodes;
    bool may_shrink;
    Placement *placement;
    CanaryConstraints *constraints;
    IntOrPercent replicas;
    Selection *selection;
} SelectionFixture;

SelectionFixture *fixture_new(void);
void fixture_free(SelectionFixture *fixture);

/* Each function returns the new object, which the caller may modify. Pods are bound, running and Ready. */
Node *fixture_add_node(SelectionFixture *fixture, const char *name, const char *label_pairs);
Pod *fixture_add_eds_pod(SelectionFixture *fixture, const char *node_name);
Pod *fixture_add_snapshot_pod(SelectionFixture *fixture, const char *node_name, const char *namespace,
                              const char *label_pairs);

/* `canary_fields` and `spec_fields` are the fields of spec.strategy.canary and of spec, in test_parse_json() syntax
 * without the enclosing braces. */
void fixture_set_spec(SelectionFixture *fixture, const char *canary_fields, const char *spec_fields);

SelectionInput fixture_get_input(const SelectionFixture *fixture);

/* The result is valid until the next call of this function or of fixture_set_spec(). */
const Selection *fixture_compute_selection(SelectionFixture *fixture);

/* Computes a selection, and returns the names of its candidates as "a,b,c". The caller frees the result. */
char *fixture_compute_candidate_names(SelectionFixture *fixture);

/* Returns "a,b,c". The caller frees the result. */
char *join_node_names(const GPtrArray *nodes);

void shuffle_array(GPtrArray *items, GRand *random);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SelectionFixture, fixture_free)
