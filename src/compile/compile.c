/* The queue of builds. One nvcc cannot use a second core, so several run at once: one more than there are
 * cores, since on two cores the last of a run's three builds would otherwise leave one idle. */
#include "compile/cache.h"
#include "compile/unit.h"

#include <omp.h>

struct build_job {
    struct unit *unit;
    struct variant variant;             /* owns its list; its `cuda_function` is interned */
    const struct build *host, *library; /* what a variant with a `cuda_function` is linked from */
    bool done;
    struct build *build;
    GError *error;
};

struct compiler {
    struct toolkit toolkit;
    GThreadPool *workers;
    GHashTable *jobs; /* by key */
    GMutex lock;      /* of `jobs`, and of each job's `done` */
    GCond job_done;
};

static void free_job(void *pointer)
{
    struct build_job *job = pointer;
    g_clear_error(&job->error);
    build_free(job->build);
    g_strfreev((char **)job->variant.math_functions);
    unit_free(job->unit);
    g_free(job);
}

static void do_job(void *pointer, void *context)
{
    struct build_job *job = pointer;
    struct compiler *compiler = context;
    if (job->variant.cuda_function)
        job->build = cuda_math_link(&compiler->toolkit, job->host, job->library->ptx,
                                    job->variant.cuda_function, &job->error);
    else if (unit_make_folder(job->unit, &job->error))
        job->build = build_make(job->unit, &job->variant, &job->error);
    g_mutex_lock(&compiler->lock);
    job->done = true;
    g_cond_broadcast(&compiler->job_done);
    g_mutex_unlock(&compiler->lock);
}

struct compiler *compiler_new(const char *arch, const char *gpu_arch, GError **error)
{
    struct compiler *compiler = g_new0(struct compiler, 1);
    if (!toolkit_open(&compiler->toolkit, arch, gpu_arch, error)) {
        toolkit_clear(&compiler->toolkit);
        g_free(compiler);
        return NULL;
    }
    g_mutex_init(&compiler->lock);
    g_cond_init(&compiler->job_done);
    compiler->jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_job);
    compiler->workers = g_thread_pool_new(do_job, compiler, omp_get_num_procs() + 1, false, NULL);
    return compiler;
}

void compiler_free(struct compiler *compiler)
{
    if (!compiler)
        return;
    g_thread_pool_set_max_threads(compiler->workers, 0, NULL);
    scratch_close(&compiler->toolkit.scratch);
    g_thread_pool_free(compiler->workers, true, true);
    g_hash_table_unref(compiler->jobs);
    g_cond_clear(&compiler->job_done);
    g_mutex_clear(&compiler->lock);
    toolkit_clear(&compiler->toolkit);
    g_free(compiler);
}

const struct toolkit *compiler_toolkit(const struct compiler *compiler)
{
    return &compiler->toolkit;
}

/* What a build depends on. Names hold no line breaks. */
static char *job_key(const struct plan *plan, const struct variant *variant)
{
    const GPtrArray *lists[] = {plan->defines, plan->includes, plan->kernels, plan->variables};
    const struct arithmetic *arithmetic = &variant->arithmetic;
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%d %d %x %s\n", variant->kind, plan->built_in, g_bytes_hash(plan->source),
                    plan->source_path);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (unsigned j = 0; j < lists[i]->len; j++)
            g_string_append_printf(key, "%zu %s\n", i, (const char *)lists[i]->pdata[j]);
    if (variant->kind == BUILD_DEVICE)
        g_string_append_printf(key, "%d %d %d %d %d", arithmetic->fma, arithmetic->ftz, arithmetic->fast_math,
                               arithmetic->approximate_division, arithmetic->approximate_sqrt);
    for (const char *const *name = variant->math_functions; name && *name; name++)
        g_string_append_printf(key, "%s%s ", *name, g_strcmp0(*name, variant->cuda_function) == 0 ? "*" : "");
    return g_string_free(key, false);
}

static const struct build_job *find_job(struct compiler *compiler, const struct plan *plan,
                                        const struct variant *variant, const struct build *host,
                                        const struct build *library)
{
    g_autofree char *key = job_key(plan, variant);
    g_mutex_lock(&compiler->lock);
    struct build_job *job = g_hash_table_lookup(compiler->jobs, key);
    if (!job) {
        job = g_new0(struct build_job, 1);
        job->unit = unit_new(&compiler->toolkit, plan);
        job->variant = *variant;
        job->variant.math_functions = (const char *const *)g_strdupv((char **)variant->math_functions);
        job->variant.cuda_function = g_intern_string(variant->cuda_function);
        job->host = host;
        job->library = library;
        g_hash_table_insert(compiler->jobs, g_steal_pointer(&key), job);
        g_thread_pool_push(compiler->workers, job, NULL);
    }
    g_mutex_unlock(&compiler->lock);
    return job;
}

void compiler_start(struct compiler *compiler, const struct plan *plan, const struct variant *variant)
{
    g_assert(!variant->cuda_function); /* start its BUILD_CUDA_MATH instead */
    find_job(compiler, plan, variant, NULL, NULL);
}

const struct build *compiler_get(struct compiler *compiler, const struct plan *plan,
                                 const struct variant *variant, GError **error)
{
    const struct build *host = NULL, *library = NULL;
    if (variant->cuda_function) {
        struct variant functions = {.kind = BUILD_CUDA_MATH, .math_functions = variant->math_functions};
        host = compiler_get(compiler, plan, &(struct variant){.kind = BUILD_HOST}, error);
        library = host ? compiler_get(compiler, plan, &functions, error) : NULL;
        if (!library)
            return NULL;
    }
    const struct build_job *job = find_job(compiler, plan, variant, host, library);
    g_thread_pool_move_to_front(compiler->workers, (void *)job);
    g_mutex_lock(&compiler->lock);
    while (!job->done)
        g_cond_wait(&compiler->job_done, &compiler->lock);
    g_mutex_unlock(&compiler->lock);
    if (job->error)
        g_propagate_error(error, g_error_copy(job->error));
    return job->build;
}

const struct data_type *compiler_parameter_type(struct compiler *compiler, const struct plan *plan,
                                                unsigned kernel, unsigned parameter)
{
    /* That leaves in the cache what the types are read from. */
    if (cache_is_on())
        compiler_get(compiler, plan, &(struct variant){.kind = BUILD_HOST_DEBUG}, NULL);
    const struct build *build = compiler_get(compiler, plan, &(struct variant){.kind = BUILD_TYPES}, NULL);
    const GPtrArray *types = build && !build->from_ptx ? build->parameter_types->pdata[kernel] : NULL;
    return types && parameter < types->len ? types->pdata[parameter] : NULL;
}

GPtrArray *compiler_declarations(struct compiler *compiler, const struct plan *plan, GError **error)
{
    struct unit *unit = unit_new(&compiler->toolkit, plan);
    GPtrArray *declarations = unit_is_ptx(unit)               ? g_ptr_array_new()
                              : unit_make_folder(unit, error) ? unit_declarations(unit, error)
                                                              : NULL;
    unit_free(unit);
    return declarations;
}
