/* cicc runs on the kept input with the user's own options, except for those that choose the arithmetic. So
 * a variant sees exactly the macros and headers that the program was built with. */
#include "program/recompile.h"

#include "compile/cache.h"
#include "number/numbers.h"

#define SEPARATE_COMPILATION "--device-c"

static bool has_option(const struct kept_file *file, const char *option)
{
    return g_strv_contains((const char *const *)file->command, option);
}

struct arithmetic kept_file_arithmetic(const struct kept_file *file)
{
    bool fast_math = has_option(file, "-fast-math");
    return (struct arithmetic){.fma = !has_option(file, "-fmad=0"),
                               .ftz = !fast_math && has_option(file, "-ftz=1") ? FTZ_F32 : FTZ_OFF,
                               .fast_math = fast_math,
                               .approximate_division = !fast_math && has_option(file, "-prec_div=0"),
                               .approximate_sqrt = !fast_math && has_option(file, "-prec_sqrt=0")};
}

/* What nvcc tells cicc for this arithmetic. */
static char *arithmetic_options(struct arithmetic arithmetic)
{
    bool flushes = arithmetic.fast_math || arithmetic.ftz != FTZ_OFF;
    return g_strdup_printf("-ftz=%d -prec_div=%d -prec_sqrt=%d -fmad=%d%s", flushes,
                           !arithmetic.fast_math && !arithmetic.approximate_division,
                           !arithmetic.fast_math && !arithmetic.approximate_sqrt, arithmetic.fma,
                           arithmetic.fast_math ? " -fast-math --gen_div_approx_ftz" : "");
}

/* As in compile/build.c, a host build has IEEE arithmetic without contraction, and its prelude takes effect
 * only under separate compilation. */
static char *variant_options(const struct variant *variant)
{
    if (variant->kind == BUILD_DEVICE)
        return arithmetic_options(variant->arithmetic);
    g_autofree char *plain = arithmetic_options((struct arithmetic){0});
    return g_strjoin(" ", plain, SEPARATE_COMPILATION,
                     variant->kind == BUILD_HOST ? "-generate-line-info" : "-g -O0", NULL);
}

static bool is_replaced(const char *option, const struct variant *variant)
{
    return g_regex_match_simple(
               "^(-w|-(ftz|prec_div|prec_sqrt|fmad)=.|-fast-math|--gen_div_approx_ftz|-lto|-gen-lto.*)$",
               option, G_REGEX_RAW, 0) ||
           (variant->kind != BUILD_DEVICE &&
            g_regex_match_simple("^(-g|-O.|--debug_mode|-generate-line-info|" SEPARATE_COMPILATION ")$",
                                 option, G_REGEX_RAW, 0));
}

/* The cicc that built the file may be gone, or on another machine. Then the toolkit's own has a try. */
static char **cicc_command(const struct kept_file *file, const struct toolkit *toolkit,
                           const struct variant *variant)
{
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    bool is_there = g_file_test(file->command[0], G_FILE_TEST_IS_EXECUTABLE) || !toolkit->root;
    g_autofree char *cicc =
        is_there ? g_strdup(file->command[0]) : g_build_filename(toolkit->root, "nvvm/bin/cicc", NULL);
    g_strv_builder_add(command, cicc);
    for (char **option = file->command + 1; *option; option++)
        if (!is_replaced(*option, variant))
            g_strv_builder_add(command, *option);
    g_autofree char *chosen = variant_options(variant);
    g_autofree char *rest =
        g_strconcat(chosen,
                    " -w --module_id_file_name module_id --gen_c_file_name host.c "
                    "--stub_file_name stub.c --gen_device_file_name device.c input.ii -o output.ptx",
                    NULL);
    g_auto(GStrv) words = g_strsplit(rest, " ", -1);
    for (char **word = words; *word; word++)
        g_strv_builder_add(command, *word);
    return g_strv_builder_end(command);
}

static char *cicc_input(const struct kept_file *file, const struct variant *variant)
{
    if (variant->kind == BUILD_DEVICE)
        return g_strdup(file->preprocessed);
    g_autofree char *prelude = math_prelude();
    return g_strconcat(file->preprocessed, "\n# 1 \"/usr/include/fpcompare-prelude.h\"\n", prelude, NULL);
}

static char *run_cicc(const struct toolkit *toolkit, char **command, const char *input, const char *module_id,
                      GError **error)
{
    g_autofree char *folder = scratch_make_folder(&toolkit->scratch, error), *complaint = NULL;
    if (!folder || !scratch_write(folder, "input.ii", input, error) ||
        !scratch_write(folder, "module_id", module_id, error))
        return NULL;
    /* nvcc's profile would set this, by which cicc finds the library of math functions. */
    g_autofree char *library = g_canonicalize_filename("../../libdevice", command[0]);
    g_autofree char *setting = g_strconcat("NVVMIR_LIBRARY_DIR=", library, NULL);
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_ptr_array_add(words, "/usr/bin/env");
    g_ptr_array_add(words, setting);
    for (size_t i = 0; i <= g_strv_length(command); i++)
        g_ptr_array_add(words, command[i]);
    if (!scratch_run(&toolkit->scratch, folder, (const char *const *)words->pdata, &complaint, error))
        return NULL;
    if (!complaint)
        return scratch_read(folder, "output.ptx", NULL, error);
    fail(error, "cannot compile the program's device code again, which needs the toolkit that built it: %.*s",
         (int)strcspn(complaint, "\n"), complaint);
    return NULL;
}

static char *run_cicc_or_recall(const struct kept_file *file, const struct toolkit *toolkit,
                                const struct variant *variant, GError **error)
{
    g_auto(GStrv) command = cicc_command(file, toolkit, variant);
    g_autofree char *input = cicc_input(file, variant), *options = g_strjoinv(" ", command);
    g_autofree char *arguments = g_strjoin(" ", options, file->module_id, NULL);
    g_autofree char *key = toolkit_key(toolkit, "nvcc", arguments, input);
    char *ptx = key ? cache_get_text(key) : NULL;
    if (ptx)
        return ptx;
    ptx = run_cicc(toolkit, command, input, file->module_id, error);
    if (ptx && key)
        cache_put_text(key, ptx);
    return ptx;
}

/* Separate compilation puts this before each name that is private to the file. */
static char *without_private_prefix(const struct kept_file *file, char *ptx)
{
    g_autofree char *given = ptx;
    g_autofree char *prefix =
        g_strdup_printf("__nv_static_%zu_%s_", strlen(file->module_id), file->module_id);
    g_auto(GStrv) pieces = g_strsplit(given, prefix, -1);
    return g_strjoinv("", pieces);
}

char *kept_file_compile(const struct kept_file *file, const struct toolkit *toolkit,
                        const struct variant *variant, GError **error)
{
    g_autofree char *own = arithmetic_options(kept_file_arithmetic(file)), *wanted = variant_options(variant);
    if (g_str_equal(own, wanted) && *file->ptx)
        return g_strdup(file->ptx);
    char *ptx = run_cicc_or_recall(file, toolkit, variant, error);
    return ptx && !has_option(file, SEPARATE_COMPILATION) ? without_private_prefix(file, ptx) : ptx;
}
