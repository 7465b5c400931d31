/* Runs commands in batches, each timed by events and watched for a fault or a hang. A kernel's first launch
 * is a batch by itself, so that the usual failures are traced to their line. */
#include "device/gpu_queue.h"

#include <stdio.h>
#include <unistd.h>

#define PATIENCE_VARIABLE "FPCOMPARE_GPU_SECONDS"

enum {
    BATCH_ENTRIES = 128, /* few enough that submitting them never blocks */
    GRAPH_COMMANDS = 32, /* at least */
    MAX_PERIOD = 512,
    WORTH_A_GRAPH = 192, /* repeated commands, which repay its making */
    FILL_START = 4096,   /* words */
    PATIENCE_SECONDS = 60,
    SLOWDOWN_ALLOWED = 10,
};

static void command_clear(void *command)
{
    g_bytes_unref(((struct gpu_command *)command)->event.bytes);
}

static GArray *commands_new(void)
{
    GArray *commands = g_array_new(FALSE, FALSE, sizeof(struct gpu_command));
    g_array_set_clear_func(commands, command_clear);
    return commands;
}

struct gpu_queue gpu_queue_new(struct gpu *gpu)
{
    return (struct gpu_queue){.gpu = gpu, .commands = commands_new(), .captured = commands_new()};
}

void gpu_queue_clear(struct gpu_queue *queue)
{
    struct gpu *gpu = queue->gpu;
    gpu->broken = gpu->broken || (queue->graph && !CALL(gpu, NULL, cuGraphExecDestroy, queue->graph));
    g_array_unref(queue->commands);
    g_array_unref(queue->captured);
}

static const struct gpu_command *command_at(const struct gpu_queue *queue, size_t index)
{
    return &g_array_index(queue->commands, struct gpu_command, index);
}

static bool submit_launch(struct gpu *gpu, const struct gpu_command *command, GError **error)
{
    const struct launch *launch = &command->event.launch;
    const unsigned *grid = launch->grid, *block = launch->block;
    size_t size = 0;
    const void *parameters = g_bytes_get_data(command->event.bytes, &size);
    void *extra[] = {(void *)CU_LAUNCH_BUFFER, (void *)parameters, (void *)CU_LAUNCH_BUFFER_SIZE, &size,
                     (void *)CU_LAUNCH_END};
    if (CALL(gpu, error, cuLaunchKernel, command->kernel->function, grid[0], grid[1], grid[2], block[0],
             block[1], block[2], launch->shared_bytes, gpu->stream, NULL, size ? extra : NULL))
        return true;
    g_autofree char *place = location_text(command->event.origin, "the host");
    g_prefix_error(error, "%s: at this launch of %s, ", place, command->kernel->name);
    return false;
}

/* A pattern that is not one repeated byte fills whole words of its own width, at an address aligned to them.
 */
static bool submit_fill(struct gpu *gpu, cu_address to, uint64_t pattern, size_t size, GError **error)
{
    unsigned low = (unsigned)pattern, high = (unsigned)(pattern >> 32);
    if (pattern == (uint8_t)pattern * UINT64_C(0x0101010101010101))
        return CALL(gpu, error, cuMemsetD8Async, to, (unsigned char)pattern, size, gpu->stream);
    if (pattern == (uint16_t)pattern * UINT64_C(0x0001000100010001))
        return CALL(gpu, error, cuMemsetD16Async, to, (unsigned short)pattern, size / 2, gpu->stream);
    if (low == high)
        return CALL(gpu, error, cuMemsetD32Async, to, low, size / sizeof low, gpu->stream);
    /* There is no 64-bit fill. Filling each half as a column is slow, so copies double a small start. */
    size_t words = MIN(size / sizeof pattern, FILL_START);
    bool good =
        CALL(gpu, error, cuMemsetD2D32Async, to, sizeof pattern, low, 1, words, gpu->stream) &&
        CALL(gpu, error, cuMemsetD2D32Async, to + sizeof low, sizeof pattern, high, 1, words, gpu->stream);
    for (size_t filled = words * sizeof pattern; good && filled && filled < size; filled *= 2)
        good = CALL(gpu, error, cuMemcpyDtoDAsync, to + filled, to, MIN(filled, size - filled), gpu->stream);
    return good;
}

static bool submit(struct gpu *gpu, const struct gpu_command *command, GError **error)
{
    const struct event *event = &command->event;
    if (event->kind == EVENT_LAUNCH)
        return submit_launch(gpu, command, error);
    if (event->kind == EVENT_FILL)
        return submit_fill(gpu, event->fill.area.address, event->fill.pattern, event->fill.area.row_size,
                           error);
    return CALL(gpu, error, cuMemcpyDtoDAsync, event->copy.to.address, event->copy.from.address,
                event->copy.to.row_size, gpu->stream);
}

