/* The `migrate` command. Each node keeps exactly one pod if the command is interrupted after any of these steps:
 *   1. Store the EDS frozen, so that it creates no pod, with a checkpoint of the data that later steps need.
 *   2. Add the EDS name label to the pods. The DaemonSet still owns them.
 *   3. Delete the DaemonSet with propagationPolicy=Orphan, so that it creates no more pods.
 *   4. Remove the pods' owner references. The controller adopts the pods.
 *   5. Unfreeze the EDS. The controller replaces the pods according to the rolling update strategy. */
#include "cli/client/rollout_client.h"
#include "cli/commands/commands.h"
#include "cli/commands/daemonset_conversion.h"
#include "cli/framework/argument_parser.h"
#include "cli/output/terminal.h"
#include "cli/output/yaml_writer.h"
#include "model/pod.h"
#include "selector/match/label_selector.h"

#define POLL_INTERVAL (250 * MILLISECOND)

static gboolean dry_run;
static const char *timeout_text = "1m";

typedef struct {
    BlockingClient *client;
    const char *namespace, *name; /* of the DaemonSet */
    json_t *daemonset, *eds;      /* NULL if the object does not exist */
    json_t *checkpoint;           /* the DaemonSet's uid and selector, and whether the EDS was already frozen */
    Duration timeout;
} Migration;

static void migration_clear(Migration *migration)
{
    json_decref(migration->daemonset);
    json_decref(migration->eds);
    json_decref(migration->checkpoint);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Migration, migration_clear)

static json_t *parse_checkpoint(const json_t *eds)
{
    const char *text = object_get_annotation(eds, ANNOTATION_MIGRATION);
    json_auto_t *checkpoint = text ? json_loads(text, 0, NULL) : NULL;
    return field_get_string(checkpoint, "uid") && field_get_string(checkpoint, "selector") ? json_incref(checkpoint)
                                                                                           : NULL;
}

static bool has_old_daemonset(const json_t *eds, const char *daemonset)
{
    return g_strcmp0(object_get_annotation(eds, ANNOTATION_OLD_DAEMONSET), daemonset) == 0;
}

/* Reads the DaemonSet and the target EDS: the one whose old-daemonset annotation names the DaemonSet, or else the one
 * with the same name. */
static bool read_current_state(Migration *migration, GError **err)
{
    g_auto(ApiResult) daemonset = {0};
    g_auto(ApiResult) eds_list = {0};
    blocking_client_start_request(migration->client,
                                  &(KubeRequest){KUBE_GET, &KUBE_DAEMONSETS, migration->namespace, migration->name},
                                  &daemonset);
    blocking_client_start_list(migration->client, &(KubeQuery){&KUBE_EDS, migration->namespace}, &eds_list);
    blocking_client_wait_all(migration->client);
    if (g_error_matches(eds_list.error, API_ERROR, 404))
        return error_set(err,
                         "the ExtendedDaemonSet CRD is not installed in this cluster; install the controller first");
    if (!api_result_check_success(&eds_list, err))
        return false;
    json_t *target_eds = NULL;
    for (size_t i = 0; i < eds_list.records->len; i++) {
        json_t *eds = eds_list.records->pdata[i];
        if (has_old_daemonset(eds, migration->name) ||
            (!target_eds && g_strcmp0(object_get_name(eds), migration->name) == 0))
            target_eds = eds;
    }
    migration->daemonset = json_incref(daemonset.object);
    migration->eds = json_incref(target_eds);
    migration->checkpoint = parse_checkpoint(target_eds);
    return (target_eds && g_error_matches(daemonset.error, API_ERROR, 404)) ||
           api_result_check_success(&daemonset, err);
}

static bool has_live_daemonset(const Migration *migration)
{
    return migration->daemonset && !object_is_deleting(migration->daemonset);
}

static bool send_request(BlockingClient *client, const KubeRequest *request, GError **err)
{
    json_auto_t *result = blocking_client_send_request(client, request, err);
    return result != NULL;
}

