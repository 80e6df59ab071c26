/* Computes how far into the past a PromQL query reads. */
#pragma once

#include "model/time.h"

/* Returns the age of the oldest sample in any range of `query`. A range, its offset and the subqueries around it are
 * added. If `query` has no range, returns `default_range` plus the longest offset. Accepts malformed PromQL, which
 * the provider rejects. The ranges and offsets contribute at most 10 years. */
Duration query_compute_lookback(const char *query, Duration default_range);
