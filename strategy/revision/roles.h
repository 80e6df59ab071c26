/* Decides which revision is active and which is the canary. Rollback, and promotion without a canary, are decided
 * here. Promotion at the end of a canary is decided in canary/steps.c. */
#pragma once

#include "strategy/revision/eds.h"

typedef struct {
    Revision *active; /* runs on every node that is not a canary node */
    Revision *canary; /* NULL unless a canary is running */
    Revision *target; /* has the EDS's current template */
} RevisionRoles;

/* Unless the roles are resolved, empty nodes get a pod but no pod is replaced. */
typedef enum {
    ROLES_RESOLVED,
    ROLES_AWAITING_WRITE, /* the target's ERS must be updated before it takes its role */
    ROLES_INVALID_SPEC,
    ROLES_TARGET_MISSING, /* no ERS has the template */
    ROLES_TARGET_UNREADABLE,
    ROLES_ACTIVE_MISSING, /* the active ERS was deleted, and the target may not take its role */
    ROLES_ACTIVE_UNREADABLE,
} RolesStatus;

typedef struct {
    RevisionRoles persisted; /* as the EDS's status names them; `target` is NULL */
    RevisionRoles desired;
    RolesStatus status;
    bool canary_was_reset; /* the target's canary progress was reset for a new canary */
} RoleAssignment;

/* The EDS's pods, in relation to one revision. */
typedef struct {
    bool has_pod, has_restarted_pod;
    bool has_ready_pod_outside_canary; /* which the revision owns, on a node that is eligible for it */
    bool has_unmanaged_pod;            /* a running pod of another template, which no usable revision owns */
} PodSummary;

/* Visits every node, so it is called only when a role is about to change. */
typedef struct {
    PodSummary (*summarize)(void *data, const Revision *revision);
    void *data;
} PodSummarizer;

/* Returns the revision that has the EDS's current template, even if it is not usable, or NULL. */
Revision *roles_find_target(const Eds *eds);

/* Reads the persisted roles, and finds the target. Changes nothing. */
RoleAssignment roles_identify(const Eds *eds, PodSummarizer pods);

/* Decides `roles->desired`, and prepares the target's desired state for its role. Requires ROLES_RESOLVED. */
void roles_assign(RoleAssignment *roles, Eds *eds, PodSummarizer pods, Time now);

typedef struct {
    bool has_eligible_nodes; /* for the active or the canary revision; a canary starts only when there is one */
    bool has_pending_pod_writes;
} NodeSummary;

/* Writes `roles->desired` into the desired state of the EDS and of its revisions. Requires an active revision. */
void roles_record(const RoleAssignment *roles, Eds *eds, NodeSummary nodes, Time now);

/* Returns true if the desired active and canary revisions are the persisted ones. */
bool roles_are_persisted(const RoleAssignment *roles);

/* Returns true if `canary`, which may be NULL, is paused by a user or automatically. */
bool roles_is_canary_paused(const Eds *eds, const Revision *canary);
