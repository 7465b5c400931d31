/* Cuts a launch's grid into batches, and chooses the order of its blocks. */
#include "exec/grid.h"

#include "base/splitmix.h"

enum {
    SLOW_BATCH_LANES = 32,   /* where each operation is so slow that sharing the work out matters more */
    SHARED_BUDGET = 1 << 16, /* bytes of shared memory a batch, where it has several blocks */
};

/* The cut must not depend on the number of workers, or results would. */
void cut_into_batches(struct running_launch *launch)
{
    const struct program *program = launch->request->kernel->program;
    bool is_slow = launch->machine->options.numbers.precision > DOUBLE_DOUBLE_BITS;
    size_t share = launch->block_count * launch->block_size / (is_slow ? 64 : 32) / WARP_SIZE * WARP_SIZE;
    size_t lanes = is_slow ? CLAMP(share, SLOW_BATCH_LANES, BATCH_LANES)
                           : CLAMP(share, BATCH_LANES, 2 * (size_t)BATCH_LANES);
    bool threads_meet =
        program->has_barrier || program->has_ordered || launch->shared_bytes || launch->request->in_order;
    launch->width =
        threads_meet || share >= launch->block_size ? launch->block_size : MIN(launch->block_size, lanes);
    launch->batches_per_block = (launch->block_size + launch->width - 1) / launch->width;

    /* Atomics are applied at each barrier, which keeps the order of blocks only if they run alone. */
    size_t blocks = program->has_barrier && program->has_atomic ? 1 : lanes / launch->block_size;
    blocks = MIN(blocks, SHARED_BUDGET / MAX(launch->shared_bytes, 1));
    launch->blocks_per_batch = CLAMP(blocks, 1, launch->block_count);
    launch->batch_count = (launch->block_count + launch->blocks_per_batch - 1) / launch->blocks_per_batch *
                          launch->batches_per_block;
}

/* A GPU starts blocks roughly in the order of their numbers, and a block may count on that when it waits for
 * an earlier one, as in CUB's scan. So blocks that wait change places only within a window that fits on any
 * GPU. */
static uint64_t *shuffle_blocks(const struct running_launch *launch)
{
    enum { WINDOW_OF_WAITERS = 32 };
    uint64_t count = launch->block_count,
             window = launch->request->kernel->program->has_polling ? WINDOW_OF_WAITERS : count;
    uint64_t *order = g_new0(uint64_t, count);
    uint64_t seed = scramble(scramble(launch->machine->options.seed) + launch->number);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t first = i / window * window, place = i - first;
        if (launch->machine->options.seed == REVERSED_ORDER) {
            order[i] = MIN(first + window, count) - 1 - place;
            continue;
        }
        uint64_t other = first + scramble(seed + i) % (place + 1);
        order[i] = order[other];
        order[other] = i;
    }
    return order;
}

uint64_t *order_blocks(const struct running_launch *launch)
{
    if (launch->request->blocks && launch->block_count == launch->request->block_limit)
        return g_memdup2(launch->request->blocks, launch->block_count * sizeof(uint64_t));
    return launch->machine->options.seed && order_matters(launch->request) ? shuffle_blocks(launch) : NULL;
}
