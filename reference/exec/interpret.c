/* The executor's main loop. */
#include "exec/batch.h"
#include "number/absorption.h"

void note_precision_to_keep_terms(struct batch *batch, unsigned precision)
{
    batch->work.precision_to_keep_terms = MAX(batch->work.precision_to_keep_terms, precision);
}

void apply_float(struct batch *batch, const struct instruction *instruction, float_kernel *kernel,
                 const struct float_op *op, struct lanes lanes, struct column result,
                 const struct column *operands)
{
    const struct running_launch *launch = batch->launch;
    const struct machine_options *options = batch->options;
    /* The run that checks for defects also looks out for the reference's sake. */
    bool is_checked = options->finds_unwritten;
    if (is_checked)
        note_precision_to_keep_terms(batch, precision_to_keep_terms(op, lanes, operands));
    unsigned events = kernel(&options->numbers, op, lanes, result, operands);
    if (events & FLOAT_LOST_TAIL)
        note_once(batch, FINDING_LOST_PRECISION, instruction);
    if (events & FLOAT_OUT_OF_RANGE)
        flag_set(&launch->machine->left_range);
    if ((op->approximate || op->full_range) && !batch->tail_words)
        note_once(batch, FINDING_APPROXIMATE, instruction);
    if (is_checked)
        note_precision_to_keep_terms(batch, precision_to_keep_series(op, lanes, result, operands));
    if (is_observed(batch, instruction))
        options->observer(options->observer_context,
                          &(struct observation){&batch->program->description.code[instruction - batch->code],
                                                lanes, result, operands, batch->tail_words, launch->number,
                                                batch->first_thread - launch->first_thread});
}

static void compute_floats(struct batch *batch, const struct instruction *instruction)
{
    struct column operands[MAX_FLOAT_OPERANDS];
    for (unsigned i = 0; i < MAX_FLOAT_OPERANDS; i++)
        operands[i] = read_column(batch, instruction->operands[i]);
    /* An observer must see the operands beside the result. */
    slot_index slot = is_observed(batch, instruction) ? SLOT_SCRATCH : instruction->result;
    bool has_tail = batch->tail_words && is_float(instruction->result_type);
    struct column result =
        has_tail ? tailed_column(batch, slot) : (struct column){bits_of(batch, slot), NULL};
    float_kernel *kernel = batch->launch->loaded->float_kernels[batch->pc];
    apply_float(batch, instruction, kernel, &instruction->real, batch->active, result, operands);
    *(instruction->real.code == FLOAT_MATH ? &batch->work.math_calls : &batch->work.float_operations) +=
        batch->active_count;
    if (!has_tail)
        drop_tail(batch, slot);
    if (slot != instruction->result)
        copy_slot(batch, instruction->result, slot);
}

static void execute_float(struct batch *batch, const struct instruction *instruction)
{
    if (batch->options->finds_unwritten && is_cast_to_integer(instruction))
        execute_checked_cast(batch, instruction, compute_floats);
    else
        compute_floats(batch, instruction);
}

static void execute_access(struct batch *batch, const struct instruction *instruction)
{
    const struct access *access = &instruction->access;
    bool is_seen_by_others =
        access->space == SPACE_GLOBAL || access->space == SPACE_SHARED || access->space == SPACE_GENERIC;
    bool needs_turn = access->ordered || (batch->launch->request->in_order && is_seen_by_others);
    if (needs_turn && !claim_turn(batch))
        return;
    if (batch->registers.taints.tainted_slots)
        report_use(batch, instruction, instruction->operands[0]);
    bool is_parked = instruction->code == OP_ATOMIC ? !execute_atomic(batch, instruction)
                                                    : !execute_transfer(batch, instruction);
    if (is_parked)
        return;
    if (instruction->code != OP_LOAD)
        note_work(batch, instruction);
    batch->pc++;
    if (access->ordered && instruction->result != NO_SLOT)
        count_poll(batch, instruction);
}

/* Returns false if the instruction must run spread, and then makes its operands ready for that. */
static bool execute_packed(struct batch *batch, const struct instruction *instruction)
{
    bool has_run = can_run_packed(batch, instruction);
    if (has_run) {
        enter_packed(batch, instruction);
        if (instruction->code == OP_INTEGER)
            execute_integer(batch, instruction);
        else if (instruction->code == OP_FLOAT)
            compute_floats(batch, instruction);
        else
            has_run = access_packed(batch, instruction);
        leave_packed(batch, instruction, has_run);
    }
    if (!has_run)
        spread_operands(batch, instruction);
    else if (instruction->result == NO_SLOT)
        note_work(batch, instruction);
    return has_run;
}

/* Runs the active lanes until they are suspended, or reach others that are ready. */
static void run_active_lanes(struct batch *batch)
{
    while (batch->active_count && batch->pc < batch->scheduler.rejoin_pc) {
        const struct instruction *instruction = &batch->code[batch->pc];
        if (batch->packing.is_on && instruction->code != OP_BRANCH && execute_packed(batch, instruction)) {
            batch->pc++;
            continue;
        }
        if (batch->registers.taints.tainted_slots &&
            (instruction->code == OP_INTEGER || instruction->code == OP_FLOAT))
            pass_on_taints(batch, instruction);
        switch (instruction->code) {
        case OP_INTEGER: execute_integer(batch, instruction); break;
        case OP_FLOAT: execute_float(batch, instruction); break;
        case OP_COLLECTIVE: execute_collective(batch, instruction); break;
        case OP_FENCE:
        case OP_COMMIT_COPIES:
        case OP_AWAIT_COPIES: execute_ordering(batch, instruction); break;
        case OP_UNDEFINED: execute_undefined(batch, instruction); break;
        case OP_OPEN_LOCAL: execute_open_local(batch, instruction); break;
        case OP_LOAD:
        case OP_STORE:
        case OP_ATOMIC: execute_access(batch, instruction); continue;
        case OP_BRANCH: execute_branch(batch, instruction); continue;
        case OP_RETURN: execute_return(batch, instruction); continue;
        case OP_BARRIER: execute_barrier(batch); continue;
        case OP_WARP_SYNC: execute_warp_sync(batch, instruction); continue;
        case OP_EXIT: suspend(batch, LANE_EXITED, batch->pc); continue;
        case OP_PRINTF:
            if (!claim_turn(batch))
                continue;
            execute_printf(batch, instruction);
            break;
        case OP_MALLOC:
        case OP_FREE:
            if (!claim_turn(batch))
                continue;
            execute_heap(batch, instruction);
            break;
        case OP_CALL:
        case OP_TRAP:
            execute_trap(batch, instruction);
            suspend(batch, LANE_EXITED, batch->pc);
            continue;
        }
        batch->pc++;
    }
    if (batch->active_count)
        suspend(batch, LANE_READY, batch->pc);
}

enum batch_outcome batch_run(struct batch *batch)
{
    enum batch_outcome outcome = BATCH_DONE;
    do
        run_active_lanes(batch);
    while (schedule(batch, &outcome));
    if (!batch->launch->is_parallel)
        flush_atomics(batch, UINT32_MAX);
    batch->work.longest_loop = MAX(batch->work.longest_loop, batch->watchdog.most_loops);
    return outcome;
}

void hand_in_work(struct batch *batch, struct machine *machine)
{
    struct work_counts work = batch->work;
    machine->float_operations += work.float_operations;
    machine->math_calls += work.math_calls;
    machine->longest_loop = MAX(machine->longest_loop, work.longest_loop);
    machine->precision_to_keep_terms = MAX(machine->precision_to_keep_terms, work.precision_to_keep_terms);
    batch->work = (struct work_counts){0};
}