/* How many of the queue's commands from `at` on equal those of `model`, up to `most`. */
static size_t matching(const struct gpu_queue *queue, size_t at, const struct gpu_command *model, size_t most)
{
    size_t count = 0;
    while (count < most && at + count < queue->commands->len &&
           events_equal(&model[count].event, &command_at(queue, at + count)->event))
        count++;
    return count;
}

static bool is_first_launch(const struct gpu_command *command)
{
    return command->kernel && !command->kernel->has_run;
}

/* Whether the graph does what the commands from `at` on ask for. */
static bool graph_fits(const struct gpu_queue *queue, size_t at)
{
    size_t length = queue->captured->len;
    return queue->graph && matching(queue, at, (const void *)queue->captured->data, length) == length;
}

static bool capture(struct gpu_queue *queue, size_t begin, size_t length, GError **error)
{
    struct gpu *gpu = queue->gpu;
    if ((queue->graph && !CALL(gpu, error, cuGraphExecDestroy, g_steal_pointer(&queue->graph))) ||
        !CALL(gpu, error, cuStreamBeginCapture, gpu->stream, CU_CAPTURE_THREAD_LOCAL))
        return false;
    g_array_set_size(queue->captured, 0);
    bool good = true;
    for (size_t i = begin; good && i < begin + length; i++) {
        struct gpu_command command = *command_at(queue, i);
        command.event.bytes = command.event.bytes ? g_bytes_ref(command.event.bytes) : NULL;
        g_array_append_val(queue->captured, command);
        good = submit(gpu, &command, error);
    }
    cu_handle graph = NULL;
    return CALL(gpu, good ? error : NULL, cuStreamEndCapture, gpu->stream, &graph) && good &&
           CALL(gpu, error, cuGraphInstantiateWithFlags, &queue->graph, graph, 0) &&
           CALL(gpu, error, cuGraphDestroy, graph);
}

/* Makes a graph of a time loop that goes on from `at`, if there is a long one and the present graph is of
 * another. A loop is a run of commands that equals itself, shifted by its period. */
static bool find_loop(struct gpu_queue *queue, size_t at, GError **error)
{
    if (at < queue->next_search)
        return true;
    queue->next_search = at + 1;
    for (size_t period = 1; period <= MAX_PERIOD && !is_first_launch(command_at(queue, at + period - 1));
         period++) {
        size_t repeated = matching(queue, at + period, command_at(queue, at), SIZE_MAX);
        if (at + period + WORTH_A_GRAPH > queue->commands->len)
            break;
        if (repeated < MAX(WORTH_A_GRAPH, 4 * period))
            continue;
        queue->next_search = at + period + repeated;
        for (size_t phase = 0; phase < period; phase++)
            if (graph_fits(queue, at + phase))
                return true;
        return capture(queue, at, (GRAPH_COMMANDS + period - 1) / period * period, error);
    }
    return true;
}

/* Submits commands from *at on, and moves *at past them. */
static bool submit_batch(struct gpu_queue *queue, size_t *at, GError **error)
{
    struct gpu *gpu = queue->gpu;
    if (is_first_launch(command_at(queue, *at)))
        return submit(gpu, command_at(queue, (*at)++), error);
    for (int entry = 0; entry < BATCH_ENTRIES; entry++) {
        if (*at == queue->commands->len || is_first_launch(command_at(queue, *at)))
            break;
        bool uses_graph = graph_fits(queue, *at);
        if (uses_graph ? !CALL(gpu, error, cuGraphLaunch, queue->graph, gpu->stream)
                       : !submit(gpu, command_at(queue, *at), error))
            return false;
        *at += uses_graph ? queue->captured->len : 1;
    }
    return true;
}

static double patience(const struct gpu_queue *queue, size_t begin, size_t end)
{
    const char *setting = g_getenv(PATIENCE_VARIABLE);
    double seconds = setting ? g_ascii_strtod(setting, NULL) : 0;
    seconds = seconds > 0 ? seconds : PATIENCE_SECONDS;
    for (size_t i = begin; i < end; i++)
        if (command_at(queue, i)->kernel)
            seconds += SLOWDOWN_ALLOWED * command_at(queue, i)->kernel->seconds;
    return seconds;
}