static bool delete_daemonset(const Migration *migration, bool is_dry_run, GError **err)
{
    json_auto_t *options =
        json_pack("{s:s,s:{s:s},s:o*}", "propagationPolicy", "Orphan", "preconditions", "uid",
                  object_get_uid(migration->daemonset), "dryRun", is_dry_run ? json_pack("[s]", "All") : NULL);
    KubeRequest request = {KUBE_DELETE, &KUBE_DAEMONSETS, migration->namespace, migration->name, .body = options};
    return send_request(migration->client, &request, err);
}

static GPtrArray *list_pods(const Migration *migration, GError **err)
{
    KubeQuery query = {&KUBE_PODS, migration->namespace, field_get_string(migration->checkpoint, "selector")};
    return blocking_client_list_objects(migration->client, &query, err);
}

static bool is_owned_by_daemonset(const Migration *migration, const Pod *pod)
{
    return g_strcmp0(pod->owner_uid, field_get_string(migration->checkpoint, "uid")) == 0;
}

/* Returns the merge patch that `pod` needs next, or NULL. The garbage collector also removes the owner reference, but
 * at only about 20 pods per second. The resourceVersion precondition prevents the patch from reverting an
 * adoption. */
static json_t *build_pod_patch(const Migration *migration, const Pod *pod, bool remove_owner)
{
    const char *eds_name = object_get_name(migration->eds);
    bool is_owned = is_owned_by_daemonset(migration, pod);
    if (is_owned && remove_owner)
        return json_pack("{s:{s:{s:s},s:n,s:o}}", "metadata", "labels", LABEL_EDS_NAME, eds_name, "ownerReferences",
                         "resourceVersion", json_sprintf("%" G_GUINT64_FORMAT, pod->resource_version));
    if ((is_owned || !pod->owner_uid) && g_strcmp0(pod->eds_name, eds_name) != 0)
        return json_pack("{s:{s:{s:s}}}", "metadata", "labels", LABEL_EDS_NAME, eds_name);
    return NULL;
}

/* Sends the required patches concurrently and stores their number in *patch_count. Ignores HTTP 404 and 409: the caller
 * lists the pods again. */
static bool patch_pods(const Migration *migration, const GPtrArray *pods, bool remove_owner, int *patch_count,
                       GError **err)
{
    json_auto_t *patches = json_array();
    g_autofree ApiResult *results = g_new0(ApiResult, pods->len);
    for (size_t i = 0; i < pods->len; i++) {
        const Pod *pod = pods->pdata[i];
        json_t *patch = build_pod_patch(migration, pod, remove_owner);
        if (!patch)
            continue;
        json_array_append_new(patches, patch);
        KubeRequest request = {KUBE_MERGE_PATCH, &KUBE_PODS,    pod->namespace,
                               pod->name,        .body = patch, .metadata_only = true};
        blocking_client_start_request(migration->client, &request, &results[i]);
    }
    blocking_client_wait_all(migration->client);
    *patch_count = (int)json_array_size(patches);
    bool succeeded = true;
    for (size_t i = 0; i < pods->len; i++) {
        bool is_stale =
            g_error_matches(results[i].error, API_ERROR, 404) || g_error_matches(results[i].error, API_ERROR, 409);
        succeeded = succeeded && (is_stale || api_result_check_success(&results[i], err));
        api_result_clear(&results[i]);
    }
    return succeeded;
}

static bool build_checkpoint(Migration *migration, GError **err)
{
    const json_t *daemonset = migration->daemonset;
    g_autoptr(LabelSelector) selector = label_selector_parse(field_get(field_get(daemonset, "spec"), "selector"), err);
    if (!selector)
        return error_prepend_path(err, "spec.selector");
    g_autofree char *selector_text = label_selector_format(selector);
    bool was_frozen = migration->checkpoint ? json_is_true(field_get(migration->checkpoint, "frozen"))
                                            : object_annotation_is_true(migration->eds, ANNOTATION_FROZEN);
    json_decref(migration->checkpoint);
    migration->checkpoint =
        json_pack("{s:s,s:s,s:b}", "uid", object_get_uid(daemonset), "selector", selector_text, "frozen", was_frozen);
    return true;
}

