/* Timestamps and durations in microseconds, with parsing and formatting. This module never reads a clock. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef int64_t Time; /* since the Unix epoch; 0 means unset */
typedef int64_t Duration;

#define MILLISECOND G_TIME_SPAN_MILLISECOND
#define SECOND G_TIME_SPAN_SECOND
#define MINUTE G_TIME_SPAN_MINUTE
#define HOUR G_TIME_SPAN_HOUR
#define NEVER INT64_MAX

/* Parses an RFC 3339 timestamp. Returns 0 if `text` is NULL or malformed. */
Time time_parse(const char *text);

/* Formats `time` in UTC with second precision, as the Kubernetes API does. The caller frees the result. */
char *time_format(Time time);
char *time_format_microseconds(Time time); /* with microsecond precision */

static inline Time time_truncate_to_seconds(Time time)
{
    return time - time % SECOND;
}

/* Parses Go's duration syntax: "1h30m", "1.5s", "0". Rounds away from zero to a microsecond. */
bool duration_parse(const char *text, Duration *out, GError **err);

/* Formats `duration` without zero components: "1h50m", "10s", "250ms". The caller frees the result. */
char *duration_format(Duration duration);
