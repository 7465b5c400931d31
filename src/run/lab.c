#include "run/lab.h"

#include "device/gpu.h"
#include "recording/recording.h"

/* One build of each of a stage's modules. */
struct code {
    GPtrArray *images;   /* by module */
    GPtrArray *programs; /* by kernel; NULL until the executor needs them */
};

static void free_image(void *image)
{
    image_free(image);
}

static void code_free(void *data)
{
    struct code *code = data;
    g_clear_pointer(&code->programs, g_ptr_array_unref);
    g_ptr_array_unref(code->images);
    g_free(code);
}

static void stage_free(void *data)
{
    struct stage *stage = data;
    for (guint i = 0; i < stage->trace->views->len; i++)
        g_free(stage->written[i]);
    g_free(stage->written);
    g_clear_pointer(&stage->pair_codes, g_ptr_array_unref);
    g_ptr_array_unref(stage->codes);
    g_free(stage->in_order);
    g_free(stage->compared);
    g_free(stage);
}

/* Takes the subject, which is NULL if it could not be opened, and the GPU. */
static struct lab *lab_new(struct subject *subject, struct gpu *gpu, const struct settings *given)
{
    if (!subject) {
        gpu_close(gpu);
        return NULL;
    }
    struct settings *settings = g_memdup2(given, sizeof *given);
    if (subject->recording)
        settings->arithmetic = subject->arithmetic;
    struct lab *lab = g_new(struct lab, 1);
    *lab = (struct lab){.subject = subject,
                        .settings = settings,
                        .gpu = gpu,
                        .stages = g_ptr_array_new_with_free_func(stage_free),
                        .loop_limit = loop_limit_for(settings)};
    return lab;
}

struct lab *lab_open_case(const char *name, const struct settings *settings, GError **error)
{
    struct gpu *gpu = NULL;
    if (!gpu_open_chosen(settings, &gpu, error))
        return NULL;
    return lab_new(case_subject_open(name, settings, gpu, error), gpu, settings);
}

struct lab *lab_open_recording(struct recording *recording, const char *path, const struct settings *settings,
                               GError **error)
{
    struct gpu *gpu = NULL;
    if (!gpu_open_chosen(settings, &gpu, error)) {
        recording_free(recording);
        return NULL;
    }
    return lab_new(recording_subject_open(recording, path, settings, gpu, error), gpu, settings);
}

void lab_close(struct lab *lab)
{
    if (!lab)
        return;
    g_ptr_array_unref(lab->stages);
    lab->subject->methods->free(lab->subject);
    compiler_free(lab->rewriting);
    g_free(lab->costs);
    g_clear_pointer(&lab->gpu, gpu_close);
    g_free((void *)lab->settings);
    g_free(lab);
}

struct stage *lab_stage(struct lab *lab, unsigned tpb, GError **error)
{
    for (guint i = 0; i < lab->stages->len; i++)
        if (((struct stage *)lab->stages->pdata[i])->tpb == tpb)
            return lab->stages->pdata[i];
    const struct trace *trace = lab->subject->methods->trace(lab->subject, tpb, error);
    if (!trace)
        return NULL;
    struct stage *stage = g_new(struct stage, 1);
    *stage = (struct stage){.tpb = tpb,
                            .trace = trace,
                            .codes = g_ptr_array_new_with_free_func(code_free),
                            .in_order = g_new0(bool, trace->kernel_count + 1),
                            .written = g_new0(uint8_t *, trace->views->len + 1),
                            .step_limit = lab->stage ? lab->stage->step_limit : 0};
    g_ptr_array_add(lab->stages, stage);
    return stage;
}

void lab_prepare(struct lab *lab, struct variant variant)
{
    lab->subject->methods->prepare(lab->subject, &variant);
}

const struct build *lab_build(struct lab *lab, struct stage *stage, struct variant variant, GError **error)
{
    return lab->subject->methods->build(lab->subject, stage->trace, 0, &variant, error);
}

static bool is_made_of(const struct code *code, const GPtrArray *builds)
{
    for (guint module = 0; module < builds->len; module++)
        if (((const struct image *)code->images->pdata[module])->build != builds->pdata[module])
            return false;
    return true;
}

/* Variants that differ in nothing that matters have the same builds, and so share their code. */
static struct code *code_for(struct lab *lab, struct stage *stage, struct variant variant, GError **error)
{
    g_autoptr(GPtrArray) builds = g_ptr_array_new();
    for (unsigned module = 0; module < stage->trace->modules->len; module++) {
        const struct build *build =
            lab->subject->methods->build(lab->subject, stage->trace, module, &variant, error);
        if (!build)
            return NULL;
        g_ptr_array_add(builds, (void *)build);
    }
    for (guint i = 0; i < stage->codes->len; i++)
        if (is_made_of(stage->codes->pdata[i], builds))
            return stage->codes->pdata[i];
    struct code *code = g_new(struct code, 1);
    *code = (struct code){g_ptr_array_new_with_free_func(free_image), NULL};
    for (unsigned module = 0; module < builds->len; module++)
        g_ptr_array_add(code->images,
                        image_new(builds->pdata[module], variant.kind, trace_module(stage->trace, module)));
    g_ptr_array_add(stage->codes, code);
    return code;
}

const GPtrArray *lab_images(struct lab *lab, struct stage *stage, struct variant variant, GError **error)
{
    const struct code *code = code_for(lab, stage, variant, error);
    return code ? code->images : NULL;
}

const GPtrArray *lab_programs(struct lab *lab, struct stage *stage, struct variant variant, GError **error)
{
    struct code *code = code_for(lab, stage, variant, error);
    if (!code || code->programs)
        return code ? code->programs : NULL;
    g_autoptr(GPtrArray) programs = g_ptr_array_new();
    for (guint module = 0; module < code->images->len; module++) {
        const struct image *image = code->images->pdata[module];
        for (guint kernel = 0; kernel < image->module->kernels->len; kernel++) {
            const struct machine_kernel *program = image_program(image, kernel, error);
            if (!program)
                return NULL;
            g_ptr_array_add(programs, (void *)program);
        }
    }
    code->programs = g_steal_pointer(&programs);
    return code->programs;
}

uint64_t lab_loop_limit_after(const struct lab *lab, struct machine_work cpu)
{
    enum { GROWTH_ALLOWED = 256, LOWEST_LIMIT = 1 << 20 };
    if (lab->settings->force)
        return lab->loop_limit;
    return MIN(lab->loop_limit, MAX(GROWTH_ALLOWED * cpu.longest_loop, LOWEST_LIMIT));
}

struct simulation emulation(struct arithmetic arithmetic, uint64_t seed)
{
    return (struct simulation){.label = "emulated device",
                               .variant = device_build(arithmetic),
                               .machine = {.seed = seed, .flushes_atomics = true}};
}

struct simulation on_gpu(struct arithmetic arithmetic)
{
    return (struct simulation){.label = "GPU", .variant = device_build(arithmetic), .is_on_gpu = true};
}

struct trial *run_on_device(struct lab *lab, struct stage *stage, struct arithmetic arithmetic, uint64_t seed,
                            GError **error)
{
    return simulate(lab, stage, lab->gpu ? on_gpu(arithmetic) : emulation(arithmetic, seed), error);
}
