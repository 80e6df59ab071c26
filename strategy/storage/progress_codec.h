/* The two JSON annotations of an ERS: canary-progress and update-progress. */
#pragma once

#include "strategy/state.h"

/* Fills in the fields of `state` that they store, which must be zero. Either text may be NULL. */
void progress_codec_decode(const char *canary_text, const char *update_text, RevisionState *state);

/* Each returns NULL if every value is the default. The caller frees the result. */
char *progress_codec_encode_canary(const CanaryProgress *progress);
char *progress_codec_encode_update(const RevisionState *state);

/* Returns true if both annotations would be the same for `a` and `b`. */
bool progress_codec_equal(const RevisionState *a, const RevisionState *b);
