#include "watch/switches.h"

#include "base/progress.h"
#include "injection/protocol.h"

/* None of these changes the code of a kernel. */
static const struct {
    const char *library; /* part of a path that shows the framework */
    const char *variable, *value;
    const char *effect;
} SWITCHES[] = {
    {"/cupy/", "CUPY_COMPILE_WITH_PTX", "1", "CuPy shows its PTX"},
    {"/libtorch_cuda", "PYTORCH_NO_CUDA_MEMORY_CACHING", "1",
     "each tensor is an allocation of its own; set it to 0 if the program captures graphs"},
    {"/jaxlib/", "XLA_PYTHON_CLIENT_ALLOCATOR", "cuda_async", "each array is an allocation of its own"},
    {"/jaxlib/", "XLA_PYTHON_CLIENT_PREALLOCATE", "false", "JAX takes no pool"},
    {"/jaxlib/", "XLA_FLAGS",
     "--xla_gpu_generate_line_info=true --xla_gpu_enable_command_buffer= --xla_gpu_autotune_level=3",
     "JAX keeps its PTX, launches its kernels one by one, and tunes them with no test data"},
};

char **add_watch_switches(char **environment, const struct toolkit *toolkit)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SWITCHES); i++)
        environment = g_environ_setenv(environment, SWITCHES[i].variable, SWITCHES[i].value, false);
    g_autofree char *folders = g_strdup_printf("%1$s/extras/CUPTI/lib64:%1$s/lib64:%1$s/lib",
                                               toolkit->root ? toolkit->root : "/usr/local/cuda");
    return g_environ_setenv(environment, CUPTI_FOLDERS_VARIABLE, folders, false);
}

void announce_watch_switches(int process_id)
{
    static bool was_said[G_N_ELEMENTS(SWITCHES)];
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", process_id), *libraries = NULL;
    if (!g_file_get_contents(path, &libraries, NULL, NULL))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(SWITCHES); i++) {
        if (was_said[i] || g_getenv(SWITCHES[i].variable) || !strstr(libraries, SWITCHES[i].library))
            continue;
        was_said[i] = true;
        progress_note("The program runs with %s='%s', so that %s.", SWITCHES[i].variable, SWITCHES[i].value,
                      SWITCHES[i].effect);
    }
}
