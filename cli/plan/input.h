/* Loads the input of `plan` from files and, unless they contain Nodes, from the cluster. */
#pragma once

#include "cli/client/blocking_client.h"
#include "cli/plan/workload.h"
#include "strategy/revision/eds.h"

typedef struct {
    Workload *workload;
    json_t *stored;      /* the workload's previous version, from the cluster or an earlier file; or NULL */
    json_t *active_spec; /* the spec of the active revision, or NULL */
    /* The decoded status of `stored` or, if that has none, of the workload. Its spec is not parsed. It has the canary
     * revision if a canary is running and its ERS was read from the cluster. */
    Eds *reported;
    bool from_cluster;     /* the nodes and pods were read from the cluster */
    bool skips_canary;     /* the template is that of an earlier revision, which needs no second canary */
    json_t *runtime_class; /* of the template; NULL if it has none, or it was not read */
    json_t *settings;      /* an array of the workload's Settings, without their status */
    GPtrArray *nodes, *workload_pods;
    AffinitySnapshot *affinity_snapshot;
} PlanInput;

typedef struct {
    char **files;     /* or NULL */
    const char *name; /* "agent", "ds/agent", or NULL */
    json_t *canary_fields;
} PlanRequest;

/* Call plan_input_clear even if this function fails. */
bool plan_input_init(PlanInput *input, const PlanRequest *request, BlockingClient *client, GError **err);
void plan_input_clear(PlanInput *input);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PlanInput, plan_input_clear)
