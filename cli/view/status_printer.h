/* Renders the output of `status` into a string. Performs no I/O. */
#pragma once

#include "cli/view/node_pod_status.h"
#include "cli/view/rollout_view.h"

typedef struct {
    const Revision *revision;
    GArray *statuses; /* NodePodStatus */
} RevisionPods;

typedef struct {
    const RolloutView *view;
    const RevisionPods *revision_pods; /* of the revisions from status_report_list_unready_revisions */
    size_t revision_count;
    const char *connection_flags; /* appended to the object name in suggested commands: " -n monitoring" */
    Time now;
    bool is_watching;
} StatusReport;

/* Returns the revisions whose unready pods the report lists, newest first. The caller owns the array. */
GPtrArray *status_report_list_unready_revisions(const RolloutView *view);

void status_report_render(const StatusReport *report, GString *out);

/* Appends the revision that `node` should run and the state of `pods`, the EDS's pods on that node. */
void status_report_render_node(const RolloutView *view, const Node *node, const GPtrArray *pods, GString *out);
