/* One launch: cuts the grid into batches and runs them, on all cores when nothing forbids it. */
#include "exec/batch.h"
#include "ptx/address.h"

#include <omp.h>

enum {
    BATCH_LANES = 256,          /* enough to hide the cost of decoding, few enough to stay in the cache */
    SLOW_BATCH_LANES = 32,      /* where each operation is so slow that sharing the work out matters more */
    SHARED_BUDGET = 1 << 16,    /* bytes of shared memory a batch, where it has several blocks */
    RESIDENT_THREADS = 1 << 18, /* about what the largest GPUs hold at once */
    IDLE_POLL_LIMIT = 1 << 23,
};

/* Stops the batches from `first` on, unless they are stopped already. Those before it go on and may overrule
 * it, so that the launch ends as it would with one worker. */
static void stop_batches_by(struct running_launch *launch, uint64_t first, enum attempt_result result,
                            const char *message, enum machine_stop stop)
{
    g_mutex_lock(&launch->lock);
    if (first < launch->first_stopped) {
        launch->first_stopped = first;
        launch->result = result;
        launch->machine->stop = stop;
        g_free(launch->message);
        launch->message = g_strdup(message);
    }
    g_mutex_unlock(&launch->lock);
}

static void stop_batches(struct running_launch *launch, uint64_t first, enum attempt_result result,
                         const char *message)
{
    stop_batches_by(launch, first, result, message, STOPPED_BY_US);
}

static enum machine_stop stop_by(const struct instruction *instruction)
{
    if (instruction->code != OP_TRAP || instruction->target == TRAP_UNSUPPORTED)
        return STOPPED_BY_US;
    return instruction->target == TRAP_ASSERTION ? STOPPED_BY_ASSERTION : STOPPED_BY_TRAP;
}

void demand_order(const struct batch *batch)
{
    if (!is_stopped(batch->launch, batch->index))
        stop_batches(batch->launch, 0, ATTEMPT_NEEDS_ORDER, NULL);
}

struct site site_of_thread(const struct running_launch *launch, const struct instruction *instruction,
                           uint64_t thread)
{
    thread -= launch->first_thread;
    return (struct site){.location = instruction->location,
                         .opcode = instruction->opcode,
                         .access = instruction->code == OP_STORE    ? ACCESS_WRITE
                                   : instruction->code == OP_ATOMIC ? ACCESS_ATOMIC
                                                                    : ACCESS_READ,
                         .block = block_at(launch, thread / launch->block_size),
                         .thread = (unsigned)(thread % launch->block_size)};
}

struct finding finding_at(const struct batch *batch, enum finding_kind kind,
                          const struct instruction *instruction, size_t lane)
{
    return (struct finding){.kind = kind,
                            .sites = {site_of_thread(batch->launch, instruction, batch->first_thread + lane)},
                            .place = {.array = -1},
                            .kernel = batch->program->name,
                            .launch = batch->launch->number};
}

void note_once(struct batch *batch, enum finding_kind kind, const struct instruction *instruction)
{
    atomic_bool *noted = &batch->launch->loaded->noted[instruction - batch->code];
    if (flag_is_set(noted))
        return;
    flag_set(noted);
    struct finding finding = finding_at(batch, kind, instruction, 0);
    findings_add(batch->launch->machine->findings, &finding);
}

void fail_at(struct batch *batch, const struct instruction *instruction, size_t lane, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *place = location_text(instruction->location, batch->program->name);
    struct site site = site_of_thread(batch->launch, instruction, batch->first_thread + lane);
    g_autofree char *message = g_strdup_printf("%s: thread %u of block %" G_GUINT64_FORMAT " %s", place,
                                               site.thread, site.block, what);
    stop_batches_by(batch->launch, batch->launch->is_parallel ? batch->index : 0, ATTEMPT_FAILED, message,
                    stop_by(instruction));
}

void loaded_program_free(void *data)
{
    struct loaded_program *loaded = data;
    g_free(loaded->kernels);
    g_free(loaded->is_observed);
    g_free(loaded->noted);
    g_ptr_array_unref(loaded->batches);
    g_free(loaded);
}

