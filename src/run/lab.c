#include "run/lab.h"

#include "case/case.h"
#include "case/lower.h"
#include "device/gpu.h"

/* A thread of a real kernel stays far below this, and the executor gets there within seconds. */
static const uint64_t LOOP_LIMIT = UINT64_C(1) << 26;

/* One build of a stage's modules. */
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
    for (guint i = 0; i < stage->plan->arrays->len; i++)
        g_free(stage->written[i]);
    g_free(stage->written);
    g_hash_table_unref(stage->code);
    trace_free(stage->trace);
    plan_free(stage->plan);
    g_free(stage->in_order);
    g_free(stage->compared);
    g_free(stage);
}

static bool open_device(struct lab *lab, GError **error)
{
    const struct settings *settings = lab->settings;
    if (!gpu_open_chosen(settings, &lab->gpu, error))
        return false;
    const struct plan *plan = lab->stage->plan;
    if (lab->gpu && !gpu_check_memory(lab->gpu, plan->case_path, plan_device_bytes(plan), error))
        return false;
    lab->compiler = compiler_new(settings->arch, lab->gpu ? gpu_info(lab->gpu)->arch : NULL, error);
    return lab->compiler != NULL;
}

struct lab *lab_open(const char *case_name, const struct settings *settings, GError **error)
{
    struct lab *lab = g_new(struct lab, 1);
    *lab = (struct lab){.case_name = case_name,
                        .settings = settings,
                        .stages = g_ptr_array_new_with_free_func(stage_free),
                        .loop_limit = settings->force ? UINT64_MAX : LOOP_LIMIT};
    lab->stage = lab_stage(lab, settings->arithmetic.tpb, error);
    if (!lab->stage || !open_device(lab, error))
        g_clear_pointer(&lab, lab_close);
    return lab;
}

void lab_close(struct lab *lab)
{
    if (!lab)
        return;
    g_ptr_array_unref(lab->stages);
    g_clear_pointer(&lab->compiler, compiler_free);
    g_clear_pointer(&lab->gpu, gpu_close);
    g_free(lab);
}

struct stage *lab_stage(struct lab *lab, unsigned tpb, GError **error)
{
    for (guint i = 0; i < lab->stages->len; i++)
        if (((struct stage *)lab->stages->pdata[i])->tpb == tpb)
            return lab->stages->pdata[i];
    struct settings settings = *lab->settings;
    settings.arithmetic.tpb = tpb;
    struct plan *plan = case_load(lab->case_name, &settings, error);
    if (!plan)
        return NULL;
    struct stage *stage = g_new(struct stage, 1);
    *stage = (struct stage){.tpb = tpb,
                            .plan = plan,
                            .code = g_hash_table_new_full(NULL, NULL, NULL, code_free),
                            .in_order = g_new0(bool, plan->kernels->len + 1),
                            .written = g_new0(uint8_t *, plan->arrays->len + 1),
                            .step_limit = lab->stage ? lab->stage->step_limit : 0};
    g_ptr_array_add(lab->stages, stage);
    return stage;
}

void lab_prepare(struct lab *lab, struct variant variant)
{
    compiler_start(lab->compiler, lab->stage->plan, &variant);
}

const struct build *lab_build(struct lab *lab, struct stage *stage, struct variant variant, GError **error)
{
    const struct build *build = compiler_get(lab->compiler, stage->plan, &variant, error);
    if (build && !stage->trace && compiler_bind(lab->compiler, build, stage->plan, error))
        stage->trace = plan_lower(stage->plan, build, error);
    return stage->trace ? build : NULL;
}

static struct code *code_for(struct lab *lab, struct stage *stage, struct variant variant, GError **error)
{
    const struct build *build = lab_build(lab, stage, variant, error);
    if (!build || g_hash_table_contains(stage->code, build))
        return g_hash_table_lookup(stage->code, build);
    struct code *code = g_new(struct code, 1);
    *code = (struct code){g_ptr_array_new_with_free_func(free_image), NULL};
    g_ptr_array_add(code->images, image_new(build, variant.kind, trace_module(stage->trace, 0)));
    g_hash_table_insert(stage->code, (void *)build, code);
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
            const struct program *program = image_program(image, kernel, error);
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

struct trial *run_on_gpu(struct lab *lab, struct stage *stage, struct arithmetic arithmetic, bool samples,
                         GError **error)
{
    struct simulation gpu = {
        .label = "GPU", .variant = device_build(arithmetic), .is_on_gpu = true, .samples = samples};
    return simulate(lab, stage, gpu, error);
}

struct trial *run_on_device(struct lab *lab, struct stage *stage, struct arithmetic arithmetic, uint64_t seed,
                            GError **error)
{
    return lab->gpu ? run_on_gpu(lab, stage, arithmetic, false, error)
                    : simulate(lab, stage, emulation(arithmetic, seed), error);
}
