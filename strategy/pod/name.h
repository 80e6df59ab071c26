/* Deterministic object names. A name is the same after a retry or a restart, so a request that is sent twice creates
 * one object. */
#pragma once

/* Returns `prefix`, truncated so that the result fits a label value, a dash, and `suffix_length` characters that
 * depend only on `seed`. The caller frees the result. */
char *name_generate(const char *prefix, const char *seed, int suffix_length);
