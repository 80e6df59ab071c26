#include "strategy/revision/revision.h"

#include "model/object_meta.h"
#include "model/packed_template.h"
#include "strategy/pod/host_ports.h"

static void clear_spec(Revision *revision)
{
    template_hash_clear(&revision->recorded_hash);
    template_hash_clear(&revision->computed_hash);
    revision->computed_hash = (TemplateHash){0};
    g_clear_pointer(&revision->placement, placement_free);
    g_clear_pointer(&revision->pod_builder, pod_builder_free);
    g_clear_pointer(&revision->host_ports, json_decref);
    json_decref(revision->spec);
}

void revision_free(Revision *revision)
{
    clear_spec(revision);
    revision_state_clear(&revision->persisted);
    revision_state_clear(&revision->desired);
    revision_status_clear(&revision->status);
    atom_unref(revision->name);
    atom_unref(revision->uid);
    json_decref(revision->object);
    g_free(revision);
}

void revision_set_spec(Revision *revision, json_t *spec, TemplateHash recorded_hash)
{
    clear_spec(revision);
    revision->spec = json_incref(spec);
    revision->recorded_hash = recorded_hash;
    json_auto_t *unpacked = spec_unpack_template(spec);
    revision->host_ports = host_ports_extract(field_get(unpacked, "template"));
    if (recorded_hash.template && !spec_get_decode_error(spec) &&
        template_hash_init(&revision->computed_hash, unpacked, NULL))
        revision->placement = placement_parse(unpacked, PLACEMENT_EDS, NULL);
    if (revision->placement)
        placement_set_admitted_node_selector(revision->placement, &revision->persisted.admitted_node_selector);
}

bool revision_is_dirty(const Revision *revision)
{
    return revision->needs_selector_update || !revision_state_equal(&revision->persisted, &revision->desired);
}

void revision_reset_desired_state(Revision *revision)
{
    revision_state_clear(&revision->desired);
    revision->desired = revision_state_copy(&revision->persisted);
    revision->needs_selector_update = false;
}

static bool hashes_equal(const TemplateHash *a, const TemplateHash *b)
{
    return a->template == b->template && a->extra == b->extra;
}

bool revision_has_template(const Revision *revision, const TemplateHash *hash)
{
    return hashes_equal(&revision->recorded_hash, hash) || hashes_equal(&revision->computed_hash, hash);
}

bool revision_has_selector(const Revision *revision, const json_t *selector)
{
    const json_t *own_selector = field_get(revision->spec, "selector");
    return json_equal(own_selector, selector) || (value_is_empty(own_selector) && value_is_empty(selector));
}

bool revision_matches_pod(const Revision *revision, const Pod *pod)
{
    return pod && hashes_equal(&revision->recorded_hash, &(TemplateHash){pod->template_hash, pod->extra_hash});
}

bool revision_is_known_good(const Revision *revision)
{
    const RevisionState *state = &revision->persisted;
    return state->has_completed && !state->has_failed_earlier && !revision_is_failed_or_unpromoted(revision);
}
