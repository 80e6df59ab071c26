#include "model/labels.h"

#include <string.h>

/* Returns the index of the first item whose key is greater than or equal to `key`. */
static size_t find_lower_bound(const Labels *labels, const char *key)
{
    size_t low = 0;
    size_t high = labels->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(labels->items[middle].key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void labels_set(Labels *labels, const char *key, const char *value)
{
    size_t index = find_lower_bound(labels, key);
    if (index == labels->count || strcmp(labels->items[index].key, key) != 0) {
        labels->items = g_renew(Label, labels->items, labels->count + 1);
        memmove(&labels->items[index + 1], &labels->items[index], (labels->count++ - index) * sizeof(Label));
        labels->items[index] = (Label){atom_new(key), NULL};
    }
    Atom previous = labels->items[index].value;
    labels->items[index].value = atom_new(value);
    atom_unref(previous);
}

Labels labels_copy(const Labels *labels)
{
    Labels copy = {.items = g_new(Label, labels->count), .count = labels->count};
    for (size_t i = 0; i < labels->count; i++)
        copy.items[i] = (Label){atom_ref(labels->items[i].key), atom_ref(labels->items[i].value)};
    return copy;
}

void labels_clear(Labels *labels)
{
    for (size_t i = 0; i < labels->count; i++) {
        atom_unref(labels->items[i].key);
        atom_unref(labels->items[i].value);
    }
    g_free(labels->items);
    *labels = (Labels){0};
}

bool labels_equal(const Labels *a, const Labels *b)
{
    return a->count == b->count && (a->count == 0 || memcmp(a->items, b->items, a->count * sizeof(Label)) == 0);
}

Atom labels_get(const Labels *labels, Atom key)
{
    for (size_t i = 0; i < labels->count; i++)
        if (labels->items[i].key == key)
            return labels->items[i].value;
    return NULL;
}

Atom labels_find(const Labels *labels, const char *key)
{
    size_t index = find_lower_bound(labels, key);
    return index < labels->count && g_str_equal(labels->items[index].key, key) ? labels->items[index].value : NULL;
}
