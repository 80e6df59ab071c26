#include "strategy/revision/eds.h"

#include "model/object_meta.h"
#include "strategy/spec/template_validation.h"

#include <string.h>

#define MAX_NAME_LENGTH 63

Eds *eds_new(void)
{
    Eds *eds = g_new0(Eds, 1);
    eds->strategy = strategy_parse(NULL, VALIDATION_AUTO, NULL);
    eds->revisions = g_ptr_array_new_full(1, (GDestroyNotify)revision_free); /* so that `pdata` is never NULL */
    return eds;
}

void eds_free(Eds *eds)
{
    if (!eds)
        return;
    g_ptr_array_unref(eds->revisions);
    rollout_state_clear(&eds->persisted);
    rollout_state_clear(&eds->desired);
    rollout_status_clear(&eds->status);
    g_free(eds->spec_error);
    template_hash_clear(&eds->hash);
    strategy_free(eds->strategy);
    json_decref(eds->spec);
    json_decref(eds->object);
    g_free(eds);
}

static bool authorize_gates(const Eds *eds, const CanarySpec *canary, const SpecOptions *options, GError **err)
{
    size_t metric_count = 0;
    size_t webhook_count = 0;
    for (size_t i = 0; canary && options->authorize_gate && i < canary->gate_count; i++) {
        const Gate *gate = &canary->gates[i];
        bool is_metric = gate->kind == GATE_METRIC;
        size_t index = is_metric ? metric_count++ : webhook_count++;
        if (!options->authorize_gate(options->data, object_get_namespace(eds->object), gate, err))
            return error_prepend_path(err, "canary.analysis.%s[%zu]", is_metric ? "metrics" : "webhooks", index);
    }
    return true;
}

static bool parse_spec_fields(Eds *eds, const SpecOptions *options, GError **err)
{
    template_hash_clear(&eds->hash);
    eds->hash = (TemplateHash){0};
    if (!template_hash_init(&eds->hash, eds->spec, err))
        return false;
    g_autoptr(Placement) placement = placement_parse(eds->spec, PLACEMENT_EDS, err);
    if (!placement)
        return false;
    g_autoptr(Strategy) strategy =
        strategy_parse(field_get(eds->spec, "strategy"), options->default_validation_mode, err);
    if (!strategy || !authorize_gates(eds, strategy->canary, options, err))
        return error_prepend_path(err, "strategy");
    strategy_free(eds->strategy);
    eds->strategy = g_steal_pointer(&strategy);
    eds->has_unsupported_template = !template_validate(eds->spec, err);
    return !eds->has_unsupported_template;
}

bool eds_parse_spec(Eds *eds, const SpecOptions *options)
{
    json_decref(eds->spec);
    eds->spec = json_incref(field_get(eds->object, "spec")) ?: json_object();
    eds->has_unsupported_template = false;
    g_autoptr(GError) error = NULL;
    if (strlen(object_get_name(eds->object)) > MAX_NAME_LENGTH)
        error_set(&error, "metadata.name: expected at most %d characters, because it is a label value on each pod",
                  MAX_NAME_LENGTH);
    else if (spec_get_decode_error(eds->spec))
        error_set(&error, "%s", spec_get_decode_error(eds->spec));
    else if (!parse_spec_fields(eds, options, &error))
        error_prepend_path(&error, "spec");
    g_free(eds->spec_error);
    eds->spec_error = error ? g_strdup(error->message) : NULL;
    return !error;
}

static int compare_by_creation_time(const void *left, const void *right)
{
    const Revision *a = *(const Revision *const *)left;
    const Revision *b = *(const Revision *const *)right;
    return (a->created_at > b->created_at) - (a->created_at < b->created_at) ?: strcmp(a->name, b->name);
}

void eds_add_revision(Eds *eds, Revision *revision)
{
    g_ptr_array_add(eds->revisions, revision);
    g_ptr_array_sort(eds->revisions, compare_by_creation_time);
}

Revision *eds_find_revision(const Eds *eds, const char *name)
{
    eds_for_each_revision (eds, revision)
        if (name && g_str_equal(revision->name, name))
            return revision;
    return NULL;
}

Revision *eds_find_revision_by_uid(const Eds *eds, Atom uid)
{
    eds_for_each_revision (eds, revision)
        if (revision->uid == uid)
            return revision;
    return NULL;
}

bool eds_is_dirty(const Eds *eds)
{
    return eds->revert_target || !rollout_state_equal(&eds->persisted, &eds->desired);
}

bool eds_has_unpersisted_changes(const Eds *eds)
{
    eds_for_each_revision (eds, revision)
        if (revision_is_dirty(revision))
            return true;
    return eds_is_dirty(eds);
}

void eds_free_unused_pod_builders(Eds *eds)
{
    eds_for_each_revision (eds, revision)
        if (revision->name != eds->persisted.active_revision && revision->name != eds->persisted.canary_revision &&
            !revision->pod_counts.current)
            g_clear_pointer(&revision->pod_builder, pod_builder_free);
}

void eds_discard_changes(Eds *eds)
{
    eds_for_each_revision (eds, revision)
        if (revision_is_dirty(revision))
            revision_reset_desired_state(revision);
    if (eds_is_dirty(eds)) {
        rollout_state_clear(&eds->desired);
        eds->desired = rollout_state_copy(&eds->persisted);
        eds->revert_target = NULL;
    }
}

size_t eds_get_step_index(const Eds *eds, const Revision *canary)
{
    const CanarySpec *spec = eds->strategy->canary;
    return spec && canary ? MIN(canary->persisted.progress.step_index, spec->step_count - 1) : 0;
}

bool eds_is_status_outdated(const Eds *eds)
{
    int64_t observed = eds->status.observed_generation;
    return observed >= 0 && observed != object_get_generation(eds->object);
}
