/* Which revision belongs on which nodes. */
#pragma once

#include "strategy/revision/eds.h"

/* Every input of a classification other than the NodeState and the time. A change reclassifies every node. */
typedef struct {
    const Eds *eds; /* for its revisions, its strategy and whether its spec is valid */
    Revision *active, *canary;
    Revision *fallback; /* while `active` is halted: for nodes without a working pod; otherwise NULL */
    size_t step_index;
    const ResourceOverrides *overrides;
    Atom old_daemonset_uid;
    const Placement *old_daemonset; /* NULL if it creates no pods */
    Time activated_at, slow_start_began_at;
    Time update_started_at; /* UpdateProgress.started_at, or NEVER after the circuit breaker has stopped watching */
    Time disarmed_at;       /* 0 while the circuit breaker is armed; it then watches only outages that began earlier */
    bool canary_paused;
    bool is_active_known_good;
} RevisionAssignment;

/* Does not compare the fields that change only after node_table_reset_assignment. */
bool assignment_equal(const RevisionAssignment *a, const RevisionAssignment *b);

/* Returns the revision that `pod` was built from, or NULL. */
Revision *assignment_find_pod_revision(const RevisionAssignment *assignment, const Pod *pod);

/* Returns a non-zero hash of `revision` and of the resource overrides of `node`. */
guint assignment_get_creation_key(const RevisionAssignment *assignment, const Revision *revision, const Node *node);

/* Returns the status of a selected node. `node` is NULL if it was deleted. Requires a canary revision. */
CanaryNodeStatus assignment_get_canary_node_status(const RevisionAssignment *assignment, const Node *node);
