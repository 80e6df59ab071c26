/* One EDS with its revisions, decoded. storage/object_reader.h fills it in. */
#pragma once

#include "strategy/revision/revision.h"

/* Fails if an EDS in `namespace` may not use the provider of `gate`. */
typedef bool GateAuthorizer(void *data, const char *namespace, const Gate *gate, GError **err);

typedef struct {
    ValidationMode default_validation_mode;
    GateAuthorizer *authorize_gate; /* NULL allows every provider */
    void *data;
} SpecOptions;

typedef struct {
    json_t *object; /* as persisted */

    json_t *spec;                  /* the source of the three fields below */
    Strategy *strategy;            /* of the last valid spec, or the defaults */
    TemplateHash hash;             /* zeroed if the template is malformed */
    char *spec_error;              /* NULL if `spec` is valid */
    bool has_unsupported_template; /* `spec_error` is only that a DaemonSet would reject the template */

    RolloutState persisted, desired;
    const Revision *revert_target; /* part of the desired state: spec.template is to become this revision's */
    RolloutStatus status;          /* as persisted */

    GPtrArray *revisions; /* Revision, oldest first */
} Eds;

Eds *eds_new(void);
void eds_free(Eds *eds); /* accepts NULL */

/* Parses and validates the spec of `eds->object`. Returns false, and sets `spec_error`, if it is invalid. */
bool eds_parse_spec(Eds *eds, const SpecOptions *options);

/* Takes ownership of `revision`. */
void eds_add_revision(Eds *eds, Revision *revision);

/* Returns NULL if there is none. Accepts a NULL `name`. */
Revision *eds_find_revision(const Eds *eds, const char *name);
Revision *eds_find_revision_by_uid(const Eds *eds, Atom uid);

/* Returns true if the desired state of the EDS itself differs from its persisted state. */
bool eds_is_dirty(const Eds *eds);

/* Returns true if the EDS or any of its revisions is dirty. */
bool eds_has_unpersisted_changes(const Eds *eds);

/* Frees the PodBuilder of each revision that has no role and no pod. */
void eds_free_unused_pod_builders(Eds *eds);

/* Discards the desired state of the EDS and of its revisions. */
void eds_discard_changes(Eds *eds);

/* Returns the index of the persisted step of `canary`, limited to the steps in the spec. Returns 0 for NULL. */
size_t eds_get_step_index(const Eds *eds, const Revision *canary);

/* Returns true if the spec has changed since the status was written. False if the status has no observedGeneration. */
bool eds_is_status_outdated(const Eds *eds);

/* NOLINTBEGIN(bugprone-macro-parentheses): `revision` is a name being declared */
#define eds_for_each_revision(eds, revision)                                 \
    for (Revision **iter_ = (Revision **)(eds)->revisions->pdata, *revision; \
         iter_ != (Revision **)(eds)->revisions->pdata + (eds)->revisions->len && ((revision) = *iter_); iter_++)
/* NOLINTEND(bugprone-macro-parentheses) */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Eds, eds_free)
