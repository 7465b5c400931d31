/* Runs operations in batches, each timed by events and watched for a fault or a hang. A kernel's first
 * launch is a batch by itself, so that the usual failures are traced to their line. */
#include "gpu/run.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE_VARIABLE "FPCOMPARE_GPU_SECONDS"

enum {
    BATCH_ENTRIES = 128, /* few enough that queueing them never blocks */
    GRAPH_OPS = 64,      /* at least */
    MAX_PERIOD = 512,
    WORTH_A_GRAPH = 1024, /* repeated operations, which repay its making */
    FILL_START = 4096,    /* elements */
    PATIENCE_SECONDS = 60,
    SLOWDOWN_ALLOWED = 10,
};

static const struct plan_op *op_at(const struct gpu_run *run, size_t index)
{
    return &g_array_index(run->plan->ops, struct plan_op, index);
}

static bool queue_launch(struct gpu_run *run, const struct plan_op *op, GError **error)
{
    const struct plan_launch *launch = op->launch;
    const struct gpu_kernel *kernel = &run->kernels[launch->kernel];
    const unsigned *grid = launch->grid, *block = launch->block;
    const char *name = run->plan->kernels->pdata[launch->kernel];
    if (block[0] * block[1] * block[2] > (unsigned)kernel->max_threads)
        return fail(
            error,
            "%s:%d: %s uses so many registers that a block can have at most %d threads; use a smaller --tpb",
            run->plan->case_path, op->line, name, kernel->max_threads);
    size_t size = launch->parameters->len;
    g_autofree char *bytes = g_memdup2(launch->parameters->data, size);
    for (unsigned i = 0; i < launch->pointers->len; i++) {
        const struct plan_pointer *pointer = &g_array_index(launch->pointers, struct plan_pointer, i);
        memcpy(bytes + pointer->offset, &run->arrays[pointer->array], sizeof(cu_address));
    }
    void *extra[] = {(void *)CU_LAUNCH_BUFFER, bytes, (void *)CU_LAUNCH_BUFFER_SIZE, &size,
                     (void *)CU_LAUNCH_END};
    if (CALL(run->gpu, error, cuLaunchKernel, kernel->function, grid[0], grid[1], grid[2], block[0], block[1],
             block[2], launch->shared_bytes, run->gpu->stream, NULL, size ? extra : NULL))
        return true;
    g_prefix_error(error, "%s:%d: at this launch of %s, ", run->plan->case_path, op->line, name);
    return false;
}

static bool queue_fill(struct gpu_run *run, unsigned index, uint64_t bits, GError **error)
{
    struct gpu *gpu = run->gpu;
    const struct plan_array *array = plan_array(run->plan, index);
    cu_address to = run->arrays[index];
    unsigned low = (unsigned)bits, high = (unsigned)(bits >> 32);
    size_t size = element_size(array->type);
    if (size == 1)
        return CALL(gpu, error, cuMemsetD8Async, to, (unsigned char)bits, array->count, gpu->stream);
    if (size == sizeof low || low == high)
        return CALL(gpu, error, cuMemsetD32Async, to, low, plan_array_bytes(array) / sizeof low, gpu->stream);
    /* There is no 64-bit fill. Filling each half as a column is slow, so copies double a small start. */
    size_t filled = MIN(array->count, FILL_START);
    bool queued = CALL(gpu, error, cuMemsetD2D32Async, to, size, low, 1, filled, gpu->stream) &&
                  CALL(gpu, error, cuMemsetD2D32Async, to + sizeof low, size, high, 1, filled, gpu->stream);
    for (; queued && filled < array->count; filled *= 2)
        queued = CALL(gpu, error, cuMemcpyDtoDAsync, to + filled * size, to,
                      MIN(filled, array->count - filled) * size, gpu->stream);
    return queued;
}

static bool queue_op(struct gpu_run *run, const struct plan_op *op, GError **error)
{
    struct gpu *gpu = run->gpu;
    switch (op->kind) {
    case PLAN_LAUNCH: return queue_launch(run, op, error);
    case PLAN_FILL: return queue_fill(run, op->fill.array, op->fill.bits, error);
    case PLAN_COPY:
        return CALL(gpu, error, cuMemcpyDtoDAsync, run->arrays[op->copy.to], run->arrays[op->copy.from],
                    plan_array_bytes(plan_array(run->plan, op->copy.to)), gpu->stream);
    case PLAN_CONSTANT:
        return CALL(gpu, error, cuMemcpyDtoDAsync, run->variables[op->constant->variable],
                    run->constants +
                        GPOINTER_TO_UINT(g_hash_table_lookup(run->constant_offsets, op->constant)),
                    op->constant->bytes->len, gpu->stream);
    default: return true;
    }
}

