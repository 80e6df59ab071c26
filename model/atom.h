/* Interned, reference-counted strings: two atoms are equal strings if and only if they are the same pointer. A string
 * is freed with its last reference, so node churn does not grow the intern table. Every function accepts a NULL
 * atom, and is thread-safe. */
#pragma once

#include <glib.h>

typedef const char *Atom;

Atom atom_new(const char *text);
Atom atom_ref(Atom atom);
void atom_unref(Atom atom);

/* Stores a new reference to `atom` in `*destination`, and releases the previous value. */
void atom_assign(Atom *destination, Atom atom);

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Atom, atom_unref, NULL)
