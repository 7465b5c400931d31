#include "gpu/run.h"

static bool allocate_arrays(struct gpu_run *run, GError **error)
{
    for (unsigned i = 0; i < run->plan->arrays->len; i++)
        if (!CALL(run->gpu, error, cuMemAlloc, &run->arrays[i], plan_array_bytes(plan_array(run->plan, i))))
            return false;
    return true;
}

static bool upload_constants(struct gpu_run *run, GError **error)
{
    g_autoptr(GByteArray) all = g_byte_array_new();
    for (unsigned i = 0; i < run->plan->constants->len; i++) {
        struct plan_constant *constant = run->plan->constants->pdata[i];
        g_hash_table_insert(run->constant_offsets, constant, GUINT_TO_POINTER(all->len));
        g_byte_array_append(all, constant->bytes->data, constant->bytes->len);
    }
    return all->len == 0 || (CALL(run->gpu, error, cuMemAlloc, &run->constants, all->len) &&
                             CALL(run->gpu, error, cuMemcpyHtoD, run->constants, all->data, all->len));
}

/* An array that nothing wrote holds zeros, so that runs can be compared. */
static bool initialize_arrays(struct gpu_run *run, GError **error)
{
    struct gpu *gpu = run->gpu;
    for (unsigned i = 0; i < run->plan->arrays->len; i++) {
        const struct plan_array *array = plan_array(run->plan, i);
        size_t size = plan_array_bytes(array);
        if (array->initial ? !CALL(gpu, error, cuMemcpyHtoD, run->arrays[i], array->initial, size)
                           : !CALL(gpu, error, cuMemsetD8Async, run->arrays[i], 0, size, gpu->stream))
            return false;
    }
    return CALL(gpu, error, cuStreamSynchronize, gpu->stream);
}

/* Past 48 KiB a kernel has to be allowed its shared memory. */
static bool allow_shared_memory(struct gpu_run *run, unsigned kernel, GError **error)
{
    const struct plan_launch *most = NULL;
    for (unsigned i = 0; i < run->plan->launches->len; i++) {
        const struct plan_launch *launch = run->plan->launches->pdata[i];
        if (launch->kernel == kernel && launch->shared_bytes > (most ? most->shared_bytes : 0))
            most = launch;
    }
    if (!most || CALL(run->gpu, NULL, cuFuncSetAttribute, run->kernels[kernel].function,
                      CU_FUNCTION_MAX_DYNAMIC_SHARED, (int)most->shared_bytes))
        return true;
    return fail(error, "%s:%d: the %s cannot give a block %u bytes of shared memory; ask for less",
                run->plan->case_path, most->line, run->gpu->info.name, most->shared_bytes);
}

static bool load_module(struct gpu_run *run, GError **error)
{
    struct gpu *gpu = run->gpu;
    const struct build *build = run->build;
    if (!CALL(gpu, error, cuModuleLoadData, &run->module, g_bytes_get_data(build->cubin, NULL))) {
        g_prefix_error(error, "the driver (%s) cannot load what %s built, and may need an older nvcc: ",
                       gpu->info.driver, build->compiler);
        return false;
    }
    for (unsigned i = 0; i < build->kernels->len; i++) {
        struct gpu_kernel *kernel = &run->kernels[i];
        if (!CALL(gpu, error, cuModuleGetFunction, &kernel->function, run->module,
                  build->kernels->pdata[i]) ||
            !CALL(gpu, error, cuFuncGetAttribute, &kernel->max_threads, CU_FUNCTION_MAX_THREADS,
                  kernel->function) ||
            !allow_shared_memory(run, i, error))
            return false;
    }
    for (unsigned i = 0; i < build->variables->len; i++)
        if (!CALL(gpu, error, cuModuleGetGlobal, &run->variables[i], NULL, run->module,
                  build->variables->pdata[i]))
            return false;
    return true;
}

struct gpu_run *gpu_run_new(struct gpu *gpu, const struct plan *plan, const struct build *build,
                            GError **error)
{
    struct gpu_run *run = g_new(struct gpu_run, 1);
    *run = (struct gpu_run){gpu,
                            plan,
                            build,
                            .kernels = g_new0(struct gpu_kernel, plan->kernels->len),
                            .arrays = g_new0(cu_address, plan->arrays->len),
                            .variables = g_new0(cu_address, plan->variables->len),
                            .constant_offsets = g_hash_table_new(NULL, NULL)};
    if (gpu_check_memory(gpu, plan, error) && allocate_arrays(run, error) && upload_constants(run, error) &&
        load_module(run, error) && initialize_arrays(run, error))
        return run;
    gpu_run_free(run);
    return NULL;
}

static bool release(struct gpu_run *run)
{
    bool works = gpu_enter(run->gpu, NULL) &&
                 (!run->replay.graph || CALL(run->gpu, NULL, cuGraphExecDestroy, run->replay.graph)) &&
                 (!run->module || CALL(run->gpu, NULL, cuModuleUnload, run->module));
    for (unsigned i = 0; works && i < run->plan->arrays->len && run->arrays[i]; i++)
        works = CALL(run->gpu, NULL, cuMemFree, run->arrays[i]);
    return works && (!run->constants || CALL(run->gpu, NULL, cuMemFree, run->constants));
}

void gpu_run_free(struct gpu_run *run)
{
    if (!run)
        return;
    if (!release(run))
        run->gpu->broken = true;
    g_hash_table_unref(run->constant_offsets);
    g_free(run->variables);
    g_free(run->arrays);
    g_free(run->kernels);
    g_free(run);
}

bool gpu_run_read(struct gpu_run *run, unsigned array, void *values, GError **error)
{
    return gpu_enter(run->gpu, error) && CALL(run->gpu, error, cuMemcpyDtoH, values, run->arrays[array],
                                              plan_array_bytes(plan_array(run->plan, array)));
}

double gpu_run_seconds(const struct gpu_run *run)
{
    return run->seconds;
}
