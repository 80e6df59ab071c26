/* Builds a response in the Prometheus text format. Samples can be added in any order, and are grouped by name. */
#pragma once

#include <glib.h>

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

typedef struct MetricSet MetricSet;

MetricSet *metric_set_new(void);
void metric_set_free(MetricSet *metrics);

/* The metric is a counter if `name` ends in _total, and otherwise a gauge. `name` must outlive `metrics`. `labels` is
 * NULL or a NULL-terminated array of name-value pairs. A pair with a NULL value is omitted. */
void metric_set_add(MetricSet *metrics, const char *name, const char *help, const char *const *labels, double value);

/* Appends the text to `out`. */
void metric_set_format(MetricSet *metrics, GString *out);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MetricSet, metric_set_free)
