/* The scheduler's NodePorts rule: whether two pods request the same host port. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Returns a new template that has only the host ports of `template`. Accepts NULL. */
json_t *host_ports_extract(const json_t *template);

/*
 * Returns true if pods of `template` and `other_template` cannot run on the same node. A NULL `other_template` is an
 * unknown template, which conflicts with every host port.
 */
bool host_ports_conflict(const json_t *template, const json_t *other_template);
