/* Watches ExtendedDaemonsetSettings, validates the Settings of each EDS, and updates their statuses. */
#pragma once

#include "controller/runtime/services.h"
#include "kube/informer/informer.h"
#include "model/node.h"

typedef struct SettingController SettingController;

typedef struct {
    /* The result of setting_controller_get_settings has changed for the EDS, which need not exist. Runs from the loop
     * or from setting_controller_flush. */
    void (*on_change)(void *data, const char *namespace, const char *eds_name);
    /* See InformerHandler. */
    void (*on_sync)(void *data, const KubeResponse *failure);
    void *data;
} SettingHandler;

/* A NULL `namespace` means all namespaces. `nodes` must outlive the controller. */
SettingController *setting_controller_create(const Services *services, const char *namespace, const Informer *nodes,
                                             const SettingHandler *handler);
void setting_controller_destroy(SettingController *controller);

/* Call this for each change that the node informer reports. */
void setting_controller_handle_node_change(SettingController *controller, const Node *before, const Node *after);

/* Call this when the node informer has synced. */
void setting_controller_handle_node_sync(SettingController *controller);

/* Returns true if the informer has synced. Calls to `on_change` may still be pending. */
bool setting_controller_has_synced(const SettingController *controller);

/* Makes any pending call to `on_change` for this EDS now. */
void setting_controller_flush(SettingController *controller, const char *namespace, const char *eds_name);

/* Returns the error with which the API server rejected a list or watch since the last sync, or NULL. */
const char *setting_controller_get_error(const SettingController *controller);

/* Returns the array for rollout_put_settings, or NULL. Validity is computed from the informers, not read from the
 * stored statuses. The array is borrowed until the next call to this controller. */
const json_t *setting_controller_get_settings(SettingController *controller, const char *namespace,
                                              const char *eds_name);