/* Applies step 1 to `eds`. If a previous run created the EDS, also copies the DaemonSet's template, which may have
 * changed since then. */
static bool freeze_eds(json_t *eds, const void *data, GError **err)
{
    const Migration *migration = data;
    g_autofree char *checkpoint = json_dumps(migration->checkpoint, JSON_COMPACT);
    json_auto_t *metadata_patch =
        json_pack("{s:{s:s,s:s}}", "annotations", ANNOTATION_FROZEN, "true", ANNOTATION_MIGRATION, checkpoint);
    json_object_update_recursive(field_get(eds, "metadata"), metadata_patch);
    if (has_old_daemonset(eds, migration->name))
        return true;
    json_auto_t *converted = daemonset_convert_to_eds(migration->daemonset, err);
    return converted && json_object_set(field_get(eds, "spec"), "template",
                                        field_get(field_get(converted, "spec"), "template")) == 0;
}

static bool create_eds(const Migration *migration, bool is_dry_run, GError **err)
{
    json_auto_t *eds = json_deep_copy(migration->eds);
    KubeRequest request = {KUBE_POST, &KUBE_EDS, migration->namespace, .query = is_dry_run ? "dryRun=All" : NULL,
                           .body = eds};
    json_auto_t *stored =
        freeze_eds(eds, migration, err) ? blocking_client_send_request(migration->client, &request, err) : NULL;
    return stored && eds_validate(stored, err); /* an older CRD may have pruned fields */
}

static bool is_stored(const json_t *eds)
{
    return object_get_uid(eds) != NULL;
}

/* Builds the EDS if there is none, and sends each type of write as a dry run. Adds the number of the DaemonSet's pods
 * to *pod_count. */
static bool run_preflight_checks(Migration *migration, int *pod_count, GError **err)
{
    const char *name = migration->name;
    if (object_get_owner_uid(migration->daemonset))
        return error_set(err, "DaemonSet %s is owned by another controller, which would recreate it", name);
    if (migration->eds && !migration->checkpoint && !has_old_daemonset(migration->eds, name))
        return error_set(err,
                         "an ExtendedDaemonSet named %s already exists; to transfer the DaemonSet's pods to it, "
                         "annotate it with " ANNOTATION_OLD_DAEMONSET "=%s and run the command again",
                         name, name);
    if (!migration->eds)
        migration->eds = daemonset_convert_to_eds(migration->daemonset, err);
    if (!migration->eds || !build_checkpoint(migration, err) ||
        !(is_stored(migration->eds) ? eds_validate(migration->eds, err) : create_eds(migration, true, err)) ||
        !delete_daemonset(migration, true, err))
        return false;
    g_autoptr(GPtrArray) pods = list_pods(migration, err);
    for (size_t i = 0; pods && i < pods->len; i++) {
        const Pod *pod = pods->pdata[i];
        if (!is_owned_by_daemonset(migration, pod) || (*pod_count)++ > 0)
            continue;
        json_auto_t *patch = build_pod_patch(migration, pod, false);
        KubeRequest request = {KUBE_MERGE_PATCH,      &KUBE_PODS,    pod->namespace,       pod->name,
                               .query = "dryRun=All", .body = patch, .metadata_only = true};
        if (patch && !send_request(migration->client, &request, err) && !g_error_matches(*err, API_ERROR, 404))
            return false;
        g_clear_error(err);
    }
    return pods != NULL;
}

/* Waits until a controller has reconciled the EDS. Without one, deleting the DaemonSet would leave its pods
 * unmanaged. */
static bool wait_for_controller(const Migration *migration, GError **err)
{
    for (Time deadline = g_get_monotonic_time() + migration->timeout;; g_usleep(POLL_INTERVAL)) {
        g_autoptr(Eds) eds = rollout_client_get_eds(migration->client, object_get_name(migration->eds), err);
        if (!eds)
            return false;
        if (eds->persisted.active_revision && !eds_is_status_outdated(eds))
            return true;
        if (g_get_monotonic_time() > deadline)
            return error_set(
                err, "no controller reconciled ExtendedDaemonSet %s within --timeout; the DaemonSet was not modified",
                object_get_name(eds->object));
    }
}

