#include "io/cursor.h"

#include <stdatomic.h>

struct held {
    void *memory;
    GDestroyNotify release;
    struct held *next;
};

static _Thread_local struct held *held;

uint64_t cursor_new_owner(void)
{
    static _Atomic uint64_t last;
    return ++last;
}

struct cursor *cursor_inner(struct cursor *cursor)
{
    if (!cursor->inner)
        cursor->inner = g_new0(struct cursor, 1);
    return cursor->inner;
}

static void drop_state(struct cursor *cursor)
{
    if (cursor->state && cursor->clear_state)
        cursor->clear_state(cursor->state);
    g_clear_pointer(&cursor->state, g_free);
}

void *cursor_state(struct cursor *cursor, uint64_t owner, size_t size, GDestroyNotify clear)
{
    if (cursor->owner != owner) {
        drop_state(cursor);
        cursor->owner = owner;
        cursor->state = g_malloc0(size);
        cursor->clear_state = clear;
    }
    return cursor->state;
}

void cursor_clear(struct cursor *cursor)
{
    drop_state(cursor);
    buffer_clear(&cursor->scratch);
    if (cursor->inner)
        cursor_clear(cursor->inner);
    g_free(cursor->inner);
    *cursor = (struct cursor){0};
}

void cursor_hold(void *memory, GDestroyNotify release)
{
    held = g_memdup2(&(struct held){memory, release, held}, sizeof *held);
}

void cursor_release_held(void)
{
    while (held) {
        g_autofree struct held *first = held;
        held = first->next;
        first->release(first->memory);
    }
}
