/* A Kubernetes label selector: the conjunction of matchLabels and matchExpressions. */
#pragma once

#include "model/labels.h"

#include <jansson.h>

typedef struct LabelSelector LabelSelector;

/* A NULL `json` matches all labels, like {}. Returns NULL if `json` is malformed. */
LabelSelector *label_selector_parse(const json_t *json, GError **err);
void label_selector_free(LabelSelector *selector); /* Accepts NULL. */

bool label_selector_matches(const LabelSelector *selector, const Labels *labels);

/* Formats `selector` in the syntax of kubectl's --selector and the API's labelSelector parameter, without URL escaping.
 * The caller frees the result. */
char *label_selector_format(const LabelSelector *selector);

/* Converts `text` in that syntax ("a=b,c!=d,e in (f,g),h,!i") to JSON for label_selector_parse(). Returns NULL if
 * `text` is malformed. */
json_t *label_selector_text_to_json(const char *text, GError **err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(LabelSelector, label_selector_free)
