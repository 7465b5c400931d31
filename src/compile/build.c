/* The steps from a unit to one build. */
#include "base/text.h"
#include "compile/ptxas.h"
#include "compile/rewrite.h"
#include "compile/unit.h"
#include "number/numbers.h"

#define MATH_PROBE "fpcompare_math_probe"

static struct build *build_new(const char *name, bool from_ptx)
{
    struct build *build = g_new0(struct build, 1);
    build->kernels = g_ptr_array_new_with_free_func(g_free);
    build->variables = g_ptr_array_new_with_free_func(g_free);
    build->kernel_types = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    build->variable_types = g_array_new(false, false, sizeof(struct cxx_type));
    build->parameter_types = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    build->type_pool = data_pool_new();
    build->from_ptx = from_ptx;
    build->name = g_strdup(name);
    return build;
}

void build_free(struct build *build)
{
    if (!build)
        return;
    g_clear_pointer(&build->module, ptx_module_free);
    g_bytes_unref(build->cubin);
    g_ptr_array_unref(build->kernels);
    g_ptr_array_unref(build->variables);
    g_ptr_array_unref(build->kernel_types);
    g_array_unref(build->variable_types);
    g_ptr_array_unref(build->parameter_types);
    g_ptr_array_unref(build->type_pool);
    g_free(build->name);
    g_free(build->ptx);
    g_free(build->ptxas_options);
    g_free(build->flags);
    g_free(build->environment_flags);
    g_free(build->compiler);
    g_free(build->arch);
    g_free(build->source_hash);
    g_free(build);
}

/* The prelude takes effect only with -rdc. */
static char *nvcc_flags(const struct toolkit *toolkit, const struct variant *variant)
{
    if (variant->kind == BUILD_HOST)
        return g_strdup(" -rdc=true -fmad=false -lineinfo");
    if (variant->kind != BUILD_DEVICE)
        return g_strdup(" -rdc=true -fmad=false -G");
    g_autofree char *arithmetic = flags_for_device(&toolkit->flags, variant->arithmetic);
    return g_strconcat(" -lineinfo", arithmetic, NULL);
}

/* The flags as the user would type them, with the macros and folders that the wrapper stands in for. */
static void record_flags(const struct unit *unit, const char *flags, struct build *build)
{
    const struct environment_flags *environment = &unit->toolkit->flags;
    GString *all = g_string_new(environment->passed_on[FLAGS_BEFORE]->str);
    g_string_append_printf(all, " -arch=%s" COMMON_FLAGS "%s", unit->toolkit->arch, flags);
    for (unsigned i = 0; i < unit->defines->len; i++)
        g_string_append_printf(all, " -D%s", text_shell_word(unit->defines->pdata[i]));
    for (unsigned i = 1; i < unit->folders->len; i++)
        g_string_append_printf(all, " -I%s", text_shell_word(unit->folders->pdata[i]));
    g_string_append(all, environment->passed_on[FLAGS_AFTER]->str);
    build->flags = g_strchug(g_string_free(all, false));
    build->environment_flags = g_strchug(g_strdup(environment->all->str));
}

/* BUILD_TYPES gives nvcc the very command of BUILD_HOST_DEBUG, so the cache has one answer for both. */
static bool run_nvcc(const struct unit *unit, const struct variant *variant, struct build *build,
                     GError **error)
{
    bool is_debug = variant->kind == BUILD_HOST_DEBUG || variant->kind == BUILD_TYPES;
    g_autofree char *flags = nvcc_flags(unit->toolkit, variant), *complaint = NULL;
    g_autofree char *questions = is_debug ? probe_signatures(unit) : probe_questions(unit);
    g_autofree char *prelude = variant->kind == BUILD_DEVICE ? NULL : math_prelude();
    g_autoptr(GString) before = g_string_new(prelude);
    g_string_append_printf(before, "\n%s", probe_definitions);
    /* The prelude should keep this as a call. With -G the call is not a direct one. */
    if (variant->kind == BUILD_HOST)
        g_string_append(before,
                        "extern \"C\" __device__ double " MATH_PROBE "(double x) { return exp(x); }\n");
    record_flags(unit, flags, build);
    /* nvcc has ptxas check its PTX, which the other builds of the source make needless for -G. So there ptxas
     * is given something quicker to do. */
    const char *step = is_debug ? "-ptx -Xptxas=--version" : "-ptx";
    build->ptx = unit_compile(unit, step, flags, before->str, questions, &complaint, error);
    return complaint ? diagnose(unit, complaint, error) : build->ptx != NULL;
}

