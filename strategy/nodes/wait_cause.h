/* Explains why a node has no available pod. */
#pragma once

#include "strategy/nodes/node_table.h"

typedef struct {
    const char *reason; /* WAIT_*, or NULL if there is no such node */
    char *detail;       /* "n1: ...", with the scheduler's or the kubelet's message; NULL for a pod that is starting */
} WaitCause;

/* Returns the cause for one of the first nodes of a listed counter. A cause with a detail has priority. */
WaitCause wait_cause_find(const NodeTable *nodes, NodeCounter counter);

static inline void wait_cause_clear(WaitCause *cause)
{
    g_free(cause->detail);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WaitCause, wait_cause_clear)

/* Returns the names of the nodes that `counter` counts, and the detail of one. The caller frees the result. */
char *wait_cause_format_nodes(const NodeTable *nodes, NodeCounter counter);
