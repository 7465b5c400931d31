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
static void stop_batches(struct running_launch *launch, uint64_t first, enum launch_result result,
                         const char *message)
{
    g_mutex_lock(&launch->stop_lock);
    if (first < launch->first_stopped) {
        launch->first_stopped = first;
        launch->result = result;
        g_free(launch->message);
        launch->message = g_strdup(message);
    }
    g_mutex_unlock(&launch->stop_lock);
}

void demand_order(const struct batch *batch)
{
    if (!is_stopped(batch->launch, batch->index))
        stop_batches(batch->launch, 0, LAUNCH_NEEDS_ORDER, NULL);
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
                         .marking = instruction->access.marking,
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
    stop_batches(batch->launch, batch->launch->is_parallel ? batch->index : 0, LAUNCH_FAILED, message);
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

static uint64_t *shuffle_blocks(const struct running_launch *launch)
{
    uint64_t *order = g_new0(uint64_t, launch->block_count);
    uint64_t seed = scramble(scramble(launch->machine->options.seed) + launch->number);
    for (uint64_t i = 0; i < launch->block_count; i++) {
        uint64_t other = scramble(seed + i) % (i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    return order;
}

static unsigned smaller_store(unsigned a, unsigned b)
{
    return a && b ? MIN(a, b) : a | b;
}

/* Memory that a launch only reads, or only updates atomically, has no races. The rest is watched. */
static void watch_written_regions(const struct running_launch *launch)
{
    const struct machine *machine = launch->machine;
    const struct machine_launch *request = launch->request;
    const struct write_set *writes = &request->program->writes;
    size_t words = MIN(request->program->parameter_bytes / 8, TRACED_PARAMETER_WORDS);
    for (guint zone = ZONE_FIRST_VARIABLE; zone < machine->regions->len; zone++) {
        struct region *region = machine->regions->pdata[zone];
        unsigned granule = request->in_order || region->array < 0 ? writes->anywhere : writes->untraced;
        bool is_plainly_used =
            request->in_order || request->program->has_ordered || writes->untraced || region->array < 0;
        for (size_t word = 0; word < words; word++) {
            uint64_t pointer = 0;
            memcpy(&pointer, (const uint8_t *)request->parameters + 8 * word, 8);
            if (pointer >> REGION_SHIFT != zone)
                continue;
            granule = smaller_store(granule, writes->through_parameter[word]);
            is_plainly_used |= writes->plainly_used >> word & 1;
        }
        region->shadow.is_watched = false;
        region->shadow.has_only_atomics = granule && !is_plainly_used;
        if (granule && is_plainly_used && region->space == SPACE_GLOBAL)
            shadow_watch(&region->shadow, region->size, granule, launch->first_thread, request->in_order);
    }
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
        stop_batches(launch, 0, LAUNCH_FAILED, message);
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
            stop_batches(launch, 0, LAUNCH_FAILED, message);
        }
    }
}

enum launch_result machine_launch(struct machine *machine, const struct machine_launch *request,
                                  GError **error)
{
    const struct program *program = request->program;
    struct running_launch launch = {
        .machine = machine,
        .request = request,
        .loaded = load_program(machine, program, error),
        .number = ++machine->launches,
        .first_thread = machine->next_thread,
        .first_stopped = UINT64_MAX,
        .block_count = (uint64_t)request->grid[0] * request->grid[1] * request->grid[2],
        .block_size = (size_t)request->block[0] * request->block[1] * request->block[2],
        .shared_bytes = program->shared_windows->len > 1
                            ? (program->shared_bytes + request->shared_bytes + 16) / 16 * 16
                            : 0};
    if (!launch.loaded)
        return LAUNCH_FAILED;
    struct region *parameters = machine->regions->pdata[ZONE_PARAMETERS];
    if (launch.block_size < 1 || launch.block_size > MAX_LANES || launch.block_count < 1 ||
        request->shared_bytes > MAX_WINDOW_BYTES || program->parameter_bytes > MAX_PARAMETER_BYTES) {
        fail(error, "%s: no GPU can run a launch of this shape", program->name);
        return LAUNCH_FAILED;
    }
    if (request->block_limit && !program->has_polling)
        launch.block_count = MIN(launch.block_count, request->block_limit);
    parameters->size = program->parameter_bytes;
    if (parameters->size)
        memcpy(parameters->bytes, request->parameters, parameters->size);
    machine->next_thread += launch.block_count * launch.block_size;

    g_mutex_init(&launch.stop_lock);
    cut_into_batches(&launch);
    g_autofree uint64_t *block_order =
        machine->options.seed && order_matters(request) ? shuffle_blocks(&launch) : NULL;
    launch.block_order = block_order;
    if (machine->options.finds_races) {
        signals_begin_launch(&machine->signals, launch.first_thread, (unsigned)launch.block_size);
        watch_written_regions(&launch);
    }

    guint workers = (guint)MIN((uint64_t)omp_get_num_threads(), launch.batch_count);
    launch.is_parallel = !request->in_order && !program->has_polling && !program->has_heap;
    if (launch.is_parallel) {
        g_ptr_array_set_size(launch.loaded->batches, (gint)MAX(launch.loaded->batches->len, workers));
        run_in_parallel(&launch, workers);
    } else {
        run_in_sequence(&launch);
    }
    if (machine->is_abandoned)
        stop_batches(&launch, 0, LAUNCH_FAILED, "the launch was abandoned");
    if (launch.message)
        fail(error, "%s", launch.message);
    g_free(launch.message);
    g_mutex_clear(&launch.stop_lock);
    return launch.result;
}
