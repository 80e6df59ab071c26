#include "kube/codec/arena.h"

void arena_init(Arena *arena)
{
    arena->used_size = 0;
    arena->heap_blocks = NULL;
}

void arena_clear(Arena *arena)
{
    g_slist_free_full(arena->heap_blocks, g_free);
}

void *arena_allocate(Arena *arena, size_t size)
{
    if (size > sizeof arena->buffer - arena->used_size) {
        arena->heap_blocks = g_slist_prepend(arena->heap_blocks, g_malloc(size));
        return arena->heap_blocks->data;
    }
    void *block = arena->buffer + arena->used_size;
    arena->used_size += (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    return block;
}
