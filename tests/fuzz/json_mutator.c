/* A structure-aware mutator. Most byte mutations only break JSON syntax, so 75% of mutations change one value
 * instead. */
#include <glib.h>
#include <jansson.h>

#include <stdint.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

typedef struct {
    json_t *parent, *value;
    const char *key; /* NULL if `parent` is an array */
    size_t index;
} Location;

static void collect_locations(json_t *parent, GArray *locations)
{
    Location location = {.parent = parent};
    json_array_foreach (parent, location.index, location.value) {
        g_array_append_val(locations, location);
        collect_locations(location.value, locations);
    }
    json_object_foreach (parent, location.key, location.value) {
        g_array_append_val(locations, location);
        collect_locations(location.value, locations);
    }
}

static unsigned get_random_index(unsigned *seed, size_t count)
{
    return (unsigned)((size_t)rand_r(seed) % count);
}

static json_t *create_boundary_value(unsigned *seed)
{
    static const char *const boundary_values[] = {"null",
                                                  "true",
                                                  "0",
                                                  "-1",
                                                  "2147483647",
                                                  "9223372036854775807",
                                                  "0.5",
                                                  "1e308",
                                                  "\"\"",
                                                  "\"a\\u0000b\"",
                                                  "\"2147483647%\"",
                                                  "\"2562047h\"",
                                                  "[]",
                                                  "{}",
                                                  "[null]",
                                                  "[{}]"};
    return json_loads(boundary_values[get_random_index(seed, G_N_ELEMENTS(boundary_values))],
                      JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

static json_t *create_mutated_string(const json_t *value)
{
    uint8_t text[256];
    size_t size = MIN(json_string_length(value), sizeof text);
    if (size > 0)
        memcpy(text, json_string_value(value), size);
    return json_stringn((const char *)text, LLVMFuzzerMutate(text, size, sizeof text)) ?: json_null();
}

static void replace_value(const Location *location, json_t *value)
{
    if (location->key)
        json_object_set_new(location->parent, location->key, value);
    else
        json_array_set_new(location->parent, location->index, value);
}

static void mutate_location(const Location *location, const Location *source, unsigned *seed)
{
    enum { REMOVE, SET_BOUNDARY_VALUE, COPY, INSERT, MUTATE_STRING, KIND_COUNT };
    unsigned kind = get_random_index(seed, KIND_COUNT);
    if (kind == REMOVE && location->key)
        json_object_del(location->parent, location->key);
    else if (kind == REMOVE)
        json_array_remove(location->parent, location->index);
    else if (kind == SET_BOUNDARY_VALUE)
        replace_value(location, create_boundary_value(seed));
    else if (kind == COPY)
        replace_value(location, json_deep_copy(source->value));
    else if (kind == INSERT && !location->key)
        json_array_append_new(location->parent, json_deep_copy(location->value));
    else if (kind == INSERT && source->key)
        json_object_set_new(location->parent, source->key, json_deep_copy(source->value));
    else
        replace_value(location, create_mutated_string(location->value));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    json_auto_t *root = get_random_index(&seed, 4) ? json_loadb((const char *)data, size, JSON_ALLOW_NUL, NULL) : NULL;
    g_autoptr(GArray) locations = g_array_new(FALSE, FALSE, sizeof(Location));
    collect_locations(root, locations);
    if (locations->len == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    const Location *location = &g_array_index(locations, Location, get_random_index(&seed, locations->len));
    mutate_location(location, &g_array_index(locations, Location, get_random_index(&seed, locations->len)), &seed);
    size_t required_size = json_dumpb(root, (char *)data, max_size, JSON_COMPACT);
    return MIN(required_size, max_size);
}
