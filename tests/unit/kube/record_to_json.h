/* Converts every non-zero field of a record to JSON, so that a test can compare and print complete records. */
#pragma once

#include "kube/codec/decode.h"

json_t *node_record_to_json(const Node *node);
json_t *pod_record_to_json(const Pod *pod);