static struct loaded_program *load_program(struct machine *machine, const struct program *program,
                                           GError **error)
{
    struct loaded_program *loaded = g_hash_table_lookup(machine->programs, program);
    if (loaded)
        return loaded;
    loaded = g_new(struct loaded_program, 1);
    *loaded = (struct loaded_program){
        program, g_new0(float_kernel *, program->instructions->len), g_new0(bool, program->instructions->len),
        g_new0(atomic_bool, program->instructions->len), g_ptr_array_new_with_free_func(batch_free)};
    const struct machine_options *options = &machine->options;
    const struct number_system *numbers = &options->numbers;
    float_kernel **kernel = loaded->kernels;
    FOR_EACH_INSTRUCTION(instruction, program->instructions) {
        if (computes_floats(instruction) && !(*kernel = numbers->select(numbers, &instruction->real))) {
            g_autofree char *place = location_text(instruction->location, program->name);
            fail(error, "%s: the reference does not support %s", place, instruction->opcode);
            loaded_program_free(loaded);
            return NULL;
        }
        loaded->is_observed[kernel - loaded->kernels] =
            *kernel && options->observer &&
            (!options->is_observed || options->is_observed(options->observer_context, instruction));
        kernel++;
    }
    g_hash_table_insert(machine->programs, (void *)program, loaded);
    return loaded;
}

/* The cut must not depend on the number of workers, or results would. */
static void cut_into_batches(struct running_launch *launch)
{
    const struct program *program = launch->request->program;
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
             window = launch->request->program->has_polling ? WINDOW_OF_WAITERS : count;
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

/* One block from each of `block_count` equal parts of the grid. Its place in the part is random, since a
 * fixed one could fall on the same edge of every row. */
static uint64_t *sample_blocks(const struct running_launch *launch)
{
    const unsigned *grid = launch->request->grid;
    uint64_t part = (uint64_t)grid[0] * grid[1] * grid[2] / launch->block_count;
    uint64_t *order = g_new(uint64_t, launch->block_count);
    for (uint64_t i = 0; i < launch->block_count; i++)
        order[i] = i * part + scramble(i) % part;
    return order;
}

/* NULL stands for index order. */
static uint64_t *order_blocks(const struct running_launch *launch)
{
    if (launch->request->blocks && launch->block_count == launch->request->block_limit)
        return g_memdup2(launch->request->blocks, launch->block_count * sizeof(uint64_t));
    if (launch->request->spreads_blocks)
        return sample_blocks(launch);
    return launch->machine->options.seed && order_matters(launch->request) ? shuffle_blocks(launch) : NULL;
}

static unsigned smaller_store(unsigned a, unsigned b)
{
    return a && b ? MIN(a, b) : a | b;
}

/* Finds the region that each pointer among the parameters leads to. */
static void resolve_pointers(struct running_launch *launch)
{
    const struct program *program = launch->request->program;
    size_t words = MIN(program->parameter_bytes / 8, TRACED_PARAMETER_WORDS);
    for (size_t word = 0; word < words; word++) {
        uint64_t pointer = 0;
        memcpy(&pointer, (const uint8_t *)launch->request->parameters + 8 * word, 8);
        if (program->writes.through_parameter[word] || (program->writes.plainly_used >> word & 1))
            launch->pointees[word] = global_memory_near(&launch->machine->memory, pointer);
    }
}

/* Memory that a launch only reads, or only updates atomically, has no races. The rest is watched. */
static void watch_if_written(const struct running_launch *launch, struct region *region)
{
    const struct machine_launch *request = launch->request;
    const struct write_set *writes = &request->program->writes;
    bool is_reached_untraced = request->in_order || region->array < 0;
    unsigned granule = is_reached_untraced ? writes->anywhere : writes->untraced;
    bool is_plainly_used = is_reached_untraced || request->program->has_ordered || writes->untraced;
    for (size_t word = 0; word < TRACED_PARAMETER_WORDS; word++) {
        if (launch->pointees[word] != region)
            continue;
        granule = smaller_store(granule, writes->through_parameter[word]);
        is_plainly_used |= writes->plainly_used >> word & 1;
    }
    region->shadow.is_watched = false;
    region->shadow.has_only_atomics = granule && !is_plainly_used;
    if (granule && is_plainly_used && region->space == SPACE_GLOBAL)
        shadow_watch(&region->shadow, region->size, granule, launch->first_thread, request->in_order);
}

/* A region is made ready by the first access to it, so a launch pays only for the memory that it reaches. */
void visit_region(struct running_launch *launch, struct region *region)
{
    struct machine *machine = launch->machine;
    g_mutex_lock(&launch->lock);
    if (region->visited_in != launch->attempt) {
        if (machine->options.finds_races && region->size)
            watch_if_written(launch, region);
        if (region->size && !is_heap_address(region->address))
            undo_note_visit(&machine->undo, region);
        atomic_store_explicit(&region->visited_in, launch->attempt, memory_order_release);
    }
    g_mutex_unlock(&launch->lock);
}

static struct batch *batch_for_worker(struct running_launch *launch, guint worker)
{
    void **kept = &launch->loaded->batches->pdata[worker];
    if (*kept && !batch_fits(*kept, launch))
        g_clear_pointer(kept, batch_free);
    if (!*kept)
        *kept = batch_new(launch);
    if (!*kept) {
        g_autofree char *message = g_strdup_printf(
            "not enough memory for the registers and local arrays of %s", launch->request->program->name);
        stop_batches(launch, 0, ATTEMPT_FAILED, message);
    }
    return *kept;
}

/* Where no batch waits for its turn, a worker claims several neighbours, to walk straight through memory. */
static void work(struct running_launch *launch, guint worker, guint workers)
{
    enum { CLAIMS_A_WORKER = 8, LARGEST_CLAIM = 16 };
    bool takes_turns = order_matters(launch->request);
    uint64_t claim =
        takes_turns ? 1 : CLAMP(launch->batch_count / workers / CLAIMS_A_WORKER, 1, LARGEST_CLAIM);
    while (launch->next_batch < launch->batch_count && !is_stopped(launch, launch->next_batch)) {
        struct batch *batch = batch_for_worker(launch, worker);
        uint64_t first = batch ? atomic_fetch_add(&launch->next_batch, claim) : launch->batch_count;
        for (uint64_t index = first; index < MIN(first + claim, launch->batch_count); index++) {
            batch_begin(batch, launch, index);
            batch->worker = worker;
            if (batch_run(batch) == BATCH_STALLED)
                demand_order(batch);
            if (takes_turns)
                pass_turn(batch);
            if (takes_turns && index + 1 == launch->batch_count)
                wait_for_turn(batch, launch->batch_count);
        }
    }
}

/* Dealing atomics out has a cost, so the quicker they are to apply, the more workers share a shard. */
static unsigned shards_for(unsigned precision, guint workers)
{
    guint workers_a_shard = precision > DOUBLE_DOUBLE_BITS ? 1 : precision > 0 ? 2 : 8;
    return 1U << (g_bit_storage(CLAMP(workers / workers_a_shard, 1, MAX_SHARDS)) - 1);
}

/* As tasks, so that the launch never waits for a thread that is busy elsewhere, or has lost its core. */
static void run_in_parallel(struct running_launch *launch, guint workers)
{
    launch->relay.shard_count = shards_for(launch->machine->options.numbers.precision, workers);
    for (guint worker = 1; worker < workers; worker++) {
#pragma omp task
        work(launch, worker, workers);
    }
    work(launch, 0, workers);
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
    size_t most_resident = RESIDENT_THREADS / MAX(launch->width * launch->blocks_per_batch, BATCH_LANES);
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
            g_autofree char *place = location_text(launch->last_poll, launch->request->program->name);
            g_autofree char *message = g_strdup_printf(
                "%s: deadlock: threads wait here for a write that no running thread will make", place);
            stop_batches(launch, 0, ATTEMPT_FAILED, message);
        }
    }
}

