/* Runs the batches of a launch. They go to all cores at once unless threads wait for each other, every access
 * must keep its order, or the heap is used. Then one worker runs them in sequence. */
#include "exec/dispatch.h"

#include "exec/batch.h"
#include "exec/grid.h"

#include <omp.h>

enum {
    /* What an H100 holds at once, and so what a cooperative launch may have. */
    RESIDENT_THREADS = 132 * 2048,
    RESIDENT_BLOCKS = 132 * 32,
    MOST_SHARES = 64,
    IDLE_POLL_LIMIT = 1 << 23,
};

static struct batch *batch_for_worker(struct running_launch *launch, guint worker)
{
    void **kept = &launch->loaded->batches->pdata[worker];
    if (*kept && !batch_fits(*kept, launch))
        g_clear_pointer(kept, batch_free);
    if (!*kept)
        *kept = batch_new(launch);
    if (!*kept) {
        g_autofree char *message =
            g_strdup_printf("not enough memory for the registers and local arrays of %s",
                            launch->request->kernel->program->name);
        stop_batches(launch, 0, ATTEMPT_FAILED, message);
    }
    return *kept;
}

/* A range of batches, from which workers claim some at a time. It has a cache line to itself. */
struct share {
    _Alignas(64) _Atomic uint64_t next;
    uint64_t end;
};

/* Where no batch waits for its turn, a worker claims several neighbours, to walk straight through memory. */
static void work_through(struct running_launch *launch, struct share *share, guint worker, guint workers)
{
    enum { CLAIMS_A_WORKER = 16, LARGEST_CLAIM = 16 };
    bool takes_turns = order_matters(launch->request);
    uint64_t claim =
        takes_turns ? 1 : CLAMP(launch->batch_count / workers / CLAIMS_A_WORKER, 1, LARGEST_CLAIM);
    while (share->next < share->end && !is_stopped(launch, share->next)) {
        struct batch *batch = batch_for_worker(launch, worker);
        uint64_t first = batch ? atomic_fetch_add(&share->next, claim) : share->end;
        for (uint64_t index = first; index < MIN(first + claim, share->end); index++) {
            batch_begin(batch, launch, index);
            batch->worker = worker;
            if (batch_run(batch) == BATCH_STALLED)
                demand_order(batch);
            if (takes_turns)
                pass_batch_turn(batch);
            if (takes_turns && index + 1 == launch->batch_count)
                await_batches_before(batch, launch->batch_count);
        }
    }
}

/* A thread starts with the same share in every launch, whose memory is then still in its core's cache. When
 * that is done it helps with the others. */
static void work(struct running_launch *launch, struct share *shares, guint share_count, guint worker,
                 guint workers)
{
    guint own = (guint)omp_get_thread_num();
    for (guint i = 0; i < share_count; i++)
        work_through(launch, &shares[(own + i) % share_count], worker, workers);
}

/* Dealing atomics out has a cost, so the quicker they are to apply, the more workers share a shard. */
static unsigned shards_for(unsigned precision, guint workers)
{
    guint workers_a_shard = precision > 0 ? 2 : 8;
    if (precision > DOUBLE_DOUBLE_BITS)
        workers_a_shard = 1;
    return 1U << (g_bit_storage(CLAMP(workers / workers_a_shard, 1, MAX_SHARDS)) - 1);
}

/* As tasks, so that the launch never waits for a thread that is busy elsewhere, or has lost its core. */
static void run_in_parallel(struct running_launch *launch, guint workers)
{
    launch->relay.shard_count = shards_for(launch->machine->options.numbers.precision, workers);
    /* Batches that take turns must start in their order, and so are one share. */
    struct share shares[MOST_SHARES];
    guint count = order_matters(launch->request) ? 1 : MIN(workers, MOST_SHARES);
    for (guint i = 0; i < count; i++) {
        atomic_init(&shares[i].next, launch->batch_count * i / count);
        shares[i].end = launch->batch_count * (i + 1) / count;
    }
    for (guint worker = 1; worker < workers; worker++) {
#pragma omp task shared(shares)
        work(launch, shares, count, worker, workers);
    }
    work(launch, shares, count, 0, workers);
#pragma omp taskwait
}

/* Batches that wait for each other stay resident, as blocks do on a GPU, and are tried in turn.
 * The first `stalled` of the program's batches are those. */
static guint retry_stalled(struct running_launch *launch, guint stalled)
{
    void **batches = launch->loaded->batches->pdata;
    guint still_stalled = 0;
    for (guint i = 0; i < stalled; i++) {
        struct batch *batch = batches[i];
        wake_spinners(batch);
        if (batch_run(batch) == BATCH_STALLED) {
            batches[i] = batches[still_stalled];
            batches[still_stalled++] = batch;
        }
    }
    return still_stalled;
}

static void run_in_sequence(struct running_launch *launch)
{
    GPtrArray *batches = launch->loaded->batches;
    size_t lanes = launch->width * launch->blocks_per_batch;
    size_t most_resident = MIN((RESIDENT_THREADS + lanes - 1) / lanes, RESIDENT_BLOCKS);
    guint stalled = 0;
    for (uint64_t next = 0; (next < launch->batch_count || stalled > 0) && !is_stopped(launch, next);) {
        if (next < launch->batch_count && stalled < most_resident) {
            g_ptr_array_set_size(batches, (gint)MAX(batches->len, stalled + 1));
            struct batch *batch = batch_for_worker(launch, stalled);
            if (!batch)
                return;
            batch_begin(batch, launch, next++);
            stalled += batch_run(batch) == BATCH_STALLED;
        } else if (launch->idle_polls < IDLE_POLL_LIMIT) {
            stalled = retry_stalled(launch, stalled);
        } else {
            g_autofree char *place = location_text(launch->last_poll, launch->request->kernel->program->name);
            g_autofree char *message = g_strdup_printf(
                "%s: deadlock: threads wait here for a write that no running thread will make", place);
            stop_batches(launch, 0, ATTEMPT_FAILED, message);
        }
    }
}

void run_batches(struct running_launch *launch)
{
    const struct machine_launch *request = launch->request;
    guint workers = (guint)MIN((uint64_t)omp_get_num_threads(), launch->batch_count);
    launch->is_parallel =
        !request->in_order && !request->kernel->program->has_polling && !request->kernel->program->has_heap;
    if (launch->is_parallel) {
        g_ptr_array_set_size(launch->loaded->batches, (gint)MAX(launch->loaded->batches->len, workers));
        run_in_parallel(launch, workers);
    } else {
        run_in_sequence(launch);
    }
    for (guint i = 0; i < launch->loaded->batches->len; i++)
        if (launch->loaded->batches->pdata[i])
            hand_in_work(launch->loaded->batches->pdata[i], launch->machine);
    if (launch->machine->is_abandoned)
        stop_batches(launch, 0, ATTEMPT_FAILED, "the launch was abandoned");
}
