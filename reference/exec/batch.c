/* Setting a batch up: its registers, memories and thread numbers. */
#include "exec/batch.h"

static size_t lanes_for(const struct running_launch *launch)
{
    return launch->width * launch->blocks_per_batch;
}

/* The gap keeps columns out of each other's cache sets. */
static size_t stride_for(const struct running_launch *launch)
{
    return (lanes_for(launch) + 7) / 8 * 8 + 8;
}

static uint64_t *new_words(size_t count)
{
    enum { CACHE_LINE = 64 };
    return aligned_alloc(CACHE_LINE, (count * sizeof(uint64_t) / CACHE_LINE + 1) * CACHE_LINE);
}

/* A tail is written before it is read, so the slots that never hold one take no memory. */
bool register_columns_allocate(const struct batch *batch, struct register_columns *columns)
{
    size_t slots = batch->program->slot_count, words = slots * batch->registers.stride;
    *columns =
        (struct register_columns){new_words(words), new_words(words * batch->tail_words), g_malloc0(slots)};
    if (columns->bits && columns->tails) {
        memset(columns->bits, 0, words * sizeof *columns->bits);
        return true;
    }
    register_columns_clear(columns);
    return false;
}

void register_columns_clear(struct register_columns *columns)
{
    free(columns->bits);
    free(columns->tails);
    g_free(columns->flags);
    *columns = (struct register_columns){0};
}

struct batch *batch_new(struct running_launch *launch)
{
    const struct machine_options *options = &launch->machine->options;
    const struct program *program = launch->request->kernel->program;
    struct batch *batch = g_new0(struct batch, 1);
    batch->options = options;
    batch->program = program;
    batch->code = &g_array_index(program->instructions, struct instruction, 0);
    batch->registers.stride = stride_for(launch);
    batch->tail_words = options->numbers.tail_words;
    if (options->finds_unwritten)
        batch->registers.taints.columns = g_new(struct taint, program->slot_count * batch->registers.stride);
    batch->memory.shared = (struct region){.space = SPACE_SHARED, .array = -1, .shadow.is_shared = true};
    batch->memory.local = (struct region){.space = SPACE_LOCAL, .array = -1};
    if (register_columns_allocate(batch, &batch->registers.columns) &&
        region_allocate(&batch->memory.shared, launch->blocks_per_batch * launch->shared_bytes,
                        batch->tail_words, options->finds_unwritten) &&
        region_allocate(&batch->memory.local,
                        program->call_depth * batch->registers.stride * program->frame_bytes,
                        batch->tail_words, options->finds_unwritten))
        return batch;

    batch_free(batch);
    return NULL;
}

void batch_free(void *data)
{
    struct batch *batch = data;
    if (!batch)
        return;
    register_columns_clear(&batch->registers.columns);
    packing_clear(&batch->packing);
    g_free(batch->registers.taints.columns);
    order_clear(&batch->races.order);
    g_clear_pointer(&batch->divergence.verdicts, g_hash_table_unref);
    region_clear(&batch->memory.shared);
    region_clear(&batch->memory.local);
    atomic_log_clear(&batch->log);
    g_free(batch);
}

bool batch_fits(const struct batch *batch, const struct running_launch *launch)
{
    return batch->registers.stride >= stride_for(launch) &&
           batch->memory.shared.size >= launch->blocks_per_batch * launch->shared_bytes;
}

VECTORISED static void fill(uint64_t *lanes, size_t count, uint64_t value)
{
    for (size_t i = 0; i < count; i++)
        lanes[i] = value;
}

static uint64_t coordinate(uint64_t index, const unsigned extent[3], unsigned axis)
{
    for (unsigned below = 0; below < axis; below++)
        index /= extent[below];
    return index % extent[axis];
}

static uint64_t thread_special(const struct machine_launch *request, enum special_register which,
                               uint64_t thread)
{
    uint64_t bit = UINT64_C(1) << thread % WARP_SIZE;
    switch (which) {
    case SPECIAL_LANE: return thread % WARP_SIZE;
    case SPECIAL_WARP: return thread / WARP_SIZE;
    case SPECIAL_LANE_BIT: return bit;
    case SPECIAL_LANES_BELOW: return bit - 1;
    case SPECIAL_LANES_UP_TO: return 2 * bit - 1;
    case SPECIAL_LANES_ABOVE: return ~(2 * bit - 1) & UINT32_MAX;
    case SPECIAL_LANES_FROM: return ~(bit - 1) & UINT32_MAX;
    default: return coordinate(thread, request->block, which - SPECIAL_THREAD_X);
    }
}

