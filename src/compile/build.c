/* The steps from a unit to one build. */
#include "compile/rewrite.h"
#include "compile/unit.h"

#define MATH_PROBE "fpcompare_math_probe"

static struct build *build_new(const struct unit *unit)
{
    struct build *build = g_new0(struct build, 1);
    build->kernels = g_ptr_array_new_with_free_func(g_free);
    build->variables = g_ptr_array_new_with_free_func(g_free);
    build->kernel_types = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    build->variable_types = g_array_new(false, false, sizeof(struct cxx_type));
    build->from_ptx = unit_is_ptx(unit);
    build->source_hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, unit->source);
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
    g_free(build->ptx);
    g_free(build->compiler);
    g_free(build->arch);
    g_free(build->source_hash);
    g_free(build);
}

/* The prelude takes effect only with -rdc. Fast math implies FMA, so the flag for that comes after it. */
static char *nvcc_flags(const struct variant *variant)
{
    const struct arithmetic *arithmetic = &variant->arithmetic;
    if (variant->kind != BUILD_DEVICE)
        return g_strconcat(" -rdc=true -fmad=false ", variant->kind == BUILD_HOST ? "-lineinfo" : "-G", NULL);
    return g_strconcat(" -lineinfo", arithmetic->fast_math ? " --use_fast_math" : "",
                       arithmetic->fma ? "" : " -fmad=false", arithmetic->ftz == FTZ_OFF ? "" : " -ftz=true",
                       NULL);
}

/* A function that the prelude should keep as a call, or NULL. With -G the call is not a direct one. */
static const char *probed_function(const struct variant *variant)
{
    static const char *const candidates[] = {"exp", "log", "sin", "erf", "cbrt"};
    for (size_t i = 0; variant->kind == BUILD_HOST && i < G_N_ELEMENTS(candidates); i++)
        if (!variant->left_inline || !g_strv_contains(variant->left_inline, candidates[i]))
            return candidates[i];
    return NULL;
}

static bool run_nvcc(const struct unit *unit, const struct variant *variant, struct build *build,
                     GError **error)
{
    g_autofree char *flags = nvcc_flags(variant), *questions = probe_questions(unit), *complaint = NULL;
    g_autofree char *prelude = variant->kind == BUILD_DEVICE ? NULL : math_prelude(variant->left_inline);
    g_autoptr(GString) before = g_string_new(prelude);
    g_string_append_printf(before, "\n%s", probe_definitions);
    if (probed_function(variant))
        g_string_append_printf(before,
                               "extern \"C\" __device__ double " MATH_PROBE "(double x) { return %s(x); }\n",
                               probed_function(variant));
    build->ptx = unit_compile(unit, "-ptx", flags, before->str, questions, &complaint, error);
    if (complaint)
        return diagnose(unit, complaint, error);
    return build->ptx && probe_take_answers(unit, build, error);
}

static bool parse(const struct unit *unit, struct build *build, GError **error)
{
    g_autofree char *name = g_strconcat(build->from_ptx ? "" : "the PTX of ", unit->source_path, NULL);
    g_clear_pointer(&build->module, ptx_module_free);
    build->module = ptx_parse(build->ptx, name, unit_name_file, (void *)unit, error);
    return build->module != NULL;
}

static bool apply_rewrite(const struct unit *unit, const struct variant *variant, struct build *build,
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
    return parse(unit, build, error);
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

/* The toolkit's ptxas, since a driver older than the toolkit refuses its PTX. */
static bool assemble(const struct unit *unit, const struct variant *variant, struct build *build,
                     GError **error)
{
    const struct toolkit *toolkit = unit->toolkit;
    const char *arch = g_str_has_prefix(toolkit->arch, toolkit->gpu_arch) ? toolkit->arch : toolkit->gpu_arch;
    g_autofree char *complaint = NULL;
    g_autofree char *options =
        g_strdup_printf("-arch=%s --fmad=%s", arch, variant->arithmetic.fma ? "true" : "false");
    build->cubin = cached_ptxas(unit, build->ptx, options, &complaint, error);
    return complaint ? diagnose(unit, complaint, error) : build->cubin != NULL;
}

static bool take_ptx(const struct unit *unit, const struct variant *variant, struct build *build,
                     GError **error)
{
    build->ptx = g_strdup(g_bytes_get_data(unit->source, NULL));
    return variant->kind != BUILD_DEVICE || !variant->arithmetic.fast_math ||
           fail(error, "%s: --fast-math needs the .cu file, since PTX is compiled already",
                unit->source_path);
}

static bool make(const struct unit *unit, const struct variant *variant, struct build *build, GError **error)
{
    if (!(build->from_ptx ? take_ptx : run_nvcc)(unit, variant, build, error) || !parse(unit, build, error) ||
        (build->from_ptx && !ptx_source_resolve(unit, build, error)))
        return false;
    describe(build);
    if (!check_kernels(unit, build, error) || !apply_rewrite(unit, variant, build, error))
        return false;
    if (variant->kind == BUILD_DEVICE)
        return !unit->toolkit->gpu_arch || assemble(unit, variant, build, error);
    return build->from_ptx || !probed_function(variant) || check_prelude(build, error);
}

struct build *build_make(const struct unit *unit, const struct variant *variant, GError **error)
{
    struct build *build = build_new(unit);
    if (make(unit, variant, build, error))
        return build;
    build_free(build);
    return NULL;
}