/* "case.lua:7: scale", or with "or a later launch" where the batch holds more. */
static char *name_culprit(const struct gpu_queue *queue, size_t begin, size_t end)
{
    const struct gpu_command *first = command_at(queue, begin);
    while (!first->kernel && first < command_at(queue, end - 1))
        first++;
    g_autofree char *place = location_text(first->event.origin, "the host");
    return g_strdup_printf("%s: %s%s", place, first->kernel ? first->kernel->name : "a copy or fill",
                           end - begin > 1 ? ", or a later launch," : "");
}

static bool report_fault(struct gpu_queue *queue, size_t begin, size_t end, cu_result result, GError **error)
{
    queue->gpu->broken = true;
    queue->gpu->fault = result;
    g_autofree char *culprit = name_culprit(queue, begin, end);
    if (result == CU_LAUNCH_TIMEOUT)
        return fail(error, "%s took longer than a GPU that drives a display allows; use a smaller size",
                    culprit);
    return fail(error, "%s faulted on the GPU: %s; --device emulated shows the line", culprit,
                gpu_result_text(queue->gpu, result));
}

/* The driver's own waits cannot time out, so this polls, ever less often. */
static bool wait_for_batch(struct gpu_queue *queue, size_t begin, size_t end, GError **error)
{
    struct gpu *gpu = queue->gpu;
    double limit = patience(queue, begin, end), waited = 0;
    gint64 start = g_get_monotonic_time();
    cu_result result;
    while ((result = gpu->cuEventQuery(gpu->finished)) == CU_NOT_READY && waited < limit) {
        waited = 1e-6 * (double)(g_get_monotonic_time() - start);
        if (waited > 1e-3)
            g_usleep((gulong)MIN(1e4, waited * 1e4));
    }
    if (result != CU_NOT_READY)
        return result == 0 || report_fault(queue, begin, end, result, error);
    gpu->broken = true;
    g_autofree char *culprit = name_culprit(queue, begin, end);
    return fail(error,
                "%s has not ended on the GPU after %.0f s; if it is only slow, set " PATIENCE_VARIABLE
                " to more, and if not, --device emulated shows where it is stuck",
                culprit, limit);
}

static bool start_batch(struct gpu_queue *queue, size_t *at, GError **error)
{
    struct gpu *gpu = queue->gpu;
    size_t begin = *at;
    if (!find_loop(queue, begin, error) || !CALL(gpu, error, cuEventRecord, gpu->started, gpu->stream))
        return false;
    if (submit_batch(queue, at, error) && CALL(gpu, error, cuEventRecord, gpu->finished, gpu->stream))
        return true;
    /* After a fault every call fails, so the one that did may not be the cause. */
    cu_result result = gpu->cuStreamQuery(gpu->stream);
    if (result == 0 || result == CU_NOT_READY)
        return false;
    g_clear_error(error);
    return report_fault(queue, begin, MAX(*at, begin + 1), result, error);
}

static bool run_batch(struct gpu_queue *queue, size_t *at, double *seconds, GError **error)
{
    struct gpu *gpu = queue->gpu;
    size_t begin = *at;
    float milliseconds;
    if (!start_batch(queue, at, error) || !wait_for_batch(queue, begin, *at, error) ||
        !CALL(gpu, error, cuEventElapsedTime, &milliseconds, gpu->started, gpu->finished))
        return false;
    *seconds += 1e-3 * milliseconds;
    if (is_first_launch(command_at(queue, begin))) {
        struct gpu_kernel *kernel = command_at(queue, begin)->kernel;
        kernel->has_run = true;
        kernel->seconds = 1e-3 * milliseconds;
    }
    return true;
}

static bool any_prints(const struct gpu_queue *queue)
{
    for (size_t i = 0; i < queue->commands->len; i++)
        if (command_at(queue, i)->kernel && command_at(queue, i)->kernel->prints)
            return true;
    return false;
}

static void point_stdout_at(int descriptor)
{
    fflush(stdout);
    dup2(descriptor, STDOUT_FILENO);
}

bool gpu_queue_run(struct gpu_queue *queue, double *seconds, GError **error)
{
    /* The driver writes a kernel's printf to standard output, which is for results. */
    int results = any_prints(queue) ? dup(STDOUT_FILENO) : -1;
    if (results >= 0)
        point_stdout_at(queue->gpu->output ? queue->gpu->output : STDERR_FILENO);
    bool works = gpu_enter(queue->gpu, error);
    queue->next_search = 0;
    for (size_t at = 0; works && at < queue->commands->len;)
        works = run_batch(queue, &at, seconds, error);
    works = works && CALL(queue->gpu, error, cuStreamSynchronize, queue->gpu->stream);
    g_array_set_size(queue->commands, 0);
    if (results >= 0) {
        point_stdout_at(results);
        close(results);
    }
    return works;
}