static bool compile_source(const struct unit *unit, const struct variant *variant, struct build *build,
                           GError **error)
{
    return run_nvcc(unit, variant, build, error) && probe_take_answers(unit, build, error);
}

static bool parse(const struct ptx_origin *origin, struct build *build, GError **error)
{
    g_autofree char *name = g_strconcat(build->from_ptx ? "" : "the PTX of ", origin->name, NULL);
    g_clear_pointer(&build->module, ptx_module_free);
    build->module = ptx_parse(build->ptx, name, origin->name_file, origin->context, error);
    return build->module != NULL;
}

static bool apply_rewrite(const struct ptx_origin *origin, const struct variant *variant, struct build *build,
                          GError **error)
{
    bool device = variant->kind == BUILD_DEVICE;
    enum ftz ftz = device ? variant->arithmetic.ftz : FTZ_OFF;
    struct rewrite rewrite = {.pin_rounding = device && !variant->arithmetic.fma,
                              .flush_f32 = build->from_ptx && ftz != FTZ_OFF,
                              .flush_rest = ftz == FTZ_ALL};
    if (!rewrite.pin_rounding && !rewrite.flush_f32 && !rewrite.flush_rest)
        return true;
    g_autofree char *original = build->ptx;
    build->ptx = rewrite_ptx(original, build->module, rewrite);
    return parse(origin, build, error);
}

static bool check_kernels(const struct unit *unit, const struct build *build, GError **error)
{
    for (unsigned i = 0; i < build->kernels->len; i++) {
        const struct ptx_function *function = ptx_find_function(build->module, build->kernels->pdata[i]);
        const struct use *use = &g_array_index(unit->kernels, struct use, i);
        if (!function || !function->is_kernel)
            return fail(error, "%s:%d: '%s' in %s is not a __global__ function", unit->case_path, use->line,
                        use->name, unit->source_path);
        if (!function->is_defined)
            return fail(error,
                        "%s:%d: %s declares '%s', but its body is elsewhere; make that file the source",
                        unit->case_path, use->line, unit->source_path, use->name);
    }
    return true;
}

/* A compiler that ignores the prelude says nothing, and the reference would be no better than FP64. */
static bool check_prelude(const struct build *build, GError **error)
{
    const struct ptx_function *probe = ptx_find_function(build->module, MATH_PROBE);
    for (unsigned i = 0; probe && i < probe->statements->len; i++) {
        const struct ptx_statement *statement = &g_array_index(probe->statements, struct ptx_statement, i);
        for (size_t j = 0; ptx_is(statement->opcode, "call") && j < statement->operand_count; j++)
            if (statement->operands[j].kind == OPERAND_NAME &&
                math_function_find(statement->operands[j].name))
                return true;
    }
    return fail(error,
                "%s does not keep math functions as calls, which the reference needs; "
                "name an nvcc from 12.2 to 13.4 in FPCOMPARE_NVCC",
                build->compiler);
}