static void run_batches(struct running_launch *launch)
{
    const struct machine_launch *request = launch->request;
    guint workers = (guint)MIN((uint64_t)omp_get_num_threads(), launch->batch_count);
    launch->is_parallel = !request->in_order && !request->program->has_polling && !request->program->has_heap;
    if (launch->is_parallel) {
        g_ptr_array_set_size(launch->loaded->batches, (gint)MAX(launch->loaded->batches->len, workers));
        run_in_parallel(launch, workers);
    } else {
        run_in_sequence(launch);
    }
    if (launch->machine->is_abandoned)
        stop_batches(launch, 0, ATTEMPT_FAILED, "the launch was abandoned");
}

/* Only the race check, and threads that turn out to wait for each other, ever demand order. */
static bool may_demand_order(const struct machine *machine, const struct machine_launch *request)
{
    return !request->in_order && (machine->options.finds_races || request->program->has_ordered);
}

static uint64_t blocks_to_run(const struct machine_launch *request)
{
    uint64_t all = (uint64_t)request->grid[0] * request->grid[1] * request->grid[2];
    /* Blocks that wait for each other all run, unless the caller has chosen them. */
    bool is_limited = request->block_limit && (request->blocks || !request->program->has_polling);
    return is_limited ? MIN(all, request->block_limit) : all;
}

static size_t block_size_of(const struct machine_launch *request)
{
    return (size_t)request->block[0] * request->block[1] * request->block[2];
}

/* One try at a launch. Every try has thread numbers of its own, which makes the stamps that an undone one
 * left in the shadows stale. */
