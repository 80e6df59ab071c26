/* Converts between the typed state and the annotations and status fields that store it. The controller and the CLI
 * both use it. codec.c has the decisions, and status_codec.c the informative status.
 *
 * Decoding never fails: a malformed value decodes as absent. Encoding edits `*object` copy-on-write, and rewrites only
 * the values that differ from `persisted`, which must have been decoded from that object. */
#pragma once

#include "strategy/object_status.h"
#include "strategy/state.h"

RolloutState codec_decode_rollout_state(const json_t *eds);
void codec_encode_rollout_state(json_t **eds, const RolloutState *persisted, const RolloutState *desired);

RevisionState codec_decode_revision_state(const json_t *ers);
void codec_encode_revision_state(json_t **ers, const RevisionState *persisted, const RevisionState *desired);

RolloutStatus codec_decode_rollout_status(const json_t *eds);
void codec_encode_rollout_status(json_t **eds, const RolloutStatus *persisted, const RolloutStatus *desired);

RevisionStatus codec_decode_revision_status(const json_t *ers);
void codec_encode_revision_status(json_t **ers, const RevisionStatus *persisted, const RevisionStatus *desired);

/* Returns the value of the canary-promote annotation that ends that step. The caller frees it. */
char *codec_format_step_reference(StepReference reference);
