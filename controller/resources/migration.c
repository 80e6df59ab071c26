#include "controller/resources/migration.h"

#include "controller/log.h"
#include "kube/informer/informer.h"
#include "model/api_constants.h"
#include "model/object_meta.h"
#include "selector/match/label_selector.h"

struct Migration {
    KubeClient *client;
    const RolloutHandle *eds;
    char *daemonset_name;
    Atom daemonset_uid;
    Informer *daemonset_informer;
    Informer *pod_informer; /* NULL until the DaemonSet has been observed */
    char *list_error, *decode_error;
};

bool migration_has_synced(const Migration *migration)
{
    return !migration || (informer_has_synced(migration->daemonset_informer) &&
                          (!migration->pod_informer || informer_has_synced(migration->pod_informer)));
}

const char *migration_get_error(const Migration *migration)
{
    if (!migration)
        return NULL;
    return migration_has_synced(migration) ? migration->decode_error : migration->list_error;
}

/* A pod with the EDS's name label reaches the rollout through the namespace's pod informer. */
static bool has_eds_label(const Migration *migration, const Pod *pod)
{
    return pod->eds_name == migration->eds->name;
}

static void remove_pod(void *data, const void *record)
{
    const Migration *migration = data;
    const Pod *pod = record;
    if (pod->owner_uid == migration->daemonset_uid && !has_eds_label(migration, pod))
        rollout_remove_pod(migration->eds->rollout, pod);
}

static void handle_pod_change(void *data, const void *before, const void *after)
{
    Migration *migration = data;
    const Pod *pod = after;
    if (pod && has_eds_label(migration, pod))
        return;
    if (pod && pod->owner_uid == migration->daemonset_uid)
        rollout_put_pod(migration->eds->rollout, pod);
    else if (before)
        remove_pod(migration, before);
    work_item_enqueue(migration->eds->work_item);
}

static void handle_sync(void *data, const KubeResponse *failure)
{
    Migration *migration = data;
    g_clear_pointer(&migration->list_error, g_free);
    if (failure)
        log_message(LOG_WARN, "Cannot list or watch the old DaemonSet; retrying", "namespace",
                    migration->eds->namespace, "eds", migration->eds->name, "error", failure->message);
    if (failure && kube_response_is_rejection(failure))
        migration->list_error =
            g_strdup_printf("metadata.annotations." ANNOTATION_OLD_DAEMONSET ": %s", failure->message);
    work_item_enqueue(migration->eds->work_item);
}

static void stop_pod_informer(Migration *migration)
{
    if (migration->pod_informer)
        informer_for_each(migration->pod_informer, remove_pod, migration);
    g_clear_pointer(&migration->pod_informer, informer_destroy);
    g_clear_pointer(&migration->daemonset_uid, atom_unref);
}

static void restart_pod_informer(Migration *migration, const json_t *daemonset)
{
    stop_pod_informer(migration);
    migration->daemonset_uid = atom_new(object_get_uid(daemonset));
    g_autoptr(LabelSelector) selector = label_selector_parse(field_get(field_get(daemonset, "spec"), "selector"), NULL);
    g_autofree char *selector_text = selector ? label_selector_format(selector) : NULL;
    migration->pod_informer =
        informer_create(migration->client, &(KubeQuery){&KUBE_PODS, migration->eds->namespace, selector_text},
                        &(InformerHandler){handle_pod_change, handle_sync, migration});
}

/* The pod informer keeps running after the DaemonSet is deleted, because its pods still occupy their nodes. */
static void handle_daemonset_change(void *data, const void *before, const void *after)
{
    Migration *migration = data;
    if (before && after && object_get_generation(before) == object_get_generation(after) &&
        object_is_deleting(before) == object_is_deleting(after))
        return;
    const char *decode_error = spec_get_decode_error(field_get(after, "spec"));
    g_free(migration->decode_error);
    migration->decode_error = decode_error ? g_strconcat("cannot read the old DaemonSet: ", decode_error, NULL) : NULL;
    rollout_put_old_daemonset(migration->eds->rollout, after);
    work_item_enqueue(migration->eds->work_item);
    if (after && !before)
        restart_pod_informer(migration, after);
}

void migration_destroy(Migration *migration)
{
    stop_pod_informer(migration);
    rollout_put_old_daemonset(migration->eds->rollout, NULL);
    informer_destroy(migration->daemonset_informer);
    g_free(migration->daemonset_name);
    g_free(migration->list_error);
    g_free(migration->decode_error);
    g_free(migration);
}

/* `name` is unvalidated user input, so the field selector's special characters are escaped. */
static char *format_name_selector(const char *name)
{
    GString *selector = g_string_new(name);
    g_string_replace(selector, "\\", "\\\\", 0);
    g_string_replace(selector, ",", "\\,", 0);
    g_string_replace(selector, "=", "\\=", 0);
    return g_string_free(g_string_prepend(selector, "metadata.name="), FALSE);
}

void migration_set_daemonset(Migration **migration, KubeClient *client, const RolloutHandle *eds, const char *name)
{
    if (*migration && g_strcmp0((*migration)->daemonset_name, name) == 0)
        return;
    g_clear_pointer(migration, migration_destroy);
    if (!name || !*name)
        return;
    *migration = g_new(Migration, 1);
    **migration = (Migration){client, eds, g_strdup(name)};
    g_autofree char *selector = format_name_selector(name);
    (*migration)->daemonset_informer =
        informer_create(client, &(KubeQuery){&KUBE_DAEMONSETS, eds->namespace, NULL, selector},
                        &(InformerHandler){handle_daemonset_change, handle_sync, *migration});
}
