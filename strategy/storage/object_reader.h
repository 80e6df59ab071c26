/* Decodes EDS and ERS objects into Eds and Revision. Each function takes its own reference to the objects. */
#pragma once

#include "strategy/revision/eds.h"

/* Replaces `object` and the decoded state. Returns true if the spec has changed, and needs eds_parse_spec. */
bool object_reader_update_eds(Eds *eds, json_t *object);

Revision *object_reader_create_revision(json_t *ers);

/* Replaces `object` and the decoded state. Returns true if the change can affect the classification of nodes. */
bool object_reader_update_revision(Revision *revision, json_t *ers);

/* For clients: decodes an EDS, with those of `replica_sets` (json_t; may be NULL) that it owns. */
Eds *object_reader_create_eds(json_t *object, const GPtrArray *replica_sets);
