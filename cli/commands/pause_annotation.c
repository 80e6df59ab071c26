#include "cli/commands/pause_annotation.h"

#include "cli/client/rollout_client.h"
#include "cli/framework/argument_parser.h"
#include "cli/output/terminal.h"
#include "strategy/storage/codec.h"

/* During a canary, pausing is allowed only if the active revision is still rolling out, because `canary pause` does
 * not stop that rolling update. */
static bool require_active_revision_rolling(BlockingClient *client, const Eds *eds, GError **err)
{
    const char *active_name = eds->persisted.active_revision ?: "";
    json_auto_t *active = blocking_client_get_object(client, &KUBE_ERS, active_name, err);
    if (!active)
        return false;
    g_auto(RevisionStatus) status = codec_decode_revision_status(active);
    g_autofree char *command_target = command_line_format_target(object_get_name(eds->object));
    return status.counters.current < status.counters.desired ||
           error_set(err, "%s has a canary running; use \"kubectl eds canary pause %s\"", object_get_name(eds->object),
                     command_target);
}

bool pause_annotation_set(Invocation *invocation, const PauseAnnotation *annotation, bool enable, GError **err)
{
    const char *name = invocation->arguments[0];
    g_autoptr(Eds) eds = rollout_client_get_eds(invocation->client, name, err);
    if (!eds)
        return false;
    const char *value = object_get_annotation(eds->object, annotation->key);
    if (enable && eds->persisted.canary_revision && !require_active_revision_rolling(invocation->client, eds, err))
        return false;
    if (enable && object_annotation_is_true(eds->object, annotation->key))
        return error_set(err, "the %s of %s is already %s", annotation->scope, name, annotation->enabled_state);
    if (!enable && (!value || g_str_equal(value, "false")))
        return error_set(err, "the %s of %s is not %s", annotation->scope, name, annotation->enabled_state);
    if (!enable && annotation->is_used_by_migration && object_get_annotation(eds->object, ANNOTATION_MIGRATION))
        return error_set(err, "%s is frozen by an unfinished migration; run \"kubectl eds migrate\" again", name);
    json_t *patch = json_pack("{s:{s:{s:s}}}", "metadata", "annotations", annotation->key, enable ? "true" : "false");
    if (!rollout_client_patch_eds(invocation->client, name, patch, err))
        return false;
    print_line("%s/%s: %s %s", object_get_namespace(eds->object), name, annotation->scope,
               enable ? annotation->enabled_state : annotation->disabled_state);
    return true;
}
