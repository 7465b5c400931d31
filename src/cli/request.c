#include "cli/request.h"

#include "base/text.h"
#include "compile/flags.h"
#include "number/numbers.h"

enum { DEFAULT_PRECISION = 256, MAX_REPEAT = 100000, MAX_BUDGET = 1000000, MAX_GPU_INDEX = 1023 };
enum { MAX_STEM = 160, HASH_DIGITS = 8 };

enum {
    OPTION_NOFMA = OPTION_SETTINGS,
    OPTION_FTZ,
    OPTION_FAST_MATH,
    OPTION_TPB,
    OPTION_STEPS,
    OPTION_SET,
    OPTION_REPEAT,
    OPTION_PRECISION,
    OPTION_REFERENCE,
    OPTION_NO_CPU,
    OPTION_DEVICE,
    OPTION_ARCH,
    OPTION_FORCE,
    OPTION_STRICT,
    OPTION_BUDGET,
};

// clang-format off
#define SIDE_OPTIONS \
    {OPTION_NOFMA, "nofma", NULL, "do not fuse multiplies and adds on the device"}, \
    {OPTION_FTZ, "ftz", "[=f32]", \
     "flush subnormals to zero on the device; =f32 flushes floats only, as nvcc does"}, \
    {OPTION_FAST_MATH, "fast-math", NULL, "build for the device with nvcc's --use_fast_math"}, \
    {OPTION_PRECISION, "precision", "BITS", "of the MPFR reference (default 256)"}, \
    {OPTION_REFERENCE, "reference", "KIND", \
     "mpfr (default); dd, which is quicker; gpu, for large runs; or none"}, \
    {OPTION_DEVICE, "device", "WHICH", \
     "auto (default: emulate where there is no GPU), gpu, gpu:N or emulated"}, \
    {OPTION_ARCH, "arch", "ARCH", "build for ARCH, such as sm_80 (default: the GPU's own)"}, \
    {'I', "include", "DIR", "look for headers in DIR too"}, \
    {'D', "define", "NAME[=VALUE]", "define a macro"}, \
    {OPTION_FORCE, "force", NULL, \
     "go on with a kernel that seems endless, or whose defect could hang the GPU"}
// clang-format on

const struct option_spec side_options[] = {SIDE_OPTIONS, {0}};

const struct option_spec request_options[] = {
    SIDE_OPTIONS,
    {OPTION_TPB, "tpb", "N", "threads a block, 1 to 1024 (default 256)"},
    {OPTION_STEPS, "steps", "N", "the same as --set steps=N"},
    {OPTION_SET, "set", "NAME=VALUE", "set a parameter of the case; 'fpcompare list' shows them"},
    {OPTION_REPEAT, "repeat", "N", "run the device N times, and show how far the results spread"},
    {OPTION_BUDGET, "budget", "SECONDS",
     "check a sample of launches and blocks, if all would take the CPU longer"},
    {OPTION_NO_CPU, "no-cpu", NULL, "dump the device's result alone, with no checks and no verdict"},
    {OPTION_STRICT, "strict", NULL, "count a race as a defect even if it was shown to be harmless"},
    {'o', "output", "FILE", "where the dump goes, or a folder for it (default: fpcompare-out/)"},
    {0},
};

static bool read_unsigned(const struct given_option *option, unsigned min, unsigned max, unsigned *value,
                          GError **error)
{
    guint64 wide = 0;
    bool read = option_integer(option, min, max, &wide, error);
    *value = (unsigned)wide;
    return read;
}

static bool read_device(const struct given_option *option, struct settings *settings, GError **error)
{
    const char *value = option->value;
    guint64 index = 0;
    if (g_str_equal(value, "auto"))
        settings->device = DEVICE_AUTO;
    else if (g_str_equal(value, "emulated"))
        settings->device = DEVICE_EMULATED;
    else if (g_str_equal(value, "gpu") ||
             (g_str_has_prefix(value, "gpu:") &&
              g_ascii_string_to_unsigned(value + strlen("gpu:"), 10, 0, MAX_GPU_INDEX, &index, NULL)))
        settings->device = DEVICE_GPU;
    else
        return fail(error, "%s wants auto, gpu, gpu:N or emulated, not '%s'", option->spelling, value);
    settings->gpu_index = (int)index;
    return true;
}

static bool read_budget(const struct given_option *option, double *seconds, GError **error)
{
    char *end = NULL;
    *seconds = g_ascii_strtod(option->value, &end);
    return (!*end && *seconds > 0 && *seconds <= MAX_BUDGET) ||
           fail(error, "%s wants a number of seconds above 0 and at most %d, not '%s'", option->spelling,
                MAX_BUDGET, option->value);
}

