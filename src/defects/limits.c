/* The executor runs a block of any size, so the limits of a GPU are checked here, from the table of compute
 * capabilities in the CUDA Programming Guide and from the registers that ptxas gives each kernel. */
#include "defects/defects.h"
#include "device/device.h"
#include "recording/recording.h"

#include <string.h>

enum {
    KIB = 1024,
    MOST_STATIC_SHARED = 48 * KIB,
    REGISTERS_OF_BLOCK = 64 * KIB,
    MOST_REGISTERS_OF_THREAD = 256,
    REGISTER_UNIT = 8, /* a thread gets a multiple of this */
    THREADS_OF_WARP = 32,
    WARP_UNIT = 4, /* the register file has this many parts, among which a block's warps are dealt */
};

/* For a kernel that asks for more than 48 KiB, as every case's launch does. */
static uint64_t most_shared_bytes(unsigned architecture)
{
    static const struct {
        unsigned from, kib;
    } limits[] = {{120, 99}, {90, 227}, {89, 99}, {87, 163}, {86, 99}, {80, 163}, {75, 64}, {70, 96}};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++)
        if (architecture >= limits[i].from)
            return (uint64_t)limits[i].kib * KIB;
    return MOST_STATIC_SHARED;
}

static uint64_t round_up(uint64_t count, uint64_t unit)
{
    return (count + unit - 1) / unit * unit;
}

/* What one kernel's launches ask for at most. */
struct demand {
    const struct event *most_shared, *most_threads;
};

static bool exceeds_shared(const struct analysis *analysis, unsigned kernel, const struct launch *launch,
                           unsigned architecture, struct refusal *refusal)
{
    const struct machine_kernel *decoded = analysis->decoded_kernels->pdata[kernel];
    uint64_t fixed = decoded->static_shared_bytes;
    if (fixed > MOST_STATIC_SHARED)
        *refusal = (struct refusal){
            .reason = REFUSED_STATIC_SHARED, .needed = fixed, .available = MOST_STATIC_SHARED};
    else
        *refusal = (struct refusal){.reason = REFUSED_SHARED,
                                    .needed = fixed + launch->shared_bytes,
                                    .available = most_shared_bytes(architecture)};
    return refusal->needed > refusal->available;
}

/* ptxas takes time, so it is asked only about blocks that some kernel would not fit. */
static bool exceeds_registers(const struct build *build, const struct launch *launch, struct refusal *refusal)
{
    unsigned threads = (unsigned)launch_block_size(launch), registers = 0;
    uint64_t lanes = round_up(threads, (uint64_t)WARP_UNIT * THREADS_OF_WARP);
    if (lanes * MOST_REGISTERS_OF_THREAD <= REGISTERS_OF_BLOCK ||
        !build_registers(build->toolkit, build, build->kernels->pdata[launch->kernel], &registers, NULL))
        return false;
    *refusal = (struct refusal){REFUSED_REGISTERS,  NULL,    lanes * round_up(registers, REGISTER_UNIT),
                                REGISTERS_OF_BLOCK, threads, registers};
    return refusal->needed > refusal->available;
}

static void check_kernel(struct analysis *analysis, unsigned kernel, struct demand demand,
                         const GPtrArray *images)
{
    const struct launch *launch = &demand.most_shared->launch;
    const struct image *image = images->pdata[launch->module];
    unsigned architecture = (unsigned)g_ascii_strtoull(image->build->arch + strlen("sm_"), NULL, 10);
    struct finding finding = {
        .kind = FINDING_FAILED_LAUNCH,
        .kernel =
            trace_module(analysis->runner->workload->trace, launch->module)->kernels->pdata[launch->kernel],
        .place.array = -1};
    if (exceeds_shared(analysis, kernel, launch, architecture, &finding.refusal))
        finding.sites[0].location = demand.most_shared->origin;
    else if (exceeds_registers(image->build, &demand.most_threads->launch, &finding.refusal))
        finding.sites[0].location = demand.most_threads->origin;
    else
        return;
    g_array_append_val(analysis->cpu->findings, finding);
}

/* A program's launch that the runtime refused never ran. That is a defect unless the program looked at the
 * error. */
static void add_unnoticed_refusals(struct analysis *analysis, const struct recording *recording)
{
    for (guint i = 0; i < recording->refusals->len; i++) {
        const struct refused_call *call = &g_array_index(recording->refusals, struct refused_call, i);
        struct finding finding = {.kind = FINDING_FAILED_LAUNCH,
                                  .sites = {{.location = call->origin}},
                                  .place.array = -1,
                                  .kernel = call->kernel,
                                  .elements = call->unnoticed,
                                  .refusal = {.reason = REFUSED_BY_RUNTIME, .error = call->error}};
        if (call->unnoticed)
            g_array_append_val(analysis->cpu->findings, finding);
    }
}

void check_launch_limits(struct analysis *analysis)
{
    if (analysis->runner->subject->recording)
        add_unnoticed_refusals(analysis, analysis->runner->subject->recording);
    struct runner *runner = analysis->runner;
    const struct trace *trace = runner->workload->trace;
    g_autofree struct demand *demands = g_new0(struct demand, trace->kernel_count + 1);
    for (size_t at = 0; at < trace->events->len; at++) {
        const struct event *event = trace_event(trace, at);
        if (event->kind != EVENT_LAUNCH)
            continue;
        struct demand *demand = &demands[trace_kernel_of(trace, &event->launch)];
        if (!demand->most_shared || event->launch.shared_bytes > demand->most_shared->launch.shared_bytes)
            demand->most_shared = event;
        if (!demand->most_threads ||
            launch_block_size(&event->launch) > launch_block_size(&demand->most_threads->launch))
            demand->most_threads = event;
    }
    /* Where the device's build fails, running the device says so. */
    const GPtrArray *images =
        runner_images(runner, runner->workload, device_build(runner->settings->arithmetic), NULL);
    for (unsigned kernel = 0; images && kernel < trace->kernel_count; kernel++)
        if (demands[kernel].most_shared)
            check_kernel(analysis, kernel, demands[kernel], images);
}
