/* Table-driven tests that run a short script on the simulator, with the invariant checker attached.
 *
 * Release 1 is fully rolled out before the script starts. The case's `strategy` takes effect with the first `apply`.
 * A pod is Ready 1 s after its creation, and removed 1 s after its deletion. A defect's delay is 5 s by default.
 * Statements are separated by ";".
 *
 * Commands:
 *   apply 2              Applies release 1, 2 or 3.
 *   wait 10              Advances the clock by 10 seconds.
 *   orphan-ers 1         Removes the owner references from the ERS of release 1.
 *   stop-node 0          Runs an entry of OPERATIONS (operations.c) on node 0. "c" is the first canary node.
 *
 * Assertions:
 *   pods 1+2 2? 1x -     The releases of each node's pods, joined by "+". "?" is unready, "x" terminating, "-" no pod.
 *   pods-sorted 1 1 2    The same in byte order, for when any node may be the canary.
 *   ready-reason Baking  The reason of the EDS's Ready condition, which Reconciling and Stalled share.
 *   error-reason Blocked The reason of the EDS's ReconcileError condition if it is True, or "none".
 *   pause-reason Error   status.reason, or "none".
 *   active 1             The release of status.activeReplicaSet.
 *   canary-count 2       The length of status.canary.nodes.
 *   harmed-count 2       The number of nodes on which a defect has ever taken effect.
 *   killed-count 2       The number of nodes that a release has killed.
 *   step 1               status.canary.step. */
#pragma once

#include "tests/simulation/cluster/simulator.h"

/* A single-step canary. Its pods are Ready 2 s after `apply`. */
#define CANARY(node_count, seconds) .history_limit = 5, .step_count = 1, .steps = {{{node_count}, seconds}}

typedef struct {
    const char *name;
    const char *zones; /* one letter per node, naming its zone; uppercase for an arm64 node */
    SimStrategy strategy;
    const char *script;
    Release release_2, release_3;
    SimulatorOptions options;
} ScriptCase;

/* Returns NULL if `test_case` passes, or else the failure message and the end of the trace, which the caller frees. */
char *script_run(const ScriptCase *test_case);

#define expect_cases_pass(...)                                     \
    do {                                                           \
        static const ScriptCase cases[] = {__VA_ARGS__};           \
        for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {         \
            g_autofree char *failure = script_run(&cases[i]);      \
            cr_expect(!failure, "%s: %s", cases[i].name, failure); \
        }                                                          \
    } while (0)