/* The value of a preset that is the same in every thread of the launch. */
static bool find_uniform(const struct machine_launch *request, const struct preset *preset, uint64_t *value)
{
    *value = 0;
    if (preset->kind == PRESET_LITERAL)
        *value = preset->value;
    else if (preset->kind == PRESET_PARAMETER)
        memcpy(value, (const uint8_t *)request->parameters + preset->value, preset->size);
    else if (preset->kind == PRESET_WORKSPACE)
        return true;
    else if (preset->value == SPECIAL_DYNAMIC_SHARED)
        *value = request->shared_bytes;
    else if (preset->value >= SPECIAL_THREADS_X && preset->value <= SPECIAL_THREADS_Z)
        *value = request->block[preset->value - SPECIAL_THREADS_X];
    else if (preset->value >= SPECIAL_BLOCKS_X && preset->value <= SPECIAL_BLOCKS_Z)
        *value = request->grid[preset->value - SPECIAL_BLOCKS_X];
    else
        return false;
    return true;
}

static void fill_presets(struct batch *batch, bool new_launch, bool new_threads)
{
    const struct running_launch *launch = batch->launch;
    for (slot_index slot = WORKSPACE_SLOTS; slot < batch->program->presets->len; slot++) {
        const struct preset *preset = &g_array_index(batch->program->presets, struct preset, slot);
        uint64_t *lanes = bits_of(batch, slot), value = 0;
        if (preset->kind == PRESET_SPECIAL && preset->value >= SPECIAL_BLOCK_X &&
            preset->value <= SPECIAL_BLOCK_Z) {
            for (size_t block = 0; block * batch->width < batch->lane_count; block++)
                fill(lanes + block * batch->width, batch->width,
                     coordinate(block_at(launch, batch->first_block + block), launch->request->grid,
                                (unsigned)preset->value - SPECIAL_BLOCK_X));
        } else if (!new_launch && (!new_threads || preset->kind != PRESET_SPECIAL)) {
            continue;
        } else if (find_uniform(launch->request, preset, &value)) {
            if (lanes[0] != value)
                fill(lanes, batch->registers.stride, value);
        } else if (new_threads) {
            for (size_t lane = 0; lane < batch->registers.stride; lane++)
                lanes[lane] = thread_special(launch->request, (enum special_register)preset->value,
                                             batch->registers.first_in_block + lane % batch->width);
        }
    }
}

void batch_begin(struct batch *batch, struct running_launch *launch, uint64_t index)
{
    size_t first_in_block = index % launch->batches_per_block * launch->width;
    size_t width = MIN(launch->width, launch->block_size - first_in_block);
    bool new_launch = batch->registers.filled_for != launch->number;
    bool new_threads = first_in_block != batch->registers.first_in_block || width != batch->width ||
                       memcmp(batch->registers.block_shape, launch->request->block,
                              sizeof batch->registers.block_shape) != 0;
    memcpy(batch->registers.block_shape, launch->request->block, sizeof batch->registers.block_shape);
    batch->launch = launch;
    batch->registers.filled_for = launch->number;
    batch->index = index;
    batch->first_block = index / launch->batches_per_block * launch->blocks_per_batch;
    batch->registers.first_in_block = first_in_block;
    batch->width = width;
    size_t blocks = MIN(launch->blocks_per_batch, launch->block_count - batch->first_block);
    batch->lane_count = blocks * width;
    batch->first_thread = launch->first_thread + batch->first_block * launch->block_size + first_in_block;
    fill_presets(batch, new_launch, new_threads);
    if (batch->program->frame_bytes)
        fill(bits_of(batch, SLOT_FRAME), batch->lane_count, 0);
    memset(batch->registers.columns.flags, 0, batch->program->slot_count);
    batch->registers.taints.tainted_slots = 0;
    batch->memory.shared_is_written = batch->memory.passed_barrier = false;

    if (launch->shared_bytes)
        region_forget(&batch->memory.shared, 0, blocks * launch->shared_bytes);
    if (batch->options->finds_races) {
        batch->races.has_trusted = false;
        order_begin(&batch->races.order, &launch->machine->signals, batch->first_thread, batch->lane_count,
                    width);
        if (launch->shared_bytes && batch->program->writes.shared)
            shadow_watch(&batch->memory.shared.shadow, batch->memory.shared.size,
                         batch->program->writes.shared, batch->first_thread, launch->request->in_order);
    }
    divergence_begin(batch);
    schedule_begin(batch);
    watchdog_begin(batch);
    turns_begin(batch);
}