static bool replace_daemonset(const Migration *migration, GError **err)
{
    const char *eds_name = object_get_name(migration->eds);
    bool stored = is_stored(migration->eds) ? blocking_client_update_object(migration->client, &KUBE_EDS, eds_name,
                                                                            NULL, freeze_eds, migration, err)
                                            : create_eds(migration, false, err);
    if (!stored)
        return false;
    print_line("ExtendedDaemonSet %s/%s is frozen until it has adopted the pods", migration->namespace, eds_name);
    g_autoptr(GPtrArray) pods = wait_for_controller(migration, err) ? list_pods(migration, err) : NULL;
    int labelled_count = 0;
    if (!pods || !patch_pods(migration, pods, false, &labelled_count, err) || !delete_daemonset(migration, false, err))
        return false;
    print_line("Labelled %d pods and deleted DaemonSet %s with --cascade=orphan", labelled_count, migration->name);
    return true;
}

/* Runs step 4. An adopted pod is in the controller's cache, so the controller does not create a second pod on its node.
 * The timeout restarts whenever the number of pending pods reaches a new minimum. */
static bool wait_for_adoption(const Migration *migration, GError **err)
{
    Time deadline = 0;
    for (int min_pending_count = G_MAXINT;; g_usleep(POLL_INTERVAL)) {
        g_autoptr(GPtrArray) pods = list_pods(migration, err);
        int pending_count = 0;
        if (!pods || !patch_pods(migration, pods, true, &pending_count, err))
            return false;
        for (size_t i = 0; i < pods->len; i++) {
            const Pod *pod = pods->pdata[i];
            pending_count += !pod->owner_uid && pod->node && !pod_is_terminating(pod);
        }
        if (pending_count == 0)
            return true;
        if (pending_count < min_pending_count)
            deadline = g_get_monotonic_time() + migration->timeout;
        min_pending_count = MIN(min_pending_count, pending_count);
        if (g_get_monotonic_time() > deadline)
            return error_set(err, "the controller did not adopt %d pods within --timeout; they are still running",
                             pending_count);
    }
}

static bool unfreeze_eds(const Migration *migration, GError **err)
{
    const char *eds_name = object_get_name(migration->eds);
    json_t *patch = json_pack("{s:{s:{s:n,s:s?}}}", "metadata", "annotations", ANNOTATION_MIGRATION, ANNOTATION_FROZEN,
                              json_is_true(field_get(migration->checkpoint, "frozen")) ? "true" : NULL);
    if (!rollout_client_patch_eds(migration->client, eds_name, patch, err))
        return false;
    print_line("ExtendedDaemonSet %s/%s has adopted the pods. Replace the DaemonSet with it in your manifests.",
               migration->namespace, eds_name);
    g_autofree char *command_target = command_line_format_target(eds_name);
    print_line("Next: kubectl eds status %s --watch", command_target);
    return true;
}

static bool execute_migration(const Migration *migration, GError **err)
{
    if ((!has_live_daemonset(migration) || replace_daemonset(migration, err)) && wait_for_adoption(migration, err) &&
        unfreeze_eds(migration, err))
        return true;
    print_error("The migration is unfinished. Run the same command again to resume it.");
    return false;
}

/* Appends to `names` the pods orphaned by a manual deletion of the DaemonSet. Its selector is no longer available, so
 * they are matched by the labels of the EDS's template. */
