/* A small map of atoms, sorted bytewise by key. A zeroed Labels is empty. */
#pragma once

#include "model/atom.h"

#include <stdbool.h>

typedef struct {
    Atom key, value;
} Label;

typedef struct {
    Label *items;
    size_t count;
} Labels;

/* Inserts or replaces `key`. Insertion moves every greater key, so add many keys in ascending order. */
void labels_set(Labels *labels, const char *key, const char *value);
Labels labels_copy(const Labels *labels);
void labels_clear(Labels *labels);
bool labels_equal(const Labels *a, const Labels *b);

/* Returns the value of `key`, or NULL if it is absent. */
Atom labels_get(const Labels *labels, Atom key);

/* Like labels_get, for a `key` that is not an atom. Slower, because it compares strings. */
Atom labels_find(const Labels *labels, const char *key);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Labels, labels_clear)
