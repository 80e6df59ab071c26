#include "model/atom.h"

/* GLib 2.74 drops the last reference to an interned string before it locks its table, so another thread could intern a
 * string that is being freed. */
static GMutex intern_mutex;

Atom atom_new(const char *text)
{
    if (!text)
        return NULL;
    g_mutex_lock(&intern_mutex);
    Atom atom = g_ref_string_new_intern(text);
    g_mutex_unlock(&intern_mutex);
    return atom;
}

Atom atom_ref(Atom atom)
{
    return atom ? g_ref_string_acquire((char *)atom) : NULL;
}

void atom_unref(Atom atom)
{
    if (!atom)
        return;
    g_mutex_lock(&intern_mutex);
    g_ref_string_release((char *)atom);
    g_mutex_unlock(&intern_mutex);
}

void atom_assign(Atom *destination, Atom atom)
{
    Atom previous = *destination;
    *destination = atom_ref(atom);
    atom_unref(previous);
}
