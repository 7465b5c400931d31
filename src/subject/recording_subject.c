/* A recorded program as a subject. Each variant of its modules is built by a thread of its own. */
#include "device/gpu.h"
#include "infer/infer.h"
#include "subject/size.h"
#include "subject/subject.h"

/* All modules in one variant. */
struct variant_builds {
    const struct recording *recording;
    const struct toolkit *toolkit;
    struct variant variant;
    GThread *builder; /* NULL once it is joined */
    GPtrArray *builds;
    GError *error;
};

struct recording_subject {
    struct subject subject;
    struct recording *recording;
    const struct settings *settings;
    struct toolkit toolkit;
    GHashTable *variants; /* its name -> struct variant_builds */
    struct trace *trace;  /* NULL until it is first asked for */
    GPtrArray *no_parameters;
};

static void *build_modules(void *data)
{
    struct variant_builds *job = data;
    for (guint i = 0; !job->error && i < job->recording->codes->len; i++)
        g_ptr_array_add(job->builds, recorded_code_build(job->recording->codes->pdata[i], job->toolkit,
                                                         &job->variant, &job->error));
    return NULL;
}

static void wait_for(struct variant_builds *job)
{
    if (job->builder)
        g_thread_join(g_steal_pointer(&job->builder));
}

static void variant_builds_free(void *data)
{
    struct variant_builds *job = data;
    wait_for(job);
    g_ptr_array_unref(job->builds);
    g_clear_error(&job->error);
    g_free(job);
}

static struct variant_builds *add_variant(struct recording_subject *self, const struct variant *variant)
{
    struct variant_builds *job = g_new(struct variant_builds, 1);
    *job = (struct variant_builds){.recording = self->recording,
                                   .toolkit = &self->toolkit,
                                   .variant = *variant,
                                   .builds = g_ptr_array_new_with_free_func((GDestroyNotify)build_free)};
    g_hash_table_insert(self->variants, (void *)variant_name(variant), job);
    return job;
}

static struct variant_builds *start_variant(struct recording_subject *self, const struct variant *variant)
{
    struct variant_builds *job = g_hash_table_lookup(self->variants, variant_name(variant));
    if (!job) {
        job = add_variant(self, variant);
        job->builder = g_thread_new("build", build_modules, job);
    }
    return job;
}

static void prepare(struct subject *subject, const struct variant *variant)
{
    if (!variant->math_functions)
        start_variant((struct recording_subject *)subject, variant);
}

static const GPtrArray *builds_of(struct recording_subject *self, const struct variant *variant,
                                  GError **error);

/* The host's builds, in which one math function is CUDA's own code. */
static bool link_cuda_function(struct recording_subject *self, const struct variant *variant, GError **error)
{
    const GPtrArray *hosts = builds_of(self, &HOST_BUILD, error);
    g_autofree char *library =
        hosts ? cuda_math_compile(&self->toolkit, variant->math_functions, error) : NULL;
    if (!library)
        return false;
    struct variant_builds *job = add_variant(self, variant);
    for (guint i = 0; !job->error && i < hosts->len; i++)
        g_ptr_array_add(job->builds, cuda_math_link(&self->toolkit, hosts->pdata[i], library,
                                                    variant->cuda_function, &job->error));
    return true;
}

static const GPtrArray *builds_of(struct recording_subject *self, const struct variant *variant,
                                  GError **error)
{
    bool needs_linking =
        variant->cuda_function && !g_hash_table_contains(self->variants, variant_name(variant));
    if (needs_linking && !link_cuda_function(self, variant, error))
        return NULL;
    struct variant_builds *job = start_variant(self, variant);
    wait_for(job);
    if (job->error)
        fail(error, "%s", job->error->message);
    return job->error ? NULL : job->builds;
}

static const struct build *build_for(struct subject *subject, G_GNUC_UNUSED const struct trace *trace,
                                     unsigned module, const struct variant *variant, GError **error)
{
    const GPtrArray *builds = builds_of((struct recording_subject *)subject, variant, error);
    return builds ? builds->pdata[module] : NULL;
}

static bool may_be_large(const struct settings *settings)
{
    return settings->budget > 0 || settings->reference == REFERENCE_GPU;
}

static bool add_views(struct recording_subject *self, struct trace *trace, GError **error)
{
    g_autoptr(GPtrArray) images = g_ptr_array_new_with_free_func((GDestroyNotify)image_free);
    for (unsigned module = 0; module < trace->modules->len; module++) {
        const struct build *build = build_for(&self->subject, trace, module, &HOST_BUILD, error);
        if (!build)
            return false;
        g_ptr_array_add(images, image_new(build, BUILD_HOST, trace_module(trace, module)));
        for (unsigned kernel = 0; kernel < build->kernels->len; kernel++)
            if (!image_decoded_kernel(images->pdata[module], kernel, error))
                return false;
    }
    infer_views(trace, self->recording, images,
                (struct survey_limits){loop_limit_for(self->settings), may_be_large(self->settings)});
    return true;
}

/* The size is checked before the run that finds the views, and again with them. */
static const struct trace *trace_at(struct subject *subject, G_GNUC_UNUSED unsigned tpb, GError **error)
{
    struct recording_subject *self = (struct recording_subject *)subject;
    if (self->trace)
        return self->trace;
    if (may_be_large(self->settings))
        relocate_recording(self->recording);
    self->trace = rewrite_trace(self->recording, error);
    if (self->trace && !(check_trace_size(self->trace, subject->path, self->settings, error) &&
                         add_views(self, self->trace, error) &&
                         check_trace_size(self->trace, subject->path, self->settings, error)))
        g_clear_pointer(&self->trace, trace_free);
    return self->trace;
}

static char *source_text(struct subject *subject, const char *file)
{
    g_autofree char *path = g_canonicalize_filename(file, NULL);
    return g_strdup(g_hash_table_lookup(subject->recording->sources, path));
}

static void free_recording_subject(struct subject *subject)
{
    struct recording_subject *self = (struct recording_subject *)subject;
    scratch_close(&self->toolkit.scratch);
    g_hash_table_unref(self->variants);
    toolkit_clear(&self->toolkit);
    trace_free(self->trace);
    recording_free(self->recording);
    g_ptr_array_unref(self->no_parameters);
    g_array_unref(subject->other_block_sizes);
    g_free(self);
}

struct subject *recording_subject_open(struct recording *recording, const char *path,
                                       const struct settings *settings, struct gpu *gpu, GError **error)
{
    static const struct subject_methods methods = {prepare, trace_at, build_for, source_text,
                                                   free_recording_subject};
    struct recording_subject *self = g_new(struct recording_subject, 1);
    *self =
        (struct recording_subject){.recording = recording,
                                   .settings = settings,
                                   .variants = g_hash_table_new_full(NULL, NULL, NULL, variant_builds_free),
                                   .no_parameters = g_ptr_array_new()};
    struct arithmetic asked = settings->arithmetic;
    asked.tpb = 0;
    self->subject = (struct subject){.methods = &methods,
                                     .name = recording->trace->name,
                                     .path = g_intern_string(path),
                                     .source_path = g_intern_string(path),
                                     .parameters = self->no_parameters,
                                     .other_block_sizes = g_array_new(FALSE, FALSE, sizeof(unsigned)),
                                     .arithmetic = arithmetic_combined(recording->arithmetic, asked),
                                     .recording = recording};
    if (toolkit_open(&self->toolkit, settings->arch, gpu ? gpu_info(gpu)->arch : NULL, error))
        return &self->subject;
    free_recording_subject(&self->subject);
    return NULL;
}