static bool same_op(const struct plan_op *a, const struct plan_op *b)
{
    if (a->kind != b->kind)
        return false;
    switch (a->kind) {
    case PLAN_LAUNCH: return a->launch == b->launch;
    case PLAN_FILL: return a->fill.array == b->fill.array && a->fill.bits == b->fill.bits;
    case PLAN_COPY: return a->copy.to == b->copy.to && a->copy.from == b->copy.from;
    case PLAN_CONSTANT: return a->constant == b->constant;
    default: return true;
    }
}

/* How many operations from `later` on, before `end`, repeat those from `earlier` on. */
static size_t matching(const struct gpu_run *run, size_t earlier, size_t later, size_t end)
{
    size_t count = 0;
    while (later + count < end && same_op(op_at(run, earlier + count), op_at(run, later + count)))
        count++;
    return count;
}

static bool is_first_launch(const struct gpu_run *run, const struct plan_op *op)
{
    return op->kind == PLAN_LAUNCH && !run->kernels[op->launch->kernel].has_run;
}

static bool capture(struct gpu_run *run, size_t begin, size_t length, GError **error)
{
    struct gpu *gpu = run->gpu;
    struct replay *replay = &run->replay;
    cu_handle graph = NULL;
    if ((replay->graph && !CALL(gpu, error, cuGraphExecDestroy, g_steal_pointer(&replay->graph))) ||
        !CALL(gpu, error, cuStreamBeginCapture, gpu->stream, CU_CAPTURE_THREAD_LOCAL))
        return false;
    bool queued = true;
    for (size_t i = begin; queued && i < begin + length; i++)
        queued = queue_op(run, op_at(run, i), error);
    replay->begin = begin;
    replay->length = length;
    return CALL(gpu, queued ? error : NULL, cuStreamEndCapture, gpu->stream, &graph) && queued &&
           CALL(gpu, error, cuGraphInstantiateWithFlags, &replay->graph, graph, 0) &&
           CALL(gpu, error, cuGraphDestroy, graph);
}

/* Makes a graph of a time loop that goes on from `at`, if there is a long one. */
static bool find_loop(struct gpu_run *run, size_t at, GError **error)
{
    size_t total = run->plan->ops->len;
    if (at < run->replay.next_search)
        return true;
    run->replay.next_search = at + 1;
    for (size_t period = 1; period <= MAX_PERIOD; period++) {
        size_t repeated = matching(run, at, at + period, total);
        if (repeated >= MAX(WORTH_A_GRAPH, 4 * period)) {
            run->replay.next_search = at + period + repeated;
            return capture(run, at, (GRAPH_OPS + period - 1) / period * period, error);
        }
    }
    return true;
}

static size_t replayable(const struct gpu_run *run, size_t at, size_t end)
{
    const struct replay *replay = &run->replay;
    bool fits =
        replay->graph && matching(run, replay->begin, at, MIN(end, at + replay->length)) == replay->length;
    for (size_t i = at; fits && i < at + replay->length; i++)
        fits = !is_first_launch(run, op_at(run, i));
    return fits ? replay->length : 0;
}

/* Queues operations from *at on, and moves *at past them. */
static bool queue_batch(struct gpu_run *run, size_t *at, size_t end, GError **error)
{
    if (is_first_launch(run, op_at(run, *at)))
        return queue_op(run, op_at(run, (*at)++), error);
    for (int entry = 0; entry < BATCH_ENTRIES && *at < end && !is_first_launch(run, op_at(run, *at));
         entry++) {
        size_t replayed = replayable(run, *at, end);
        if (replayed ? !CALL(run->gpu, error, cuGraphLaunch, run->replay.graph, run->gpu->stream)
                     : !queue_op(run, op_at(run, *at), error))
            return false;
        *at += MAX(replayed, 1);
    }
    return true;
}

static double patience(const struct gpu_run *run, size_t begin, size_t end)
{
    const char *setting = g_getenv(PATIENCE_VARIABLE);
    double seconds = setting ? g_ascii_strtod(setting, NULL) : 0;
    seconds = seconds > 0 ? seconds : PATIENCE_SECONDS;
    for (size_t i = begin; i < end; i++)
        if (op_at(run, i)->kind == PLAN_LAUNCH)
            seconds += SLOWDOWN_ALLOWED * run->kernels[op_at(run, i)->launch->kernel].seconds;
    return seconds;
}

