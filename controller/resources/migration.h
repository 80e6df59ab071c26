/* Watches the DaemonSet named by an EDS's old-daemonset annotation, and passes it and its pods to the rollout. */
#pragma once

#include "controller/runtime/action_executor.h"

typedef struct Migration Migration;

/* Creates, replaces or destroys *migration so that it watches the DaemonSet `name`. A NULL or empty `name` means no
 * migration. `eds` must outlive *migration. */
void migration_set_daemonset(Migration **migration, KubeClient *client, const RolloutHandle *eds, const char *name);

/* Removes the DaemonSet and its pods from the rollout. */
void migration_destroy(Migration *migration);

/* Returns true if `migration` is NULL. */
bool migration_has_synced(const Migration *migration);

/* Returns the reason why the DaemonSet or its pods cannot be listed or decoded, or NULL. Accepts NULL. */
const char *migration_get_error(const Migration *migration);
