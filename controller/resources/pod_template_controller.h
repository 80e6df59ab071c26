/* Maintains one PodTemplate per EDS, with the template of its active revision. The cluster autoscaler reads it to
 * predict the pods of a new node. */
#pragma once

#include "controller/runtime/services.h"
#include "strategy/revision/revision.h"

typedef struct PodTemplateController PodTemplateController;

/* A NULL `namespace` means all namespaces. */
PodTemplateController *pod_template_controller_create(const Services *services, const char *namespace);
void pod_template_controller_destroy(PodTemplateController *controller);

/* Call this after each change to `eds` or `active`. Syncs the PodTemplate only if the hash of `active` or the UID has
 * changed. Keeps a reference to `eds`. If `active` is NULL or `eds` has a deletionTimestamp, removes the EDS instead.
 */
void pod_template_controller_put_eds(PodTemplateController *controller, const json_t *eds, const Revision *active);

/* Stops maintaining the PodTemplate. The garbage collector deletes it with its EDS. */
void pod_template_controller_remove_eds(PodTemplateController *controller, const json_t *eds);
