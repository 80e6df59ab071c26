/* The metrics of the controller process. */
#pragma once

#include "controller/metrics/text_format.h"
#include "controller/runtime/stats.h"
#include "kube/client/client.h"

void controller_metrics_add_leader(MetricSet *metrics, bool is_leader);
void controller_metrics_add_process(MetricSet *metrics, Time started_at);
void controller_metrics_add_requests(MetricSet *metrics, const KubeStats *stats);

/* `stats` is zeroed on a standby. */
void controller_metrics_add_reconciles(MetricSet *metrics, const ControllerStats *stats, bool is_leader);
