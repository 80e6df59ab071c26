/* Canary rules that depend on the canary's progress. The stages and the CLI share them. */
#pragma once

#include "selector/canary/selection.h"
#include "strategy/spec/canary_rules.h"
#include "strategy/state.h"

/* A canary's step and persisted progress. */
typedef struct {
    const CanarySpec *spec;
    size_t step_index;
    const CanaryProgress *progress;
    bool is_running; /* the EDS's status names this canary */
} CanaryPosition;

/* Returns true if the canary nodes were selected for the current step under the current spec. */
bool canary_policy_is_selection_current(const CanaryPosition *canary);

/* Sets `constraints`, `replicas`, and the flags that decide which retained nodes stay, for the next selection. */
void canary_policy_configure_selection(const CanaryPosition *canary, SelectionInput *input);

/* Returns true if a current selection of `selected_count` nodes is to grow. `eligible_count` is the number of nodes
 * that are eligible for the canary revision. */
bool canary_policy_needs_more_nodes(const CanaryPosition *canary, int eligible_count, int selected_count);

/* Returns true if an edit of the spec resets the step's node losses, because it can lower their limit. The losses of a
 * paused canary are kept. */
bool canary_policy_should_reset_losses(const CanaryPosition *canary, bool is_paused);

/* Returns true if the step has lost too many nodes. The canary then pauses with CanaryNodesLost, and gets no
 * replacement nodes. `selected_count` is the length of status.canary.nodes. */
bool canary_policy_exceeds_loss_limit(const CanaryPosition *canary, int eligible_count, int selected_count);

typedef enum {
    QUORUM_NOT_MET,
    QUORUM_MET,
    QUORUM_MET_IF_COVERED, /* if canary_constraints_is_covered holds for the passing nodes */
} CanaryQuorum;

/* Decides whether `passing_count` of `selected_count` nodes are enough: all but those that canary.tolerance allows,
 * and a passing node for each coverage value. Only `replicas: 0` needs no node. */
CanaryQuorum canary_policy_get_quorum(const CanaryPosition *canary, int selected_count, int passing_count);
