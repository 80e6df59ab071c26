/* A stack-based arena allocator. Only the largest API objects overflow to the heap. Private to kube/. */
#pragma once

#include <glib.h>
#include <stdalign.h>

typedef struct {
    size_t used_size;
    GSList *heap_blocks;
    alignas(max_align_t) char buffer[48 << 10];
} Arena;

/* Unlike an initializer, does not zero `buffer`. */
void arena_init(Arena *arena);
void arena_clear(Arena *arena);

/* Returns uninitialized memory that is valid until arena_clear. */
void *arena_allocate(Arena *arena, size_t size);
