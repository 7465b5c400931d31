#include "base/parallel.h"

#include "base/memory.h"

#include <glib.h>
#include <omp.h>
#include <string.h>

static void work_on_piece(size_t piece, size_t length, piece_work *work, void *context)
{
    work(context, piece * PIECE_LENGTH, MIN((piece + 1) * PIECE_LENGTH, length));
}

/* clang 14 crashes if a taskloop calls through a pointer. */
static void share_pieces(size_t length, piece_work *work, void *context)
{
#pragma omp taskloop num_tasks(4 * omp_get_num_threads())
    for (size_t piece = 0; piece < piece_count(length); piece++)
        work_on_piece(piece, length, work, context);
}

void for_each_piece(size_t length, piece_work *work, void *context)
{
    if (length <= PIECE_LENGTH) {
        work(context, 0, length);
    } else if (omp_in_parallel()) {
        share_pieces(length, work, context);
    } else {
#pragma omp parallel
#pragma omp single
        share_pieces(length, work, context);
    }
}

struct copy {
    char *to;
    const char *from;
};

static void copy_piece(void *context, size_t first, size_t end)
{
    const struct copy *copy = context;
    memcpy(copy->to + first, copy->from + first, end - first);
}

void copy_in_pieces(void *to, const void *from, size_t size)
{
    for_each_piece(size, copy_piece, &(struct copy){to, from});
}

void *large_copy(const void *bytes, size_t size)
{
    enum { WORTH_THREADS = 1 << 23 };
    if (size < WORTH_THREADS)
        return g_memdup2(bytes, size);
    void *copy = large_zeros(size, 1);
    copy_in_pieces(copy, bytes, size);
    return copy;
}
