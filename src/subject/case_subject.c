/* A Lua case as a subject. Its script runs again for each block size. */
#include "case/case.h"
#include "case/files.h"
#include "device/gpu.h"
#include "subject/hidden_floats.h"
#include "subject/lower.h"
#include "subject/size.h"
#include "subject/subject.h"

struct lowered_plan {
    unsigned tpb;
    struct plan *plan;
    struct trace *trace; /* NULL until a build has given the launches' parameters their layout */
};

struct case_subject {
    struct subject subject;
    const char *case_name;
    const struct settings *settings;
    struct compiler *compiler; /* borrowed */
    GArray *plans;             /* struct lowered_plan; the first is at the block size that the user chose */
};

static struct lowered_plan *plan_at(const struct case_subject *self, guint index)
{
    return &g_array_index(self->plans, struct lowered_plan, index);
}

static void lowered_plan_clear(void *data)
{
    struct lowered_plan *lowered = data;
    trace_free(lowered->trace);
    plan_free(lowered->plan);
}

static struct lowered_plan *load_plan(struct case_subject *self, unsigned tpb, GError **error)
{
    for (guint i = 0; i < self->plans->len; i++)
        if (plan_at(self, i)->tpb == tpb)
            return plan_at(self, i);
    struct settings settings = *self->settings;
    settings.arithmetic.tpb = tpb;
    struct lowered_plan lowered = {tpb, case_load(self->case_name, &settings, error), NULL};
    if (!lowered.plan)
        return NULL;
    g_array_append_val(self->plans, lowered);
    return plan_at(self, self->plans->len - 1);
}

static void prepare(struct subject *subject, const struct variant *variant)
{
    struct case_subject *self = (struct case_subject *)subject;
    compiler_start(self->compiler, plan_at(self, 0)->plan, variant);
}

/* Any build gives the layout, so this takes the one that the run needs first. */
static const struct trace *trace_at(struct subject *subject, unsigned tpb, GError **error)
{
    struct case_subject *self = (struct case_subject *)subject;
    struct lowered_plan *lowered = load_plan(self, tpb, error);
    if (!lowered || lowered->trace)
        return lowered ? lowered->trace : NULL;
    struct variant variant = self->settings->cpu ? HOST_BUILD : device_build(self->settings->arithmetic);
    const struct build *build = compiler_get(self->compiler, lowered->plan, &variant, error);
    if (!build || !compiler_bind(self->compiler, build, lowered->plan, error))
        return NULL;
    lowered->trace = plan_lower(lowered->plan, build, error);
    bool looks_for_floats = lowered->trace && self->settings->cpu && may_hide_floats(lowered->plan);
    if (looks_for_floats &&
        reveal_floats(lowered->plan, lowered->trace, build, loop_limit_for(self->settings))) {
        trace_free(lowered->trace);
        lowered->trace = plan_lower(lowered->plan, build, error);
    }
    return lowered->trace;
}

static const struct build *build_for(struct subject *subject, const struct trace *trace,
                                     G_GNUC_UNUSED unsigned module, const struct variant *variant,
                                     GError **error)
{
    struct case_subject *self = (struct case_subject *)subject;
    guint index = 0;
    while (plan_at(self, index)->trace != trace)
        index++;
    return compiler_get(self->compiler, plan_at(self, index)->plan, variant, error);
}

static char *source_text(struct subject *subject, const char *file)
{
    const struct plan *plan = plan_at((struct case_subject *)subject, 0)->plan;
    g_autoptr(GBytes) bytes = case_file_read(file, plan->built_in, NULL);
    return bytes ? g_strdup(g_bytes_get_data(bytes, NULL)) : NULL;
}

static void free_case(struct subject *subject)
{
    struct case_subject *self = (struct case_subject *)subject;
    g_array_unref(self->plans);
    g_array_unref(subject->other_block_sizes);
    g_free(self);
}

/* Those that the case names, or else the powers of two from one warp on. */
static void list_other_block_sizes(const struct plan *plan, unsigned chosen, GArray *sizes)
{
    enum { SMALLEST = 32 };
    g_array_append_vals(sizes, plan->block_sizes->data, plan->block_sizes->len);
    for (unsigned tpb = SMALLEST; plan->block_sizes->len == 0 && tpb <= MAX_TPB; tpb *= 2)
        g_array_append_val(sizes, tpb);
    for (guint i = sizes->len; i-- > 0;)
        if (!plan->reads_tpb || g_array_index(sizes, unsigned, i) == chosen)
            g_array_remove_index(sizes, i);
}

static bool open_case(struct case_subject *self, struct gpu *gpu, struct compiler **compiler, GError **error)
{
    const struct settings *settings = self->settings;
    if (!load_plan(self, settings->arithmetic.tpb, error))
        return false;
    const struct plan *plan = plan_at(self, 0)->plan;
    self->subject.name = plan->name;
    self->subject.path = plan->case_path;
    self->subject.source_path = plan->source_path;
    self->subject.parameters = plan->parameters;
    list_other_block_sizes(plan, settings->arithmetic.tpb, self->subject.other_block_sizes);
    if (!check_plan_size(plan, settings, error) ||
        (gpu && !gpu_check_memory(gpu, plan->case_path, plan_device_bytes(plan), error)))
        return false;
    if (!*compiler)
        *compiler = compiler_new(settings->arch, gpu ? gpu_info(gpu)->arch : NULL, error);
    self->compiler = *compiler;
    return self->compiler != NULL;
}

struct subject *case_subject_open(const char *name, const struct settings *settings, struct gpu *gpu,
                                  struct compiler **compiler, GError **error)
{
    static const struct subject_methods methods = {prepare, trace_at, build_for, source_text, free_case};
    struct case_subject *self = g_new(struct case_subject, 1);
    *self = (struct case_subject){
        .subject = {.methods = &methods, .other_block_sizes = g_array_new(FALSE, FALSE, sizeof(unsigned))},
        .case_name = name,
        .settings = settings,
        .plans = g_array_new(FALSE, FALSE, sizeof(struct lowered_plan))};
    g_array_set_clear_func(self->plans, lowered_plan_clear);
    if (open_case(self, gpu, compiler, error))
        return &self->subject;
    free_case(&self->subject);
    return NULL;
}