static bool check_form(const struct given_option *option, const char *pattern, const char *wanted,
                       GError **error)
{
    return g_regex_match_simple(pattern, option->value, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0) ||
           fail(error, "%s wants %s, not '%s'", option->spelling, wanted, option->value);
}

static bool same_name(const char *assignment, const char *other)
{
    return strncmp(assignment, other, strcspn(assignment, "=") + 1) == 0;
}

/* A later value for a name takes the place of an earlier one. */
static void set_parameter(GPtrArray *parameters, char *assignment)
{
    for (guint i = parameters->len; i-- > 0;)
        if (same_name(assignment, parameters->pdata[i]))
            g_ptr_array_remove_index(parameters, i);
    g_ptr_array_add(parameters, assignment);
}

static bool read_option(struct request *request, const struct given_option *option, GError **error)
{
    struct settings *settings = &request->settings;
    unsigned steps;
    int choice = FTZ_ALL;
    bool read = true;
    switch (option->id) {
    case OPTION_NOFMA: settings->arithmetic.fma = false; return true;
    case OPTION_FAST_MATH: settings->arithmetic.fast_math = true; return true;
    case OPTION_NO_CPU: settings->cpu = false; return true;
    case OPTION_FORCE: settings->force = true; return true;
    case OPTION_STRICT: settings->strict = true; return true;
    case 'o': request->output = option->value; return true;
    case 'I': g_ptr_array_add(request->includes, option->value); return true;
    case OPTION_DEVICE: return read_device(option, settings, error);
    case OPTION_BUDGET: return read_budget(option, &settings->budget, error);
    case OPTION_REPEAT: return read_unsigned(option, 1, MAX_REPEAT, &settings->repeat, error);
    case OPTION_PRECISION:
        return read_unsigned(option, MIN_PRECISION, MAX_PRECISION, &settings->precision, error);
    case OPTION_TPB:
        request->tpb_given = true;
        return read_unsigned(option, 1, MAX_TPB, &settings->arithmetic.tpb, error);
    case OPTION_FTZ:
        read = !option->value || option_choice(option, ftz_names, &choice, error);
        settings->arithmetic.ftz = (enum ftz)choice;
        return read;
    case OPTION_REFERENCE:
        request->reference_given = true;
        read = option_choice(option, reference_names, &choice, error);
        settings->reference = (enum reference_kind)choice;
        return read;
    case OPTION_STEPS:
        read = read_unsigned(option, 1, G_MAXINT, &steps, error);
        set_parameter(request->parameters, g_strdup_printf("steps=%u", steps));
        return read;
    case OPTION_SET:
        set_parameter(request->parameters, g_strdup(option->value));
        return check_form(option, "^[^=]+=", "NAME=VALUE", error);
    case 'D':
        g_ptr_array_add(request->defines, option->value);
        return check_form(option, "^[A-Za-z_]\\w*(\\([\\w, .]*\\))?(=[^\\n]*)?$", "NAME or NAME=VALUE",
                          error);
    case OPTION_ARCH: settings->arch = option->value; return true;
    default: return true;
    }
}

static char **terminated(GPtrArray *list)
{
    g_ptr_array_add(list, NULL);
    return (char **)list->pdata;
}

bool request_read(struct request *request, const struct invocation *invocation, GError **error)
{
    *request = (struct request){
        .settings = {.arithmetic = {.tpb = DEFAULT_TPB},
                     .precision = DEFAULT_PRECISION,
                     .repeat = 1,
                     .cpu = true},
        .parameters = g_ptr_array_new_with_free_func(g_free),
        .includes = g_ptr_array_new(),
        .defines = g_ptr_array_new(),
    };
    if (!flags_read_arithmetic(&request->settings.arithmetic, error))
        return false;
    for (int i = 0; i < invocation->option_count; i++)
        if (!read_option(request, &invocation->options[i], error))
            return false;
    struct settings *settings = &request->settings;
    settings->parameters = terminated(request->parameters);
    settings->includes = terminated(request->includes);
    settings->defines = terminated(request->defines);
    if (!settings->cpu && !request->reference_given)
        settings->reference = REFERENCE_NONE;
    return settings->cpu || settings->reference == REFERENCE_NONE ||
           fail(error, "--no-cpu leaves out the reference too, so it needs --reference none");
}

void request_clear(struct request *request)
{
    g_ptr_array_unref(request->parameters);
    g_ptr_array_unref(request->includes);
    g_ptr_array_unref(request->defines);
}

