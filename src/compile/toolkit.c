/* Finds the CUDA toolkit and runs its programs. */
#include "compile/unit.h"

#include <stdlib.h>

#define DEFAULT_ARCH "sm_90"

static char *nvcc_under(const char *root)
{
    g_autofree char *path = root ? g_build_filename(root, "bin", "nvcc", NULL) : NULL;
    return path ? g_find_program_in_path(path) : NULL;
}

static char *find_nvcc(void)
{
    const char *roots[] = {g_getenv("CUDA_HOME"), g_getenv("CUDA_PATH"), "/usr/local/cuda"};
    if (g_getenv("FPCOMPARE_NVCC"))
        return g_find_program_in_path(g_getenv("FPCOMPARE_NVCC"));
    char *nvcc = g_find_program_in_path("nvcc");
    for (size_t i = 0; !nvcc && i < G_N_ELEMENTS(roots); i++)
        nvcc = nvcc_under(roots[i]);
    if (nvcc)
        return nvcc;
    /* ./dev installs a toolkit beside the build folder. */
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *beside = self ? g_canonicalize_filename("../../.cuda/toolkit", self) : NULL;
    return nvcc_under(beside);
}

static char *read_arch(const char *arch, GError **error)
{
    g_autoptr(GRegex) form = g_regex_new("^(?:sm_|compute_)?([0-9]{2,3}[af]?)\\z", 0, 0, NULL);
    if (g_regex_match(form, arch, 0, NULL))
        return g_regex_replace(form, arch, -1, 0, "sm_\\1", 0, NULL);
    fail(error, "--arch must look like " DEFAULT_ARCH ", but is '%s'", arch);
    return NULL;
}

bool toolkit_open(struct toolkit *toolkit, const char *arch, const char *gpu_arch, GError **error)
{
    toolkit->gpu_arch = g_strdup(gpu_arch);
    toolkit->arch = read_arch(arch ? arch : gpu_arch ? gpu_arch : DEFAULT_ARCH, error);
    g_autofree char *found = find_nvcc();
    if (found) {
        /* nvcc looks for the rest of the toolkit beside the name that it was started by. */
        char *real = realpath(found, NULL);
        toolkit->nvcc = g_canonicalize_filename(real && g_str_has_suffix(real, "/nvcc") ? real : found, NULL);
        toolkit->root = g_canonicalize_filename("../..", toolkit->nvcc);
        free(real);
    }
    return toolkit->arch && scratch_open(&toolkit->scratch, error);
}

void toolkit_clear(struct toolkit *toolkit)
{
    g_free(toolkit->scratch.path);
    g_free(toolkit->nvcc);
    g_free(toolkit->root);
    g_free(toolkit->arch);
    g_free(toolkit->gpu_arch);
}

char *toolkit_program(const struct toolkit *toolkit, const char *program)
{
    g_autofree char *folder = g_path_get_dirname(toolkit->nvcc);
    return g_str_equal(program, "nvcc") ? g_strdup(toolkit->nvcc) : g_build_filename(folder, program, NULL);
}

static char **command_of(const struct toolkit *toolkit, const char *program, const char *arguments)
{
    g_autofree char *path = toolkit_program(toolkit, program);
    g_auto(GStrv) words = g_strsplit(arguments, " ", -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, path);
    for (char **word = words; *word; word++)
        g_strv_builder_add(builder, *word);
    return g_strv_builder_end(builder);
}

char *toolkit_log(const struct unit *unit, const char *program, const char *arguments)
{
    g_auto(GStrv) command = command_of(unit->toolkit, program, arguments);
    return scratch_log(&unit->toolkit->scratch, unit->folder, (const char *const *)command);
}

bool toolkit_run(const struct unit *unit, const char *program, const char *arguments, char **complaint,
                 GError **error)
{
    const struct toolkit *toolkit = unit->toolkit;
    if (!toolkit->nvcc && g_getenv("FPCOMPARE_NVCC"))
        return fail(error, "cannot run nvcc: FPCOMPARE_NVCC is '%s', which is no program",
                    g_getenv("FPCOMPARE_NVCC"));
    if (!toolkit->nvcc)
        return fail(error, "cannot find nvcc on PATH, in $CUDA_HOME or in /usr/local/cuda; install the CUDA "
                           "toolkit (./dev does; no GPU is needed), or name nvcc in FPCOMPARE_NVCC");
    g_auto(GStrv) command = command_of(toolkit, program, arguments);
    return scratch_run(&toolkit->scratch, unit->folder, (const char *const *)command, complaint, error);
}