static bool find_orphaned_pods(const Migration *migration, GString *names, GError **err)
{
    json_t *labels =
        field_get(field_get(field_get(field_get(migration->eds, "spec"), "template"), "metadata"), "labels");
    if (json_object_size(labels) == 0)
        return true;
    json_auto_t *selector_json = json_pack("{s:O}", "matchLabels", labels);
    g_autoptr(LabelSelector) selector = label_selector_parse(selector_json, err);
    if (!selector)
        return error_prepend_path(err, "spec.template.metadata.labels");
    g_autofree char *selector_text = label_selector_format(selector);
    g_autoptr(GPtrArray) pods = blocking_client_list_objects(
        migration->client, &(KubeQuery){&KUBE_PODS, migration->namespace, selector_text}, err);
    for (size_t i = 0; pods && i < pods->len; i++) {
        const Pod *pod = pods->pdata[i];
        /* A terminating DaemonSet can still own some of its pods. */
        bool is_orphaned = !pod->owner_uid || g_strcmp0(pod->owner_uid, object_get_uid(migration->daemonset)) == 0;
        if (is_orphaned && !pod->eds_name && !pod_is_terminating(pod))
            g_string_append_printf(names, " %s", pod->name);
    }
    return pods != NULL;
}

static bool verify_completed_migration(const Migration *migration, GError **err)
{
    const char *eds_name = object_get_name(migration->eds);
    g_autoptr(GString) orphans = g_string_new(NULL);
    if (!find_orphaned_pods(migration, orphans, err))
        return false;
    if (orphans->len > 0) {
        g_autofree char *connection_flags = command_line_format_target("");
        return error_set(err,
                         "DaemonSet %s was deleted, but orphaned pods match the template labels of %s; if they "
                         "belonged to the DaemonSet, transfer them with: kubectl label pods%s " LABEL_EDS_NAME "=%s%s",
                         migration->name, eds_name, orphans->str, eds_name, connection_flags);
    }
    print_line("The migration to ExtendedDaemonSet %s/%s is already complete", migration->namespace, eds_name);
    return true;
}

static bool run_migrate(Invocation *invocation, GError **err)
{
    g_auto(Migration)
        migration = {invocation->client, blocking_client_get_namespace(invocation->client), invocation->arguments[0]};
    if (!command_line_parse_timeout("--timeout", timeout_text, &migration.timeout, err) ||
        !read_current_state(&migration, err))
        return false;
    bool is_live = has_live_daemonset(&migration);
    if (object_is_deleting(migration.eds) || (!is_live && !migration.eds))
        return error_set(err, "%s %s is being deleted", migration.eds ? KIND_EDS : "DaemonSet",
                         migration.eds ? object_get_name(migration.eds) : migration.name);
    if (!is_live && !migration.checkpoint)
        return verify_completed_migration(&migration, err);
    int pod_count = 0;
    if (is_live && !run_preflight_checks(&migration, &pod_count, err))
        return false;
    if (!dry_run)
        return execute_migration(&migration, err);

    g_autoptr(GString) yaml = g_string_new(NULL);
    if (is_live)
        text_append_line(yaml, "# Dry run: would adopt the %d pods of DaemonSet %s and delete the DaemonSet.",
                         pod_count, migration.name);
    else
        text_append_line(yaml, "# Dry run: the DaemonSet is already deleted; would adopt its remaining pods.");
    yaml_writer_append(yaml, migration.eds);
    terminal_print(COLOR_NONE, yaml->str);
    return true;
}

static const GOptionEntry OPTIONS[] = {
    {"dry-run", 0, 0, G_OPTION_ARG_NONE, &dry_run, "Validate each write on the server without persisting it"},
    {"timeout", 0, 0, G_OPTION_ARG_STRING, &timeout_text, "Maximum time to wait for the controller (default 1m)",
     "DURATION"},
    {0},
};

const Command MIGRATE_COMMANDS[] = {
    {
        .name = "migrate",
        .arguments = "ds/NAME",
        .summary = "Transfer the running pods of a DaemonSet to an ExtendedDaemonSet",
        .details = "The pods are then replaced according to the DaemonSet's updateStrategy.\n"
                   "If the command is interrupted, run it again.\n"
                   "To roll back: delete the ExtendedDaemonSet and then its revisions, both with --cascade=orphan,\n"
                   "delete its PodTemplate, and apply the DaemonSet again.",
        .examples = "migrate ds/agent --dry-run\nmigrate ds/agent",
        .options = OPTIONS,
        .resource = &KUBE_DAEMONSETS,
        .run = run_migrate,
    },
    {0},
};
