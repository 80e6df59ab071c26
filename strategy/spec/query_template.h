/* The placeholders in a metric's PromQL: {{ canaryNodes }}, {{ stableNodes }} and {{ canaryPods }}. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The limit for an expanded query. Prometheus accepts a form body of up to 10 MB, and URL encoding adds to the size. */
enum { MAX_QUERY_SIZE = 4 << 20 };
#define MAX_QUERY_SIZE_TEXT "4 MiB"

/* The names that each placeholder expands to. The arrays are borrowed. */
typedef struct {
    const GPtrArray *canary_nodes, *stable_nodes, *canary_pods;
} QueryVariables;

/* Fails if `query` contains an unknown or unterminated placeholder. */
bool query_template_validate(const char *query, GError **err);

/* Replaces each placeholder with a regular expression that matches exactly its names in `variables`. Returns NULL if
 * `query` is invalid or the result exceeds MAX_QUERY_SIZE. The caller frees the result. */
char *query_template_expand(const char *query, const QueryVariables *variables, GError **err);

/* Returns a copy of `query` with spaces instead of its string literals and comments. The caller frees the result. */
char *query_template_strip_strings_and_comments(const char *query);
