/* The hashes that identify a revision. */
#pragma once

#include "model/atom.h"

#include <jansson.h>
#include <stdbool.h>

typedef struct {
    Atom template; /* identical to the hash that DataDog's controller computes */
    Atom extra;    /* hash of nodeProfile and the pod fields that `template` omits; NULL if there are none */
} TemplateHash;

/* `spec` is the spec of an EDS or an ERS. Fails if a field has the wrong type, with an error path relative to
 * `spec`. */
bool template_hash_init(TemplateHash *hash, const json_t *spec, GError **err);
void template_hash_clear(TemplateHash *hash); /* accepts a zeroed TemplateHash */

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TemplateHash, template_hash_clear)