static enum attempt_result attempt(struct machine *machine, struct loaded_program *loaded,
                                   const struct machine_launch *request, GError **error)
{
    const struct program *program = request->program;
    struct running_launch launch = {.machine = machine,
                                    .request = request,
                                    .loaded = loaded,
                                    .number = machine->launches,
                                    .attempt = ++machine->attempts,
                                    .is_undoable = may_demand_order(machine, request),
                                    .first_thread = machine->next_thread,
                                    .first_stopped = UINT64_MAX,
                                    .block_count = blocks_to_run(request),
                                    .block_size = block_size_of(request),
                                    .shared_bytes =
                                        program->shared_windows->len > 1
                                            ? (program->shared_bytes + request->shared_bytes + 16) / 16 * 16
                                            : 0};
    machine->next_thread += launch.block_count * launch.block_size;
    g_mutex_init(&launch.lock);
    cut_into_batches(&launch);
    g_autofree uint64_t *block_order = order_blocks(&launch);
    launch.block_order = block_order;
    if (machine->options.finds_races) {
        signals_begin_launch(&machine->signals, launch.first_thread, (unsigned)launch.block_size);
        resolve_pointers(&launch);
    }
    undo_begin(&machine->undo, launch.attempt);
    run_batches(&launch);
    if (launch.message)
        fail(error, "%s", launch.message);
    g_free(launch.message);
    g_mutex_clear(&launch.lock);
    return launch.result;
}

/* What a launch changes in its machine, besides global memory and the findings. */
struct checkpoint {
    size_t output_length;
    uint64_t float_operations, math_calls, longest_loop;
    struct heap heap;
};

static struct checkpoint take_checkpoint(struct machine *machine)
{
    findings_checkpoint(machine->findings);
    return (struct checkpoint){machine->output->len, machine->float_operations, machine->math_calls,
                               machine->longest_loop, machine->heap};
}

static void roll_back(struct machine *machine, struct loaded_program *loaded, struct checkpoint checkpoint)
{
    undo_restore(&machine->undo);
    if (loaded->program->has_heap)
        heap_empty(machine);
    machine->heap = checkpoint.heap;
    findings_roll_back(machine->findings);
    g_string_truncate(machine->output, checkpoint.output_length);
    machine->float_operations = checkpoint.float_operations;
    machine->math_calls = checkpoint.math_calls;
    machine->longest_loop = checkpoint.longest_loop;
    /* The stopped batches are in the middle of their work, and may hold atomics that were never applied. */
    g_ptr_array_set_size(loaded->batches, 0);
    for (int slot = 0; slot < RELAY_SLOTS; slot++)
        atomic_log_empty(&machine->relay_logs[slot]);
    for (guint i = 0; i < loaded->program->instructions->len; i++)
        loaded->noted[i] = false;
}

static bool set_parameters(struct machine *machine, const struct machine_launch *request, GError **error)
{
    const struct program *program = request->program;
    size_t block_size = block_size_of(request);
    if (block_size < 1 || block_size > MAX_LANES || blocks_to_run(request) < 1 ||
        request->shared_bytes > MAX_WINDOW_BYTES || program->parameter_bytes > MAX_PARAMETER_BYTES)
        return fail(error, "%s: no GPU can run a launch of this shape", program->name);
    machine->parameters->size = program->parameter_bytes;
    if (program->parameter_bytes)
        memcpy(machine->parameters->bytes, request->parameters, program->parameter_bytes);
    return true;
}

/* A launch without conflicts gives the same bits in any order, so it is first tried the quick way. One that
 * turns out to depend on the order is undone and run again with its threads in order. */
enum launch_result machine_launch(struct machine *machine, const struct machine_launch *request,
                                  GError **error)
{
    machine->stop = STOPPED_BY_US;
    struct loaded_program *loaded = load_program(machine, request->program, error);
    if (!loaded || !set_parameters(machine, request, error))
        return LAUNCH_FAILED;
    machine->launches++;
    machine->threads += blocks_to_run(request) * block_size_of(request);

    struct machine_launch ordered = *request;
    ordered.in_order = true;
    /* The heap can be put back only to empty, so a launch that could free older blocks is never undone. */
    bool could_lose_blocks = request->program->has_heap && machine->heap.live_blocks > 0;
    if (could_lose_blocks && may_demand_order(machine, request))
        request = &ordered;

    struct checkpoint checkpoint = take_checkpoint(machine);
    enum attempt_result result = attempt(machine, loaded, request, error);
    bool is_redone = result == ATTEMPT_NEEDS_ORDER;
    if (is_redone) {
        g_assert(may_demand_order(machine, request));
        roll_back(machine, loaded, checkpoint);
        result = attempt(machine, loaded, &ordered, error);
        g_assert(result != ATTEMPT_NEEDS_ORDER);
    }
    undo_commit(&machine->undo);
    if (result == ATTEMPT_FAILED)
        return LAUNCH_FAILED;
    return is_redone ? LAUNCH_REDONE_IN_ORDER : LAUNCH_DONE;
}
