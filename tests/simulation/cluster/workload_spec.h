/* An EDS's spec as plain data, so that the invariants do not depend on the product's parsers. */
#pragma once

#include "model/int_or_percent.h"
#include "model/time.h"

typedef enum {
    DEFECT_NONE,
    DEFECT_NEVER_READY,
    DEFECT_IMAGE_PULL_FAILS,
    DEFECT_NEVER_INITIALIZES,     /* pods wait in PodInitializing, as with a missing volume */
    DEFECT_CRASHES_AT_START,      /* pods crash-loop, and are never Ready */
    DEFECT_CRASHES_AFTER_DELAY,   /* pods are Ready for the delay, and then crash at every start */
    DEFECT_READY_BETWEEN_CRASHES, /* every run of a pod is Ready for the delay */
    DEFECT_FLAPS,                 /* pods are Ready for the delay, then unready for FLAP_DURATION, repeatedly */
    DEFECT_KILLS_NODE,            /* after the delay */
    DEFECT_REBOOTS_NODE,          /* after the delay, on every run */
    DEFECT_PODS_FAIL,             /* pods enter the phase Failed */
    DEFECT_REJECTED,              /* admission rejects the pods */
    DEFECT_FAILS_METRICS,         /* pods work, but metric checks fail */
    DEFECT_COUNT,
} Defect;

/* A version of spec.template. The controller cannot read `defect`, `delay_seconds` or `only_on_arm64`. */
typedef struct {
    Defect defect;
    int delay_seconds;
    bool only_on_arm64; /* pods on other nodes do not have the defect */
    bool pool_only;     /* has the nodeSelector pool=true */
    bool tolerates_admin_taint;
    bool tolerates_unready_nodes; /* tolerates the NoSchedule taints of NotReady and unreachable nodes */
    bool host_port;
} Release;

typedef enum { SIM_PAUSE_TIMED, SIM_PAUSE_NONE, SIM_PAUSE_INDEFINITE } SimPauseKind;

typedef struct {
    IntOrPercent replicas;
    int pause_seconds;
    SimPauseKind pause;
} SimCanaryStep;

#define MAX_STEP_COUNT 3
#define DEFAULT_BAKE_SECONDS 600
#define DEFAULT_NO_RESTARTS_SECONDS 300
#define DEFAULT_PROGRESS_DEADLINE_SECONDS 600
#define AUTO_PAUSE_MAX_RESTARTS 2 /* default of autoPause.maxRestarts */
#define AUTO_FAIL_MAX_RESTARTS 5  /* default of autoFail.maxRestarts */
#define COVERAGE_MAX_REPLICAS 2   /* canary.maxReplicas when `arch_coverage` is set */

/* spec.strategy. Durations are in seconds. A limit of 0 is omitted from the spec. */
typedef struct {
    int reconcile_frequency;
    IntOrPercent max_unavailable, max_surge;
    int max_scheduler_failures;
    int max_parallel_creations, slow_start_increase, slow_start_interval;
    bool by_zone; /* topologyKey: zone */
    int min_ready_seconds, history_limit, progress_deadline;
    bool malformed; /* maxUnavailable has an invalid value */

    int step_count; /* 0 disables the canary */
    SimCanaryStep steps[MAX_STEP_COUNT];
    bool manual_validation;
    bool node_selector;      /* nodeSelector: canary=true */
    bool zone_anti_affinity; /* nodeAntiAffinityKeys: [zone] */
    bool arch_coverage;      /* nodeCoverageKeys: [arch] */
    bool pod_anti_affinity;  /* a required podAntiAffinity term */
    int tolerance, no_restarts_duration, canary_timeout, max_slow_start_duration;
    bool no_auto_pause, no_auto_fail;
    bool metric_gate, confirmation_gate;
    int failure_limit;
} SimStrategy;

json_t *spec_build_strategy(const SimStrategy *strategy);
/* The image tag is `release_number`. */
json_t *spec_build_template(int release_number, const Release *release);

/* Returns the release number in the template of `object`, an EDS or ERS. */
int spec_get_release(const json_t *object);
/* Returns the release number in `text`, an image name or a serialized pod. */
int spec_parse_release(const char *text);

/* Both return the value that applies, which may be the default. */
Duration spec_get_progress_deadline(const SimStrategy *strategy);
Duration spec_get_no_restarts_duration(const SimStrategy *strategy);

/* Resolves `count` against `node_count`, rounding a percentage up. */
int spec_resolve_count(IntOrPercent count, int node_count);
