/* Maps each field of a document to its line number. The key is a hash of the field path, such as ".spec.steps[1]",
 * which is cheap to store for every field and needs no escaping for keys that contain dots. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef uint32_t PathHash;

typedef struct {
    PathHash path;
    int line;
} FieldLine;

#define PATH_ROOT ((PathHash)2166136261U)

/* Returns the FNV-1a hash of `path` followed by `text`. */
static inline PathHash path_hash_append(PathHash path, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        path = (path ^ (unsigned char)text[i]) * 16777619U;
    return path;
}
