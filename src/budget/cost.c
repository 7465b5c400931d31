/* One block of each kernel's first launch is run, on whatever the host has uploaded by then. Its operations
 * are counted and not timed, so the same command always comes to the same estimate, and takes the same
 * sample. */
#include "budget/cost.h"

#include "replay/replay.h"

#include <math.h>
#include <omp.h>

static const double SECONDS_AN_INSTRUCTION = 3e-10, SECONDS_A_FETCHED_VALUE = 8e-9,
                    SECONDS_A_CONVERTED_VALUE = 4e-7;
/* Sixteen cores are about as good as seven. */
static const double SCALING_POWER = 0.7;

enum {
    INSTRUCTIONS_AN_OPERATION = 3, /* with the loads and indices around it */
    INSTRUCTIONS_A_ROUND = 8,      /* of a loop, besides those */
    MOST_ROUNDS = 1 << 15,
    BEYOND_MOST_ROUNDS = 16, /* how much longer a loop is taken to be that has not ended by then */
    THREADS_A_CORE = 1024,   /* that a launch needs to keep one more core busy */
    CORES_AN_EXCERPT = 4,
    SLOWDOWN_BY_SHARING = 16,  /* of a checked block whose threads meet in shared memory */
    MOST_FETCHING_ROUNDS = 32, /* a longer loop mostly reads what other threads have fetched */
};

static struct kernel_cost cost_of(const struct machine_kernel *decoded, double work, double rounds)
{
    struct kernel_cost cost = {.work = work};
    FOR_EACH_KERNEL_CODE(instruction, decoded)
    {
        bool is_access = instruction->kind >= INSTRUCTION_LOAD && instruction->kind <= INSTRUCTION_ATOMIC;
        cost.accesses +=
            is_access && (instruction->space == SPACE_GLOBAL || instruction->space == SPACE_GENERIC);
        cost.shares_memory |= is_access && instruction->space == SPACE_SHARED;
    }
    cost.accesses *= CLAMP(rounds, 1, MOST_FETCHING_ROUNDS);
    cost.seconds = SECONDS_AN_INSTRUCTION * ((double)decoded->code_length + INSTRUCTIONS_AN_OPERATION * work +
                                             INSTRUCTIONS_A_ROUND * rounds);
    return cost;
}

static double operations_in_text(const struct machine_kernel *decoded)
{
    double count = 0;
    FOR_EACH_KERNEL_CODE(instruction, decoded)
    count += machine_computes_floats(instruction);
    return count;
}

/* A block that waits for others cannot run alone. A launch may also fail for lack of its real inputs. */
static struct kernel_cost try_block(struct device *device, const struct event *event, const GPtrArray *images,
                                    const struct machine_kernel *decoded)
{
    if (decoded->has_polling)
        return cost_of(decoded, operations_in_text(decoded), 0);
    struct machine_work before = machine_work(device->machine);
    uint64_t middle = launch_block_count(&event->launch) / 2;
    struct launch_options options = {.block_limit = 1, .blocks = &middle};
    if (!replay_event(device, event, images, options, NULL)) {
        bool is_endless = machine_work(device->machine).longest_loop >= MOST_ROUNDS / 2;
        double rounds = is_endless ? BEYOND_MOST_ROUNDS * MOST_ROUNDS : 1;
        return cost_of(decoded, rounds * operations_in_text(decoded), rounds);
    }
    struct machine_work after = machine_work(device->machine);
    double work = (work_in(after) - work_in(before)) / (double)MAX(after.threads - before.threads, 1);
    return cost_of(decoded, work, after.longest_loop > before.longest_loop ? (double)after.longest_loop : 0);
}

static void try_kernels(const struct trace *trace, struct device *device, const GPtrArray *images,
                        const GPtrArray *decoded_kernels, struct kernel_cost *costs)
{
    g_autofree bool *is_tried = g_new0(bool, trace->kernel_count + 1);
    size_t end = 0;
    for (size_t at = 0; at < trace->events->len; at++) {
        const struct event *event = trace_event(trace, at);
        if (event->kind == EVENT_LAUNCH && !is_tried[trace_kernel_of(trace, &event->launch)]) {
            is_tried[trace_kernel_of(trace, &event->launch)] = true;
            end = at + 1;
        }
    }
    /* Copies and fills are left out, since a time loop may have thousands before the last kernel. */
    for (size_t at = 0; at < end; at++) {
        struct event event = *trace_event(trace, at);
        unsigned kernel = event.kind == EVENT_LAUNCH ? trace_kernel_of(trace, &event.launch) : 0;
        if (event.kind == EVENT_ALLOCATE)
            event.allocation.is_zeroed = true;
        if (event.kind == EVENT_LAUNCH && costs[kernel].seconds == 0)
            costs[kernel] = try_block(device, &event, images, decoded_kernels->pdata[kernel]);
        else if (event.kind != EVENT_LAUNCH && event.kind != EVENT_COPY && event.kind != EVENT_FILL)
            replay_event(device, &event, images, (struct launch_options){0}, NULL);
    }
}

struct kernel_cost *estimate_costs(struct runner *runner, GError **error)
{
    const struct trace *trace = runner->workload->trace;
    const GPtrArray *decoded_kernels = runner_decoded_kernels(runner, runner->workload, HOST_BUILD, error);
    if (!decoded_kernels)
        return NULL;
    struct kernel_cost *costs = g_new0(struct kernel_cost, trace->kernel_count + 1);
    struct device *device =
        executor_new(&(struct machine_options){.numbers = number_native(), .loop_limit = MOST_ROUNDS});
#pragma omp parallel
#pragma omp master
    try_kernels(trace, device, runner_images(runner, runner->workload, HOST_BUILD, NULL), decoded_kernels,
                costs);
    device_free(device);
    return costs;
}

double estimate_run(const struct runner *runner, const struct kernel_cost *costs,
                    enum reference_kind reference)
{
    /* Besides the checked side there are the emulated device, and a run or two that judge it. */
    enum { NATIVE_RUNS = 2, DOUBLE_DOUBLE_RUNS = 2 };
    const struct trace *trace = runner->workload->trace;
    double runs = NATIVE_RUNS + (reference == REFERENCE_DD ? DOUBLE_DOUBLE_RUNS : 0), seconds = 0;
    double seconds_an_operation =
        reference == REFERENCE_MPFR ? 1 / number_mpfr_pace(runner->settings->precision) : 0;
    for (size_t at = 0; at < trace->events->len; at++) {
        const struct event *event = trace_event(trace, at);
        if (event->kind != EVENT_LAUNCH)
            continue;
        const struct kernel_cost *cost = &costs[trace_kernel_of(trace, &event->launch)];
        double threads =
            (double)launch_block_count(&event->launch) * (double)launch_block_size(&event->launch);
        double cores = pow(CLAMP(threads / THREADS_A_CORE, 1, omp_get_max_threads()), SCALING_POWER);
        seconds += threads * (runs * cost->seconds + seconds_an_operation * cost->work) / cores;
    }
    return seconds;
}

double excerpt_seconds(const struct kernel_cost *cost, unsigned precision)
{
    double computing = cost->seconds * (cost->shares_memory ? SLOWDOWN_BY_SHARING : 1) +
                       (precision ? cost->work / number_mpfr_pace(precision) : 0);
    double fetching = cost->accesses * (precision ? SECONDS_A_CONVERTED_VALUE : SECONDS_A_FETCHED_VALUE);
    return computing / MIN(omp_get_max_threads(), CORES_AN_EXCERPT) + fetching;
}
