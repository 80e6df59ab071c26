#include "model/canonical_json.h"

static int append_chunk(const char *chunk, size_t size, void *out)
{
    g_string_append_len(out, chunk, (gssize)size);
    return 0;
}

void canonical_json_append(GString *out, const json_t *value)
{
    json_dump_callback(value, append_chunk, out, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
}

char *canonical_json_format(const json_t *value)
{
    GString *out = g_string_new(NULL);
    canonical_json_append(out, value);
    return g_string_free(out, FALSE);
}

char *canonical_json_hash(const json_t *value)
{
    g_autofree char *text = canonical_json_format(value);
    return g_compute_checksum_for_string(G_CHECKSUM_MD5, text, -1);
}
