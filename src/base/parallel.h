/* Loops over the elements of large arrays. */
#pragma once

#include <stddef.h>

/* The cut does not depend on the number of threads, so neither does what is summed over the pieces. */
enum { PIECE_LENGTH = 1 << 18 };

static inline size_t piece_count(size_t length)
{
    return (length + PIECE_LENGTH - 1) / PIECE_LENGTH;
}

/* Works on the elements [first, end), which are piece number first / PIECE_LENGTH. */
typedef void piece_work(void *context, size_t first, size_t end);

/* Uses all threads, whether or not it is called in a parallel region. */
void for_each_piece(size_t length, piece_work *work, void *context);
/* memcpy on all threads. */
void copy_in_pieces(void *to, const void *from, size_t size);
/* g_memdup2, on all threads and in huge pages. */
void *large_copy(const void *bytes, size_t size);