static void describe(struct build *build)
{
    g_autoptr(GRegex) banner = g_regex_new("compilation tools, release .*, V([0-9.]+)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *version =
        g_regex_match(banner, build->ptx, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    build->compiler = build->from_ptx ? g_strdup("given PTX") : g_strjoin(" ", "nvcc", version, NULL);
    build->arch = g_strdup_printf("sm_%u", build->module->target);
}

/* From parsed PTX to what a side runs. */
static bool finish(const struct toolkit *toolkit, const struct ptx_origin *origin,
                   const struct variant *variant, struct build *build, GError **error)
{
    describe(build);
    if (!apply_rewrite(origin, variant, build, error))
        return false;
    if (variant->kind != BUILD_DEVICE)
        return true;
    build->ptxas_options =
        g_strconcat(toolkit->flags.for_ptxas->str, variant->arithmetic.fma ? "" : " --fmad=false", NULL);
    if (toolkit->gpu_arch)
        build->cubin = ptxas_assemble(toolkit, build->name, build->ptx, build->ptxas_options, error);
    return !toolkit->gpu_arch || build->cubin;
}

struct build *build_from_ptx(const struct toolkit *toolkit, char *ptx, const struct ptx_origin *origin,
                             const struct variant *variant, GError **error)
{
    struct build *build = build_new(origin->name, origin->is_given);
    build->ptx = ptx;
    build->toolkit = toolkit;
    if (!parse(origin, build, error) || !finish(toolkit, origin, variant, build, error))
        g_clear_pointer(&build, build_free);
    return build;
}

bool build_registers(const struct toolkit *toolkit, const struct build *build, const char *kernel,
                     unsigned *registers, GError **error)
{
    return ptxas_registers(toolkit, build->name, build->ptx, build->ptxas_options, kernel, registers, error);
}

static bool take_ptx(const struct unit *unit, const struct variant *variant, struct build *build,
                     GError **error)
{
    const struct arithmetic *arithmetic = &variant->arithmetic;
    build->ptx = g_strdup(g_bytes_get_data(unit->source, NULL));
    if (variant->kind != BUILD_DEVICE)
        return true;
    if (arithmetic->fast_math)
        return fail(error, "%s: --fast-math needs the .cu file, since PTX is compiled already", build->name);
    if (arithmetic->approximate_division || arithmetic->approximate_sqrt)
        return fail(error, "%s: -prec-div and -prec-sqrt need the .cu file, since PTX is compiled already",
                    build->name);
    return true;
}

static bool read_types(const struct unit *unit, const struct variant *variant, struct build *build,
                       GError **error)
{
    if (!run_nvcc(unit, variant, build, error))
        return false;
    g_autofree char *types = debug_types_without_code(build->ptx);
    g_autoptr(GBytes) cubin = ptxas_assemble(unit->toolkit, build->name, types, " -g --compile-only", error);
    if (cubin)
        debug_types_read(build, unit->kernels->len, cubin);
    return cubin != NULL;
}

static bool make(const struct unit *unit, const struct variant *variant, struct build *build, GError **error)
{
    if (variant->kind == BUILD_CUDA_MATH) {
        build->ptx = cuda_math_compile(unit->toolkit, variant->math_functions, error);
        return build->ptx != NULL;
    }
    if (variant->kind == BUILD_TYPES)
        return build->from_ptx || read_types(unit, variant, build, error);
    const struct ptx_origin origin = {unit->source_path, build->from_ptx, unit_name_file, (void *)unit};
    if (!(build->from_ptx ? take_ptx : compile_source)(unit, variant, build, error) ||
        !parse(&origin, build, error))
        return false;
    if (build->from_ptx && !ptx_source_resolve(unit, build, error))
        return false;
    if (!check_kernels(unit, build, error) || !finish(unit->toolkit, &origin, variant, build, error))
        return false;
    return build->from_ptx || variant->kind != BUILD_HOST || check_prelude(build, error);
}

struct build *build_make(const struct unit *unit, const struct variant *variant, GError **error)
{
    struct build *build = build_new(unit->source_path, unit_is_ptx(unit));
    build->source_hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, unit->source);
    build->toolkit = unit->toolkit;
    if (!make(unit, variant, build, error))
        g_clear_pointer(&build, build_free);
    return build;
}
