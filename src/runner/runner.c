#include "runner/runner.h"

#include "device/gpu.h"
#include "recording/recording.h"

#include <malloc.h>

/* One build of each of a workload's modules. */
struct code {
    GPtrArray *images;          /* by module */
    GPtrArray *decoded_kernels; /* by kernel; NULL until the executor needs them */
    bool swaps_tensor_sums;
};

static void free_image(void *image)
{
    image_free(image);
}

static void code_free(void *data)
{
    struct code *code = data;
    g_clear_pointer(&code->decoded_kernels, g_ptr_array_unref);
    g_ptr_array_unref(code->images);
    g_free(code);
}

static void workload_free(void *data)
{
    struct workload *workload = data;
    for (guint i = 0; i < workload->trace->views->len; i++)
        g_free(workload->written[i]);
    g_free(workload->written);
    g_clear_pointer(&workload->pair_codes, g_ptr_array_unref);
    g_ptr_array_unref(workload->codes);
    g_free(workload->in_order);
    g_free(workload->compared);
    g_free(workload);
}

/* Takes the subject, which is NULL if it could not be opened, and the GPU. */
static struct runner *runner_new(struct subject *subject, struct gpu *gpu, const struct settings *given)
{
    if (!subject) {
        gpu_close(gpu);
        return NULL;
    }
    /* Sides and excerpts come and go. Left to itself, malloc would soon take their large arrays from its
     * heap, where it clears even the parts that nothing touches, and keeps them once they are freed. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 1 << 23);
    struct settings *settings = g_memdup2(given, sizeof *given);
    if (subject->recording)
        settings->arithmetic = subject->arithmetic;
    struct runner *runner = g_new(struct runner, 1);
    *runner = (struct runner){.subject = subject,
                              .settings = settings,
                              .gpu = gpu,
                              .workloads = g_ptr_array_new_with_free_func(workload_free),
                              .loop_limit = loop_limit_for(settings)};
    return runner;
}

struct runner *runner_open_case(const char *name, const struct settings *settings, struct compiler **compiler,
                                GError **error)
{
    struct gpu *gpu = NULL;
    if (!gpu_open_chosen(settings, &gpu, error))
        return NULL;
    return runner_new(case_subject_open(name, settings, gpu, compiler, error), gpu, settings);
}

struct runner *runner_open_recording(struct recording *recording, const char *path,
                                     const struct settings *settings, GError **error)
{
    struct gpu *gpu = NULL;
    if (!gpu_open_chosen(settings, &gpu, error)) {
        recording_free(recording);
        return NULL;
    }
    return runner_new(recording_subject_open(recording, path, settings, gpu, error), gpu, settings);
}

void runner_close(struct runner *runner)
{
    if (!runner)
        return;
    g_ptr_array_unref(runner->workloads);
    runner->subject->methods->free(runner->subject);
    compiler_free(runner->rewriting);
    g_free(runner->costs);
    g_clear_pointer(&runner->gpu, gpu_close);
    g_free((void *)runner->settings);
    g_free(runner);
}

struct workload *runner_workload(struct runner *runner, unsigned tpb, GError **error)
{
    for (guint i = 0; i < runner->workloads->len; i++)
        if (((struct workload *)runner->workloads->pdata[i])->tpb == tpb)
            return runner->workloads->pdata[i];
    const struct trace *trace = runner->subject->methods->trace(runner->subject, tpb, error);
    if (!trace)
        return NULL;
    struct workload *workload = g_new(struct workload, 1);
    *workload = (struct workload){.tpb = tpb,
                                  .trace = trace,
                                  .codes = g_ptr_array_new_with_free_func(code_free),
                                  .in_order = g_new0(bool, trace->kernel_count + 1),
                                  .written = g_new0(uint8_t *, trace->views->len + 1),
                                  .step_limit = runner->workload ? runner->workload->step_limit : 0};
    g_ptr_array_add(runner->workloads, workload);
    return workload;
}

void runner_prepare(struct runner *runner, struct variant variant)
{
    runner->subject->methods->prepare(runner->subject, &variant);
}

const struct build *runner_build(struct runner *runner, struct workload *workload, struct variant variant,
                                 GError **error)
{
    return runner->subject->methods->build(runner->subject, workload->trace, 0, &variant, error);
}

static bool is_made_of(const struct code *code, const GPtrArray *builds, const struct variant *variant)
{
    for (guint module = 0; module < builds->len; module++)
        if (((const struct image *)code->images->pdata[module])->build != builds->pdata[module])
            return false;
    return code->swaps_tensor_sums == variant->swaps_tensor_sums;
}

/* Variants that differ in nothing that matters have the same builds, and so share their code. */
static struct code *code_for(struct runner *runner, struct workload *workload, struct variant variant,
                             GError **error)
{
    g_autoptr(GPtrArray) builds = g_ptr_array_new();
    for (unsigned module = 0; module < workload->trace->modules->len; module++) {
        const struct build *build =
            runner->subject->methods->build(runner->subject, workload->trace, module, &variant, error);
        if (!build)
            return NULL;
        g_ptr_array_add(builds, (void *)build);
    }
    for (guint i = 0; i < workload->codes->len; i++)
        if (is_made_of(workload->codes->pdata[i], builds, &variant))
            return workload->codes->pdata[i];
    struct code *code = g_new(struct code, 1);
    *code = (struct code){g_ptr_array_new_with_free_func(free_image), NULL, variant.swaps_tensor_sums};
    for (unsigned module = 0; module < builds->len; module++)
        g_ptr_array_add(code->images, image_of_variant(builds->pdata[module], &variant,
                                                       trace_module(workload->trace, module)));
    g_ptr_array_add(workload->codes, code);
    return code;
}

const GPtrArray *runner_images(struct runner *runner, struct workload *workload, struct variant variant,
                               GError **error)
{
    const struct code *code = code_for(runner, workload, variant, error);
    return code ? code->images : NULL;
}

const GPtrArray *runner_decoded_kernels(struct runner *runner, struct workload *workload,
                                        struct variant variant, GError **error)
{
    struct code *code = code_for(runner, workload, variant, error);
    if (!code || code->decoded_kernels)
        return code ? code->decoded_kernels : NULL;
    g_autoptr(GPtrArray) decoded_kernels = g_ptr_array_new();
    for (guint module = 0; module < code->images->len; module++) {
        const struct image *image = code->images->pdata[module];
        for (guint kernel = 0; kernel < image->module->kernels->len; kernel++) {
            const struct machine_kernel *decoded = image_decoded_kernel(image, kernel, error);
            if (!decoded)
                return NULL;
            g_ptr_array_add(decoded_kernels, (void *)decoded);
        }
    }
    code->decoded_kernels = g_steal_pointer(&decoded_kernels);
    return code->decoded_kernels;
}

uint64_t runner_loop_limit_after(const struct runner *runner, struct machine_work cpu)
{
    enum { GROWTH_ALLOWED = 256, LOWEST_LIMIT = 1 << 20 };
    if (runner->settings->force)
        return runner->loop_limit;
    return MIN(runner->loop_limit, MAX(GROWTH_ALLOWED * cpu.longest_loop, LOWEST_LIMIT));
}
