#include "compile/toolkit.h"

#include "compile/cache.h"
#include "compile/inputs.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_ARCH "sm_90"
/* Change this whenever the same key, or the same list of inputs, would come to mean something else. */
#define CACHE_FORMAT "2"

/* The variables that nvcc, its profile, the host compiler or the loader read. */
static const char compilers_variable[] =
    "^(NVCC\\w*|NVVM\\w*|CICC\\w*|PTXAS\\w*|OCG\\w*|CUDAFE\\w*|(SYSTEM_)?INCLUDES|PATH|CPATH|"
    "\\w+_INCLUDE_PATH|GCC_\\w+|COMPILER_PATH|CCC_\\w+|LD_LIBRARY_PATH|LD_PRELOAD)=";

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

static bool refuse_without_nvcc(GError **error)
{
    if (g_getenv("FPCOMPARE_NVCC"))
        return fail(error, "cannot run nvcc: FPCOMPARE_NVCC is '%s', which is no program",
                    g_getenv("FPCOMPARE_NVCC"));
    return fail(error, "cannot find nvcc on PATH, in $CUDA_HOME or in /usr/local/cuda; install the CUDA "
                       "toolkit (./dev does; no GPU is needed), or name nvcc in FPCOMPARE_NVCC");
}

char *toolkit_find_nvcc(GError **error)
{
    g_autofree char *found = find_nvcc();
    if (!found) {
        refuse_without_nvcc(error);
        return NULL;
    }
    /* nvcc looks for the rest of the toolkit beside the name that it was started by. */
    g_autofree char *real = realpath(found, NULL);
    return g_canonicalize_filename(real && g_str_has_suffix(real, "/nvcc") ? real : found, NULL);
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
    *toolkit = (struct toolkit){.nvcc = toolkit_find_nvcc(NULL), .gpu_arch = g_strdup(gpu_arch)};
    toolkit->search_logs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    toolkit->root = toolkit->nvcc ? g_canonicalize_filename("../..", toolkit->nvcc) : NULL;
    if (!flags_read(&toolkit->flags, error))
        return false;
    const char *default_arch = gpu_arch ? gpu_arch : DEFAULT_ARCH;
    toolkit->arch = read_arch(arch ? arch : default_arch, error);
    if (!toolkit->arch || !scratch_open(&toolkit->scratch, error))
        return false;
    for (int place = 0; place < FLAG_PLACE_COUNT; place++)
        toolkit->scratch.environment = g_environ_setenv(toolkit->scratch.environment, flag_variables[place],
                                                        toolkit->flags.passed_on[place]->str, true);
    return true;
}

void toolkit_clear(struct toolkit *toolkit)
{
    scratch_clear(&toolkit->scratch);
    flags_clear(&toolkit->flags);
    g_clear_pointer(&toolkit->search_logs, g_hash_table_unref);
    g_free(toolkit->nvcc);
    g_free(toolkit->root);
    g_free(toolkit->arch);
    g_free(toolkit->gpu_arch);
}

/* A script that stands in for nvcc, as on many clusters, may lie apart from the toolkit. Then nvcc is asked.
 */
static char *toolkit_program(const struct toolkit *toolkit, const char *program)
{
    if (g_str_equal(program, "nvcc"))
        return g_strdup(toolkit->nvcc);
    g_autofree char *folder = g_path_get_dirname(toolkit->nvcc),
                    *beside = g_build_filename(folder, program, NULL);
    if (g_file_test(beside, G_FILE_TEST_IS_EXECUTABLE))
        return g_steal_pointer(&beside);
    g_autofree char *log = toolkit_log(toolkit, toolkit->scratch.path, "nvcc", "--dryrun -E -x cu /dev/null");
    const char label[] = "#$ _HERE_=", *line = log ? strstr(log, label) : NULL;
    if (!line)
        return g_steal_pointer(&beside);
    const char *real_folder = line + strlen(label);
    return g_strdup_printf("%.*s/%s", (int)strcspn(real_folder, "\n"), real_folder, program);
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

bool toolkit_run(const struct toolkit *toolkit, const char *folder, const char *program,
                 const char *arguments, char **complaint, GError **error)
{
    if (!toolkit->nvcc)
        return refuse_without_nvcc(error);
    g_auto(GStrv) command = command_of(toolkit, program, arguments);
    return scratch_run(&toolkit->scratch, folder, (const char *const *)command, complaint, error);
}

char *toolkit_log(const struct toolkit *toolkit, const char *folder, const char *program,
                  const char *arguments)
{
    g_auto(GStrv) command = toolkit->nvcc ? command_of(toolkit, program, arguments) : NULL;
    return command ? scratch_log(&toolkit->scratch, folder, (const char *const *)command) : NULL;
}

char *toolkit_key(const struct toolkit *toolkit, const char *program, const char *arguments, const char *text)
{
    if (!toolkit->nvcc || !cache_is_on())
        return NULL;
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    g_autofree char *path = toolkit_program(toolkit, program);
    digest_text(digest, CACHE_FORMAT);
    digest_stamp(digest, path);
    digest_text(digest, arguments);
    digest_text(digest, text);
    g_autoptr(GRegex) matters = g_regex_new(compilers_variable, G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) environment = g_strdupv(toolkit->scratch.environment);
    digest_sort(environment);
    for (char **variable = environment; *variable; variable++)
        if (g_regex_match(matters, *variable, 0, NULL))
            digest_text(digest, *variable);
    return g_strdup(g_checksum_get_string(digest));
}

char *toolkit_compile_own(const struct toolkit *toolkit, const char *source, const char *options,
                          const char *what, GError **error)
{
    g_autofree char *arguments = g_strconcat("-ptx -w ", options, " own.cu -o own.ptx", NULL);
    g_autofree char *key = toolkit_key(toolkit, "nvcc", arguments, source), *complaint = NULL;
    char *ptx = key ? cache_get_text(key) : NULL;
    if (ptx)
        return ptx;
    g_autofree char *folder = scratch_make_folder(&toolkit->scratch, error);
    if (!folder || !scratch_write(folder, "own.cu", source, error) ||
        !toolkit_run(toolkit, folder, "nvcc", arguments, &complaint, error))
        return NULL;
    if (complaint)
        fail(error, "nvcc cannot build %s: %.*s", what, (int)strcspn(complaint, "\n"), complaint);
    ptx = complaint ? NULL : scratch_read(folder, "own.ptx", NULL, error);
    if (ptx && key)
        cache_put_text(key, ptx);
    return ptx;
}
