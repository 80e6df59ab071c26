/* User commands, changes to nodes and pods, and injected faults. */
#pragma once

#include "tests/simulation/cluster/simulator.h"

typedef enum {
    OPERATION_USER,    /* a command, or an edit of the EDS or an ERS */
    OPERATION_CLUSTER, /* a change to nodes or pods, or a fault of the controller or its connections */
} OperationKind;

typedef struct {
    const char *name;
    OperationKind kind;
    int weight; /* relative frequency in random scenarios, up to 10; 0 for an operation that only scripts use */
    void (*apply)(Simulator *sim, SimNode *node); /* `node` may be NULL if the operation does not use it */
} Operation;

/* Returns NULL if `name` is unknown. */
const Operation *operation_find(const char *name);
const Operation *operation_select_random(Simulator *sim, bool includes_user_operations);
void operation_run(Simulator *sim, const char *name, SimNode *node);

/* Removes the owner references from the ERS of `release`, as deleting the EDS with --cascade=orphan does. */
void operation_orphan_ers(Simulator *sim, int release);
