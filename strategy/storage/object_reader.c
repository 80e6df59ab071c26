#include "strategy/storage/object_reader.h"

#include "model/api_constants.h"
#include "model/object_meta.h"
#include "strategy/storage/codec.h"

static void replace_object(json_t **current, json_t *object)
{
    json_incref(object);
    json_decref(*current);
    *current = object;
}

bool object_reader_update_eds(Eds *eds, json_t *object)
{
    replace_object(&eds->object, object);
    rollout_state_clear(&eds->persisted);
    rollout_state_clear(&eds->desired);
    rollout_status_clear(&eds->status);
    eds->persisted = codec_decode_rollout_state(object);
    eds->desired = rollout_state_copy(&eds->persisted);
    eds->status = codec_decode_rollout_status(object);
    eds_free_unused_pod_builders(eds);
    return !eds->spec || !json_equal(eds->spec, field_get(object, "spec"));
}

bool object_reader_update_revision(Revision *revision, json_t *ers)
{
    replace_object(&revision->object, ers);
    revision->deleting = object_is_deleting(ers);

    revision_status_clear(&revision->status);
    revision->status = codec_decode_revision_status(ers);
    revision->has_created_pods |= revision->status.conditions[ERS_CONDITION_POD_CREATION].exists;

    bool was_failed_or_unpromoted = revision_is_failed_or_unpromoted(revision);
    g_auto(RevisionState) previous = revision->persisted;
    revision->persisted = codec_decode_revision_state(ers);
    revision_reset_desired_state(revision);
    const RevisionState *current = &revision->persisted;

    /* A selection on another thread may hold the placement, so a change replaces it instead of modifying it. */
    json_t *spec = field_get(ers, "spec");
    bool spec_changed = !json_equal(revision->spec, spec) ||
                        !labels_equal(&previous.admitted_node_selector, &current->admitted_node_selector);
    if (spec_changed)
        revision_set_spec(revision, spec,
                          (TemplateHash){atom_new(field_get_string(spec, "templateGeneration")),
                                         atom_new(object_get_annotation(ers, ANNOTATION_EXTRA_HASH))});
    else
        replace_object(&revision->spec, spec); /* frees an equal copy, such as that of the creation's response */
    return spec_changed || previous.update.halted_at != current->update.halted_at ||
           was_failed_or_unpromoted != revision_is_failed_or_unpromoted(revision) ||
           previous.number != current->number || previous.canary.transitioned_at != current->canary.transitioned_at ||
           previous.failed.transitioned_at != current->failed.transitioned_at;
}

Revision *object_reader_create_revision(json_t *ers)
{
    Revision *revision = g_new0(Revision, 1);
    revision->name = atom_new(object_get_name(ers));
    revision->uid = atom_new(object_get_uid(ers));
    revision->created_at = object_get_creation_time(ers);
    object_reader_update_revision(revision, ers);
    return revision;
}

Eds *object_reader_create_eds(json_t *object, const GPtrArray *replica_sets)
{
    Eds *eds = eds_new();
    object_reader_update_eds(eds, object);
    eds_parse_spec(eds, &(SpecOptions){VALIDATION_AUTO});
    for (guint i = 0; replica_sets && i < replica_sets->len; i++)
        if (g_strcmp0(object_get_owner_uid(replica_sets->pdata[i]), object_get_uid(object)) == 0)
            eds_add_revision(eds, object_reader_create_revision(replica_sets->pdata[i]));
    return eds;
}