static void append_choices(GString *stem, const struct request *request)
{
    const struct settings *settings = &request->settings;
    if (!settings->arithmetic.fma)
        g_string_append(stem, ".nofma");
    if (settings->arithmetic.ftz != FTZ_OFF)
        g_string_append(stem, settings->arithmetic.ftz == FTZ_F32 ? ".ftz-f32" : ".ftz");
    if (settings->arithmetic.fast_math)
        g_string_append(stem, ".fast-math");
    if (settings->arithmetic.approximate_division)
        g_string_append(stem, ".approx-div");
    if (settings->arithmetic.approximate_sqrt)
        g_string_append(stem, ".approx-sqrt");
    if (request->tpb_given)
        g_string_append_printf(stem, ".tpb%u", settings->arithmetic.tpb);
    if (settings->repeat > 1)
        g_string_append_printf(stem, ".repeat%u", settings->repeat);
    static const char *const references[] = {
        [REFERENCE_DD] = ".dd", [REFERENCE_NONE] = ".no-reference", [REFERENCE_GPU] = ".gpu-reference"};
    if (settings->budget > 0)
        g_string_append_printf(stem, ".budget%g", settings->budget);
    if (settings->reference != REFERENCE_MPFR)
        g_string_append(stem, settings->cpu ? references[settings->reference] : ".no-cpu");
    else if (settings->precision != DEFAULT_PRECISION)
        g_string_append_printf(stem, ".mpfr%u", settings->precision);
    if (settings->device == DEVICE_EMULATED)
        g_string_append(stem, ".emulated");
    else if (settings->gpu_index)
        g_string_append_printf(stem, ".gpu%d", settings->gpu_index);
    if (settings->arch)
        g_string_append_printf(stem, ".%s", settings->arch);
}

/* steps=20 as ".steps20", and spread=racy as ".spread-racy". */
static void append_assignment(GString *stem, const char *assignment)
{
    g_auto(GStrv) parts = g_strsplit(assignment, "=", 2);
    const char *name = parts[0], *value = parts[1] ? parts[1] : "";
    bool touch = !*value || (g_ascii_isdigit(*value) && !g_ascii_isdigit(name[strlen(name) - 1]));
    g_string_append_printf(stem, ".%s%s%s", name, touch ? "" : "-", value);
}

char *request_dump_stem(const struct request *request, const char *name, const GPtrArray *parameters)
{
    g_autoptr(GString) exact = g_string_new(NULL);
    append_choices(exact, request);
    /* In the case's order, so that the order of the options plays no part. */
    for (guint i = 0; parameters && i < parameters->len; i++)
        for (char **assignment = request->settings.parameters; *assignment; assignment++)
            if (same_name(*assignment, parameters->pdata[i]))
                append_assignment(exact, *assignment);
    for (char **define = request->settings.defines; *define; define++)
        append_assignment(exact, *define);
    g_string_append(exact, request->rank ? request->rank : "");

    size_t room = MAX_STEM - MIN(strlen(name), MAX_STEM);
    g_autofree char *plain = g_strndup(exact->str, room);
    g_strcanon(plain, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._+-", '_');
    if (g_str_equal(plain, exact->str))
        return g_strconcat(name, plain, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, exact->str, -1);
    return g_strdup_printf("%s%s.%.*s", name, plain, HASH_DIGITS, hash);
}

static guint64 number_in(const char *variable)
{
    return g_getenv(variable) ? g_ascii_strtoull(g_getenv(variable), NULL, 10) : 0;
}

void request_take_rank(struct request *request)
{
    static const struct {
        const char *count, *rank;
    } launchers[] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
                     {"PMI_SIZE", "PMI_RANK"},
                     {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}};
    for (size_t i = 0; !request->rank && i < G_N_ELEMENTS(launchers); i++)
        if (number_in(launchers[i].count) > 1)
            request->rank = text_format(".rank%" G_GUINT64_FORMAT, number_in(launchers[i].rank));
    if (!request->rank || request_folder(request))
        return;
    size_t stem = strlen(request->output) - (g_str_has_suffix(request->output, ".h5") ? strlen(".h5") : 0);
    request->output =
        text_format("%.*s%s%s", (int)stem, request->output, request->rank, request->output + stem);
}

const char *request_folder(const struct request *request)
{
    const char *output = request->output ? request->output : "fpcompare-out/";
    return g_str_has_suffix(output, "/") || g_file_test(output, G_FILE_TEST_IS_DIR) ? output : NULL;
}

char *request_path(const struct request *request, const char *stem, const char *ending)
{
    const char *folder = request_folder(request);
    g_autofree char *name = g_strconcat(stem, ending, NULL);
    return folder ? g_build_filename(folder, name, NULL) : g_strdup(request->output);
}
