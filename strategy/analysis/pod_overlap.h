/* Tracks the canary nodes on which, because of maxSurge, the previous pod runs beside a Ready canary pod. A metric's
 * initialDelay starts only after such an overlap has ended. */
#pragma once

#include "strategy/context.h"

typedef struct {
    GHashTable *end_times;      /* node name to the Time at which its overlap ended, or NEVER while it lasts */
    int ongoing_count;          /* at the last update */
    Time last_ended_at;         /* or 0 */
    unsigned status_generation; /* NodeTable.canary_status_generation at the last update */
} PodOverlaps;

void pod_overlaps_init(PodOverlaps *overlaps);
void pod_overlaps_clear(PodOverlaps *overlaps);
void pod_overlaps_update(PodOverlaps *overlaps, ReconcileContext *context);

/* Both return NEVER during an overlap, and 0 if there has been none. */
Time pod_overlaps_get_node_end_time(const PodOverlaps *overlaps, const char *node_name);
Time pod_overlaps_get_last_end_time(const PodOverlaps *overlaps);
