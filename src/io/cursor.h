/* One thread's working state for reading.
 *
 * Readers and sources never change once they are made, so any number of threads may use one. Whatever does
 * change, such as an open file, an inflater or the chunk that was decoded last, lives in a cursor. Readers
 * and sources are stacked on one another, and their cursors form a chain of the same length. */
#pragma once

#include "io/buffer.h"

/* Starts zeroed. */
struct cursor {
    struct buffer scratch;
    struct cursor *inner;
    uint64_t owner; /* the serial number of the reader or source that `state` belongs to */
    void *state;
    GDestroyNotify clear_state;
};

/* A number that no other reader or source has. */
uint64_t cursor_new_owner(void);
/* The cursor for the next reader or source down the stack. */
struct cursor *cursor_inner(struct cursor *cursor);
/* The state that `owner` left here. If another has used the cursor since, it is `size` bytes of zeros. */
void *cursor_state(struct cursor *cursor, uint64_t owner, size_t size, GDestroyNotify clear);
void cursor_clear(struct cursor *cursor);

typedef struct cursor Cursor;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cursor, cursor_clear)

/* Strings and rows of variable length are read as pointers. This keeps `memory`, which they point into,
 * until the calling thread calls cursor_release_held. */
void cursor_hold(void *memory, GDestroyNotify release);
void cursor_release_held(void);
