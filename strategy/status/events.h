/* Records Events on the EDS. */
#pragma once

#include "strategy/rollout.h"

typedef enum { EVENT_TYPE_NORMAL, EVENT_TYPE_WARNING } EventType;

typedef struct {
    const RolloutConfig *config;
    const Eds *eds;
} EventSink;

void events_record(EventSink sink, EventType type, const char *reason, const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Records one Event for each decision in a successful write of the EDS's status. So a decision that is computed twice
 * has one Event, and a decision that is never persisted has none. */
void events_record_status_change(EventSink sink, const json_t *before, const json_t *after);