/* "case.lua:7: scale", or with "or a later launch" where the batch holds more. */
static char *name_culprit(const struct gpu_run *run, size_t begin, size_t end)
{
    const struct plan_op *first = op_at(run, begin);
    while (first->kind != PLAN_LAUNCH && first < op_at(run, end - 1))
        first++;
    return g_strdup_printf("%s:%d: %s%s", run->plan->case_path, first->line,
                           first->kind == PLAN_LAUNCH
                               ? (const char *)run->plan->kernels->pdata[first->launch->kernel]
                               : "this operation",
                           end - begin > 1 ? ", or a later launch," : "");
}

static bool report_fault(struct gpu_run *run, size_t begin, size_t end, cu_result result, GError **error)
{
    run->gpu->broken = true;
    g_autofree char *culprit = name_culprit(run, begin, end);
    if (result == CU_LAUNCH_TIMEOUT)
        return fail(error, "%s took longer than a GPU that drives a display allows; use a smaller size",
                    culprit);
    return fail(error, "%s faulted on the GPU: %s; --device emulated shows the line", culprit,
                gpu_result_text(run->gpu, result));
}

/* The driver's own waits cannot time out, so this polls, ever less often. */
static bool wait_for_batch(struct gpu_run *run, size_t begin, size_t end, GError **error)
{
    struct gpu *gpu = run->gpu;
    double limit = patience(run, begin, end), waited = 0;
    gint64 start = g_get_monotonic_time();
    cu_result result;
    while ((result = gpu->cuEventQuery(gpu->finished)) == CU_NOT_READY && waited < limit) {
        waited = 1e-6 * (double)(g_get_monotonic_time() - start);
        if (waited > 1e-3)
            g_usleep((gulong)MIN(1e4, waited * 1e4));
    }
    if (result != CU_NOT_READY)
        return result == 0 || report_fault(run, begin, end, result, error);
    gpu->broken = true;
    g_autofree char *culprit = name_culprit(run, begin, end);
    return fail(error,
                "%s has not ended on the GPU after %.0f s; if it is only slow, set " PATIENCE_VARIABLE
                " to more, and if not, --device emulated shows where it is stuck",
                culprit, limit);
}

static bool start_batch(struct gpu_run *run, size_t *at, size_t end, GError **error)
{
    struct gpu *gpu = run->gpu;
    size_t begin = *at;
    if (!find_loop(run, begin, error) || !CALL(gpu, error, cuEventRecord, gpu->started, gpu->stream))
        return false;
    if (queue_batch(run, at, end, error) && CALL(gpu, error, cuEventRecord, gpu->finished, gpu->stream))
        return true;
    /* After a fault every call fails, so the one that did may not be the cause. */
    cu_result result = gpu->cuStreamQuery(gpu->stream);
    if (result == 0 || result == CU_NOT_READY)
        return false;
    g_clear_error(error);
    return report_fault(run, begin, MAX(*at, begin + 1), result, error);
}

static bool run_batch(struct gpu_run *run, size_t *at, size_t end, GError **error)
{
    struct gpu *gpu = run->gpu;
    size_t begin = *at;
    float milliseconds;
    if (!start_batch(run, at, end, error) || !wait_for_batch(run, begin, *at, error) ||
        !CALL(gpu, error, cuEventElapsedTime, &milliseconds, gpu->started, gpu->finished))
        return false;
    run->seconds += 1e-3 * milliseconds;
    if (is_first_launch(run, op_at(run, begin))) {
        struct gpu_kernel *kernel = &run->kernels[op_at(run, begin)->launch->kernel];
        kernel->has_run = true;
        kernel->seconds = 1e-3 * milliseconds;
    }
    return true;
}

static void point_stdout_at(int descriptor)
{
    fflush(stdout);
    dup2(descriptor, STDOUT_FILENO);
}

bool gpu_run_ops(struct gpu_run *run, size_t begin, size_t end, GError **error)
{
    /* The driver writes a kernel's printf to standard output, which is for results. */
    int results = ptx_find_function(run->build->module, "vprintf") ? dup(STDOUT_FILENO) : -1;
    if (results >= 0)
        point_stdout_at(STDERR_FILENO);
    bool works = gpu_enter(run->gpu, error);
    for (size_t at = begin; works && at < end;)
        works = run_batch(run, &at, end, error);
    works = works && CALL(run->gpu, error, cuStreamSynchronize, run->gpu->stream);
    if (results >= 0) {
        point_stdout_at(results);
        close(results);
    }
    return works;
}
