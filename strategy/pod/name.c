#include "strategy/pod/name.h"

#include <glib.h>
#include <stdint.h>
#include <string.h>

#define MAX_LABEL_VALUE_LENGTH 63

char *name_generate(const char *prefix, const char *seed, int suffix_length)
{
    static const char alphabet[] = "bcdfghjklmnpqrstvwxz2456789"; /* no vowels, so that no suffix spells a word */
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, seed, -1);
    uint64_t bits = g_ascii_strtoull(digest + strlen(digest) / 2, NULL, 16);
    GString *name = g_string_new(prefix);
    g_string_truncate(name, MAX_LABEL_VALUE_LENGTH - 1 - suffix_length);
    if (g_str_has_suffix(name->str, "."))
        g_string_truncate(name, name->len - 1);
    g_string_append_c(name, '-');
    for (int i = 0; i < suffix_length; i++, bits /= sizeof alphabet - 1)
        g_string_append_c(name, alphabet[bits % (sizeof alphabet - 1)]);
    return g_string_free(name, FALSE);
}
