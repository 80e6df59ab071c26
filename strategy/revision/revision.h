/* One ERS, decoded. storage/object_reader.h fills it in. */
#pragma once

#include "model/pod.h"
#include "strategy/object_status.h"
#include "strategy/pod/builder.h"
#include "strategy/revision/template_hash.h"
#include "strategy/state.h"

typedef struct {
    int current, ready, available;
} PodCounts;

typedef struct {
    json_t *object; /* as persisted */
    Atom name, uid;
    Time created_at;
    bool deleting;

    json_t *spec;               /* the source of the five fields below; see model/packed_template.h for its template */
    TemplateHash recorded_hash; /* the hash that its pods carry */
    TemplateHash computed_hash; /* differs from `recorded_hash` if the ERS's creator used another hash function */
    Placement *placement;       /* NULL if `spec` is malformed; the revision can then have no role */
    json_t *host_ports;         /* from host_ports_extract */
    PodBuilder *pod_builder;    /* created on demand, and freed once the revision is unused */

    RevisionState persisted, desired;
    bool needs_selector_update; /* part of the desired state: spec.selector is to become the EDS's */
    RevisionStatus status;      /* as persisted */

    /* In memory only. */
    int owned_pod_count;   /* as of the start of the reconcile */
    PodCounts pod_counts;  /* maintained by the node table */
    bool has_created_pods; /* a node has had a pod of this revision */
    Time last_creation_at, last_deletion_at, last_cleanup_at;
} Revision;

void revision_free(Revision *revision);

/* Replaces `spec`, and the fields that derive from it. Takes ownership of `recorded_hash`. */
void revision_set_spec(Revision *revision, json_t *spec, TemplateHash recorded_hash);

/* Returns true if the desired state differs from the persisted state. */
bool revision_is_dirty(const Revision *revision);
void revision_reset_desired_state(Revision *revision);

/* The functions below read the persisted state. */

bool revision_has_template(const Revision *revision, const TemplateHash *hash);
bool revision_has_selector(const Revision *revision, const json_t *selector);

/* Returns true if `pod` was built from this revision's template. Accepts a NULL `pod`. */
bool revision_matches_pod(const Revision *revision, const Pod *pod);

/* Returns `revision` if it can have a role, and otherwise NULL. Accepts NULL. */
static inline Revision *revision_get_if_usable(Revision *revision)
{
    return revision && revision->placement && !revision->deleting ? revision : NULL;
}

static inline bool revision_is_failed(const Revision *revision)
{
    return revision->persisted.failed.is_true;
}

/* Returns 0 if the revision was never active. DataDog's controller records only the Active condition. */
static inline Time revision_get_activation_time(const Revision *revision)
{
    return revision->persisted.activated_at ?: revision->persisted.active.transitioned_at;
}

static inline bool revision_is_failed_or_unpromoted(const Revision *revision)
{
    return revision_is_failed(revision) || !revision_get_activation_time(revision);
}

static inline bool revision_is_halted(const Revision *revision)
{
    return revision->persisted.update.halted_at != 0;
}

/* Returns true if a rolling update of `revision` has completed, and it has never failed or been halted. */
bool revision_is_known_good(const Revision *revision);
