/* Constructors for the inputs of table-driven tests. */
#pragma once

#include "model/node.h"

#include <jansson.h>

/* Formats `format` as printf does, replaces each ' with ", and parses the result as JSON. Fails the test if it is
 * malformed. */
json_t *test_parse_json(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Parses comma-separated pairs, such as "zone=a,arch=arm64". */
Labels test_parse_labels(const char *pairs);

/* Returns a Ready node with zero timestamps. The caller may modify it before sharing it. */
Node *test_create_node(const char *name, const char *label_pairs);
void test_add_taint(Node *node, const char *key, TaintEffect effect);
