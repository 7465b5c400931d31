#include "device/driver.h"

#include <dlfcn.h>
#include <string.h>

#define OR_EMULATE "; to go on without it, use --device emulated"

const char *gpu_result_text(const struct gpu *gpu, cu_result result)
{
    const char *text = NULL;
    return gpu->cuGetErrorString(result, &text) == 0 && text ? text : "unknown error";
}

bool gpu_check(const struct gpu *gpu, cu_result result, const char *call, GError **error)
{
    return result == 0 ||
           fail(error, "the GPU failed: %s (error %d from %s)", gpu_result_text(gpu, result), result, call);
}

/* Returns the first symbol that is missing, or NULL. */
static const char *find_functions(struct gpu *gpu, void *library)
{
#define AS_ENTRY(name, version, ...) {#name version, &gpu->name},
    const struct {
        const char *symbol;
        void *member;
    } entries[] = {DRIVER_FUNCTIONS(AS_ENTRY)};
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) {
        void *function = dlsym(library, entries[i].symbol);
        if (!function)
            return entries[i].symbol;
        memcpy(entries[i].member, &function, sizeof function);
    }
    return NULL;
}

/* The library stays loaded: it keeps threads of its own. */
static bool count_devices(struct gpu *gpu, int *count, GError **error)
{
    *count = 0;
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return !g_file_test("/dev/nvidia0", G_FILE_TEST_EXISTS) ||
               fail(error, "there is a GPU, but its driver cannot be loaded: %s" OR_EMULATE, dlerror());
    const char *missing = find_functions(gpu, library);
    if (missing)
        return fail(error, "the CUDA driver has no %s, so it is older than 11.4; update it" OR_EMULATE,
                    missing);
    cu_result result = gpu->cuInit(0);
    if (result == CU_NO_DEVICE || result == CU_STUB_LIBRARY)
        return true;
    if (result != 0)
        return fail(error, "the CUDA driver cannot start: %s (error %d)" OR_EMULATE,
                    gpu_result_text(gpu, result), result);
    return CALL(gpu, error, cuDeviceGetCount, count);
}

static bool describe(struct gpu *gpu, int index, GError **error)
{
    struct gpu_info *info = &gpu->info;
    int version, major, minor;
    if (!CALL(gpu, error, cuDeviceGet, &gpu->device, index) ||
        !CALL(gpu, error, cuDriverGetVersion, &version) ||
        !CALL(gpu, error, cuDeviceGetName, info->name, sizeof info->name - 1, gpu->device) ||
        !CALL(gpu, error, cuDeviceGetAttribute, &major, CU_DEVICE_MAJOR, gpu->device) ||
        !CALL(gpu, error, cuDeviceGetAttribute, &minor, CU_DEVICE_MINOR, gpu->device))
        return false;
    g_snprintf(info->driver, sizeof info->driver, "CUDA %d.%d", version / 1000, version % 1000 / 10);
    g_snprintf(info->arch, sizeof info->arch, "sm_%d%d", major, minor);
    return true;
}

static void *start(void *pointer)
{
    struct gpu *gpu = pointer;
    GError **error = &gpu->start_error;
    gpu->broken = !CALL(gpu, error, cuDevicePrimaryCtxRetain, &gpu->context, gpu->device) ||
                  !CALL(gpu, error, cuCtxSetCurrent, gpu->context) ||
                  !CALL(gpu, error, cuStreamCreate, &gpu->stream, 0) ||
                  !CALL(gpu, error, cuEventCreate, &gpu->started, 0) ||
                  !CALL(gpu, error, cuEventCreate, &gpu->finished, 0);
    return NULL;
}

/* Leaves the name empty where there is no GPU. Makes no context, and so is quick. */
static bool find_device(struct gpu *gpu, int index, GError **error)
{
    int count;
    if (!count_devices(gpu, &count, error))
        return false;
    if (count > 0 && index >= count)
        return fail(error, "there is no GPU %d: they are numbered from 0, and %s %d", index,
                    g_getenv("CUDA_VISIBLE_DEVICES") ? "CUDA_VISIBLE_DEVICES leaves" : "this machine has",
                    count);
    return count == 0 || describe(gpu, index, error);
}

bool gpu_open(int index, struct gpu **gpu, GError **error)
{
    struct gpu found = {0};
    *gpu = NULL;
    if (!find_device(&found, index, error))
        return false;
    if (!*found.info.name)
        return true;
    *gpu = g_memdup2(&found, sizeof found);
    (*gpu)->starter = g_thread_new("gpu-start", start, *gpu);
    return true;
}

bool gpu_open_chosen(const struct settings *settings, struct gpu **gpu, GError **error)
{
    *gpu = NULL;
    if (settings->device != DEVICE_EMULATED && !gpu_open(settings->gpu_index, gpu, error))
        return false;
    if (settings->device == DEVICE_GPU && !*gpu)
        return fail(error, "--device gpu: %s; --device emulated runs without",
                    g_getenv("CUDA_VISIBLE_DEVICES") ? "no GPU is found under this CUDA_VISIBLE_DEVICES"
                                                     : "this machine has no NVIDIA GPU or driver");
    return true;
}

bool gpu_enter(struct gpu *gpu, GError **error)
{
    if (gpu->starter)
        g_thread_join(g_steal_pointer(&gpu->starter));
    if (gpu->start_error)
        return fail(error, "%s" OR_EMULATE, gpu->start_error->message);
    if (gpu->broken)
        return fail(error,
                    "the GPU cannot be used again after a fault; run the remaining cases by themselves");
    return CALL(gpu, error, cuCtxSetCurrent, gpu->context);
}

/* The stream and the events go with the context. Nothing can be done here about a failure. */
void gpu_close(struct gpu *gpu)
{
    if (!gpu)
        return;
    if (gpu_enter(gpu, NULL))
        CALL(gpu, NULL, cuDevicePrimaryCtxRelease, gpu->device);
    g_clear_error(&gpu->start_error);
    g_free(gpu->downloads);
    g_free(gpu);
}

const struct gpu_info *gpu_info(const struct gpu *gpu)
{
    return &gpu->info;
}

static bool check_fit(const struct gpu *gpu, const char *who, uint64_t needed, size_t room, const char *which,
                      GError **error)
{
    return needed <= room ||
           fail(error, "%s: its arrays take %.3g GB, and the %s has %.3g GB %s; use a smaller size", who,
                (double)needed * 1e-9, gpu->info.name, (double)room * 1e-9, which);
}

bool gpu_check_capacity(int index, const char *who, uint64_t bytes, bool *present, GError **error)
{
    struct gpu gpu = {0};
    size_t total;
    if (!find_device(&gpu, index, error))
        return false;
    *present = *gpu.info.name;
    return !*present || (CALL(&gpu, error, cuDeviceTotalMem, &total, gpu.device) &&
                         check_fit(&gpu, who, bytes, total, "in all", error));
}

bool gpu_check_memory(struct gpu *gpu, const char *who, uint64_t bytes, GError **error)
{
    size_t available, total;
    return gpu_enter(gpu, error) && CALL(gpu, error, cuMemGetInfo, &available, &total) &&
           check_fit(gpu, who, bytes, available, "free", error);
}
