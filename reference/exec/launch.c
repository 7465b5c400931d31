/* One launch, from its request to its outcome. It takes one attempt, or more if the first shows that order
 * matters or that the race check must take more care. */
#include "decode/address.h"
#include "exec/batch.h"
#include "exec/dispatch.h"
#include "exec/grid.h"

void loaded_program_free(void *data)
{
    struct loaded_program *loaded = data;
    g_free(loaded->float_kernels);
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
    guint count = program->instructions->len;
    *loaded = (struct loaded_program){.program = program,
                                      .float_kernels = g_new0(float_kernel *, count),
                                      .is_observed = g_new0(bool, count),
                                      .noted = g_new0(atomic_bool, count),
                                      .batches = g_ptr_array_new_with_free_func(batch_free)};
    const struct machine_options *options = &machine->options;
    const struct number_system *numbers = &options->numbers;
    for (guint at = 0; at < count; at++) {
        const struct instruction *instruction = &g_array_index(program->instructions, struct instruction, at);
        if (!computes_floats(instruction))
            continue;
        loaded->float_kernels[at] = numbers->select(numbers, &instruction->real);
        if (!loaded->float_kernels[at]) {
            g_autofree char *place = location_text(instruction->location, program->name);
            fail(error, "%s: the reference does not support %s", place, instruction->opcode);
            loaded_program_free(loaded);
            return NULL;
        }
        loaded->is_observed[at] = options->observer && (!options->is_observed ||
                                                        options->is_observed(options->observer_context,
                                                                             &program->description.code[at]));
    }
    g_hash_table_insert(machine->programs, (void *)program, loaded);
    return loaded;
}

/* Only the race check, and threads that turn out to wait for each other, ever demand order. */
static bool may_demand_order(const struct machine *machine, const struct machine_launch *request)
{
    return !request->in_order && (machine->options.finds_races || request->kernel->program->has_ordered);
}

static uint64_t blocks_to_run(const struct machine_launch *request)
{
    uint64_t all = (uint64_t)request->grid[0] * request->grid[1] * request->grid[2];
    /* Blocks that wait for each other all run, unless the caller has chosen them. */
    bool is_limited = request->block_limit && (request->blocks || !request->kernel->program->has_polling);
    return is_limited ? MIN(all, request->block_limit) : all;
}

static size_t block_size_of(const struct machine_launch *request)
{
    return (size_t)request->block[0] * request->block[1] * request->block[2];
}

/* Of one block. Window 0 is no variable. A kernel with any other gets at least one piece, even if that is a
 * dynamic array of no bytes, since 0 says that it has no shared memory. */
static size_t shared_bytes_of(const struct machine_launch *request)
{
    const struct program *program = request->kernel->program;
    size_t whole_pieces = (program->shared_bytes + request->shared_bytes) / WIDEST_ACCESS;
    return program->shared_windows->len > 1 ? (whole_pieces + 1) * WIDEST_ACCESS : 0;
}

/* One try at a launch. Every try has thread numbers of its own, which makes the stamps that an undone one
 * left in the shadows stale. */
static enum attempt_result attempt(struct machine *machine, struct loaded_program *loaded,
                                   const struct machine_launch *request, GError **error)
{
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
                                    .shared_bytes = shared_bytes_of(request)};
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
    const struct program *program = request->kernel->program;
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
    struct loaded_program *loaded = load_program(machine, request->kernel->program, error);
    if (!loaded || !set_parameters(machine, request, error))
        return LAUNCH_FAILED;
    machine->launches++;
    machine->threads += blocks_to_run(request) * block_size_of(request);

    struct machine_launch ordered = *request;
    ordered.in_order = true;
    /* The heap can be put back only to empty, so a launch that could free older blocks is never undone. */
    bool could_lose_blocks = request->kernel->program->has_heap && machine->heap.live_blocks > 0;
    if (could_lose_blocks && may_demand_order(machine, request))
        request = &ordered;

    struct checkpoint checkpoint = take_checkpoint(machine);
    enum attempt_result result = attempt(machine, loaded, request, error);
    if (result == ATTEMPT_NEEDS_FULL_CHECK) {
        roll_back(machine, loaded, checkpoint);
        loaded->misses_barriers = true;
        result = attempt(machine, loaded, request, error);
    }
    bool is_redone = result == ATTEMPT_NEEDS_ORDER;
    if (is_redone) {
        g_assert(may_demand_order(machine, request));
        roll_back(machine, loaded, checkpoint);
        result = attempt(machine, loaded, &ordered, error);
    }
    g_assert(result == ATTEMPT_DONE || result == ATTEMPT_FAILED);
    undo_commit(&machine->undo);
    if (result == ATTEMPT_FAILED)
        return LAUNCH_FAILED;
    return is_redone ? LAUNCH_REDONE_IN_ORDER : LAUNCH_DONE;
}
