/* The metrics of one EDS and its ERSs. Both functions are RolloutVisitors, and `metrics` is a MetricSet. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* For /ksmetrics: the stored status, with upstream's metric names. */
void state_metrics_add_status(void *metrics, const json_t *eds, const json_t *replica_sets, bool is_budget_exhausted);

/* For /metrics: the progress of the rollout. */
void state_metrics_add_progress(void *metrics, const json_t *eds, const json_t *replica_sets, bool is_budget_exhausted);
