#include "run/lab.h"

#include "case/case.h"

/* A thread of a real kernel stays far below this, and the executor gets there within seconds. */
static const uint64_t LOOP_LIMIT = UINT64_C(1) << 26;

static void stage_free(void *data)
{
    struct stage *stage = data;
    for (guint i = 0; i < stage->plan->arrays->len; i++)
        g_free(stage->written[i]);
    g_free(stage->written);
    plan_free(stage->plan);
    g_free(stage->in_order);
    g_free(stage->compared);
    g_free(stage);
}

static void free_program(void *program)
{
    program_free(program);
}

static void free_programs(void *programs)
{
    g_ptr_array_unref(programs);
}

static bool open_device(struct lab *lab, GError **error)
{
    const struct settings *settings = lab->settings;
    if (settings->device != DEVICE_EMULATED && !gpu_open(settings->gpu_index, &lab->gpu, error))
        return false;
    if (settings->device == DEVICE_GPU && !lab->gpu)
        return fail(error, "--device gpu: %s; --device emulated runs without",
                    g_getenv("CUDA_VISIBLE_DEVICES") ? "no GPU is found under this CUDA_VISIBLE_DEVICES"
                                                     : "this machine has no NVIDIA GPU or driver");
    if (lab->gpu && !gpu_check_memory(lab->gpu, lab->stage->plan, error))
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
                        .programs = g_hash_table_new_full(NULL, NULL, NULL, free_programs),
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
    g_hash_table_unref(lab->programs);
    g_clear_pointer(&lab->compiler, compiler_free);
    g_clear_pointer(&lab->gpu, gpu_close);
    g_ptr_array_unref(lab->stages);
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
                            .in_order = g_new0(bool, plan->kernels->len + 1),
                            .written = g_new0(uint8_t *, plan->arrays->len + 1),
                            .step_limit = lab->stage ? lab->stage->step_limit : 0};
    g_ptr_array_add(lab->stages, stage);
    return stage;
}

size_t stage_op_count(const struct stage *stage)
{
    unsigned steps = 0;
    for (guint at = 0; stage->step_limit && at < stage->plan->ops->len; at++)
        if (g_array_index(stage->plan->ops, struct plan_op, at).kind == PLAN_STEP &&
            ++steps == stage->step_limit)
            return at + 1;
    return stage->plan->ops->len;
}

void stage_share_written(struct stage *stage, struct trial *trial, bool is_checked)
{
    for (guint i = 0; i < stage->plan->arrays->len; i++) {
        uint8_t **to = is_checked ? &stage->written[i] : &trial->arrays[i].written;
        const uint8_t *from = is_checked ? trial->arrays[i].written : stage->written[i];
        if (from && trial->arrays[i].values) {
            g_free(*to);
            *to = g_memdup2(from, plan_array(stage->plan, i)->count);
        }
    }
}

void lab_prepare(struct lab *lab, struct variant variant)
{
    compiler_start(lab->compiler, lab->stage->plan, &variant);
}

const struct build *lab_build(struct lab *lab, struct stage *stage, struct variant variant, GError **error)
{
    const struct build *build = compiler_get(lab->compiler, stage->plan, &variant, error);
    if (build && !stage->is_bound)
        stage->is_bound = build_bind(build, stage->plan, error);
    return stage->is_bound ? build : NULL;
}

const GPtrArray *lab_programs(struct lab *lab, struct stage *stage, struct variant variant, GError **error)
{
    const struct build *build = lab_build(lab, stage, variant, error);
    if (!build || g_hash_table_contains(lab->programs, build))
        return g_hash_table_lookup(lab->programs, build);
    struct decode_options options = {.fuse = variant.kind == BUILD_DEVICE,
                                     .is_lenient = variant.kind == BUILD_HOST_DEBUG};
    g_autoptr(GPtrArray) programs = g_ptr_array_new_with_free_func(free_program);
    for (guint i = 0; i < build->kernels->len; i++) {
        struct program *program = program_decode(build->module, build->kernels->pdata[i], options, error);
        if (!program)
            return NULL;
        g_ptr_array_add(programs, program);
    }
    g_hash_table_insert(lab->programs, (void *)build, g_ptr_array_ref(programs));
    return programs;
}

struct simulation emulation(struct arithmetic arithmetic, uint64_t seed)
{
    return (struct simulation){.label = "emulated device",
                               .variant = device_build(arithmetic),
                               .machine = {.seed = seed, .flushes_atomics = true}};
}

struct trial *run_on_device(struct lab *lab, struct stage *stage, struct arithmetic arithmetic, uint64_t seed,
                            GError **error)
{
    return lab->gpu ? run_on_gpu(lab, stage, arithmetic, false, error)
                    : simulate(lab, stage, emulation(arithmetic, seed), error);
}
