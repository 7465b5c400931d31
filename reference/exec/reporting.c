/* What a batch tells the rest of its launch: findings, failures, and the need for order. */
#include "exec/batch.h"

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

void stop_batches(struct running_launch *launch, uint64_t first, enum attempt_result result,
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

static enum access_kind access_of(const struct instruction *instruction)
{
    if (instruction->code == OP_ATOMIC)
        return ACCESS_ATOMIC;
    return instruction->code == OP_STORE ? ACCESS_WRITE : ACCESS_READ;
}

struct site site_of_thread(const struct running_launch *launch, const struct instruction *instruction,
                           uint64_t thread)
{
    thread -= launch->first_thread;
    return (struct site){.location = instruction->location,
                         .opcode = instruction->opcode,
                         .access = access_of(instruction),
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
