/* Builds an EDS, its revisions and its node table from the rows of a test table. */
#pragma once

#include "strategy/context.h"

#define MINUTE_TO_TIME(minute) (1800000000 * SECOND + (minute)*MINUTE)
#define NOW MINUTE_TO_TIME(100)

/* A minute is an argument of MINUTE_TO_TIME. An activation or failure minute of 0 means that it has not occurred. */
typedef struct {
    const char *name; /* also its uid, its image and its recorded hash */
    int activation_minute, failure_minute, creation_minute;
    int number, owned_pod_count;
    bool halted, deleting, unreadable, has_completed, has_failed_earlier;
} RevisionSpec;

/* The EDS has the template of the revision `target_name`. `strategy` lists the JSON fields of spec.strategy, and may be
 * NULL. */
Eds *fixture_create_eds(const char *target_name, const char *strategy);
Revision *fixture_add_revision(Eds *eds, const RevisionSpec *spec);

/* Without flags, a pod is owned by its revision, and has been Ready for more than an hour. */
enum {
    UNREADY = 1 << 0,
    CREATED_10S_AGO = 1 << 1,
    UNSCHEDULABLE = 1 << 2,
    TERMINATING = 1 << 3,
    FAILED = 1 << 4,
    ORPHAN = 1 << 5,
    DELETION_IN_FLIGHT = 1 << 6,
    DELETION_UNCONFIRMED = 1 << 7,
    NO_DRAIN_LABEL = 1 << 8,
    MODIFIED = 1 << 9, /* the controller created it, and admission has removed its template hash */
};

typedef struct {
    const char *revision; /* "old", "active", "failed" or "canary", in order of creation */
    unsigned flags;
    int restart_count, last_run_seconds;
    int readiness_seconds; /* since its readiness last changed; 0 if that was at its creation */
} PodSpec;

/* Without flags, a node is Ready, eligible, and older than every revision. */
enum {
    CANARY_NODE = 1 << 0,
    FAILED_BEFORE_ROLLOUT = 1 << 1,
    FAILED_DURING_ROLLOUT = 1 << 2,
    NO_SCHEDULE_TAINT = 1 << 3,
    NO_EXECUTE_TAINT = 1 << 4,
    LABEL_REMOVED = 1 << 5, /* only the revision "old" matches the node */
    NODE_DELETED = 1 << 6,
    NEW_NODE = 1 << 7, /* it joined 5 minutes ago */
    CREATION_IN_FLIGHT = 1 << 8,
    UNREACHABLE = 1 << 9, /* since after the creation of its pods */
    PRESSURE = 1 << 10,
    CORDONED = 1 << 11,
    LONG_NAME = 1 << 12, /* 253 characters */
};

/* A persisted DisruptionRecord. */
typedef struct {
    const char *revision; /* NULL if the node has no record */
    DisruptionType type;
    NodeHealth previous_health;
} RecordSpec;

typedef struct {
    PodSpec pods[2];
    unsigned flags;
    RecordSpec record;
} NodeSpec;

#define MAX_GROUP_COUNT 4

typedef struct {
    int node_count;
    NodeSpec node;
} NodeGroup;

typedef struct {
    Eds *eds;
    ResourceOverrides *overrides;
    NodeTable nodes;
} RolloutFixture;

/* Starts a rolling update from the revision "old" to the revision "active", without nodes. */
void fixture_init(RolloutFixture *fixture, const char *strategy);
void fixture_clear(RolloutFixture *fixture);

/* Adds a node and refreshes the table. The first CANARY_NODE gives the revision "canary" its role. */
NodeState *fixture_add_node(RolloutFixture *fixture, const NodeSpec *spec);

/* Returns the first node. */
NodeState *fixture_add_nodes(RolloutFixture *fixture, const NodeGroup groups[MAX_GROUP_COUNT]);

/* Halts the revision "active", which makes "old" the fallback. */
void fixture_halt(RolloutFixture *fixture);

/* Returns the context of a reconcile at NOW. */
ReconcileContext fixture_get_context(RolloutFixture *fixture);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RolloutFixture, fixture_clear)
