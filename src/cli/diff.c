#include "diff/diff.h"
#include "cli/checks.h"
#include "cli/commands.h"
#include "cli/parting.h"
#include "diff/ranks.h"
#include "diff/slice.h"
#include "diff/usage.h"
#include "page/diff_page.h"
#include "report/diff_report.h"
#include "report/terminal.h"

enum {
    OPTION_REF = OPTION_OWN,
    OPTION_ONLY,
    OPTION_SLICE,
    OPTION_TRANSPOSE,
    OPTION_KEY,
    OPTION_JOIN,
    OPTION_RAW,
    OPTION_NO_MPI,
    OPTION_EXCLUDE,
    OPTION_IGNORE_ATTRIBUTE,
    OPTION_IGNORE,
    OPTION_DECIMAL,
    OPTION_LOG,
    OPTION_FOLLOW,
    OPTION_NO_DANGLING,
    OPTION_EPSILON,
    OPTION_EXCLUDE_PATH,
    OPTION_EXCLUDE_ATTRIBUTE,
    OPTION_ERROR_STACK,
};

enum { LISTED_BY_DEFAULT = 20, MOST_LISTED = 1000000000 };

static const struct option_spec own_options[] = {
    {OPTION_REF, "ref", "FILE", "also say which of A and B is nearer FILE"},
    {OPTION_ONLY, "only", "GLOB", "compare only these arrays, columns or log fields"},
    {OPTION_SLICE, "slice", "[GLOB=]RANGES", "compare a part of each array, as in NumPy: 1:-1,1:-1"},
    {OPTION_TRANSPOSE, "transpose", NULL, "reverse B's axes, as between Fortran and C"},
    {OPTION_KEY, "key", "NAME", "match rows by this array or column, such as an id"},
    {OPTION_JOIN, "join", "AXIS", "a folder's files are the pieces of one, along this axis"},
    {OPTION_RAW, "raw", "TYPE", "read plain binary: f32, i64, f64be; fortran:f64 for records"},
    {OPTION_EXCLUDE, "exclude", "GLOB", "leave out these objects, members, columns or files"},
    {OPTION_IGNORE_ATTRIBUTE, "ignore-attribute", "GLOB", "leave out these attributes"},
    {OPTION_FOLLOW, "follow-symlinks", NULL, "compare only the data behind links, not the links"},
    {OPTION_IGNORE, "ignore", "REGEX", "skip the lines of a text that match, such as timings"},
    {OPTION_DECIMAL, "decimal", "MARK", "point or comma, for text that leaves it open"},
    {OPTION_LOG, "log", NULL, "read text line by line, never as a delimited table"},
    {OPTION_NO_MPI, "no-mpi", NULL, "work alone, even under mpirun"},
    {'r', "report", NULL, "list the elements that fail"},
    {'n', "count", "N", "list up to N for each array (default 20)"},
    {'v', "verbose", "[=N]", "as -r, and show every array and finding"},
    {'q', "quiet", NULL, "print nothing; the exit status is the answer"},
    {0},
};

static const struct option_spec h5diff_options[] = {
    {'d', "delta", "X", "h5diff's --atol"},
    {'p', "relative", "X", "h5diff's --rtol"},
    {OPTION_EPSILON, "use-system-epsilon", NULL, "pass floats within their type's epsilon, absolute"},
    {OPTION_EXCLUDE_PATH, "exclude-path", "PATH", "leave out one object"},
    {OPTION_EXCLUDE_ATTRIBUTE, "exclude-attribute", "PATH", "leave out the attributes of one object"},
    {OPTION_NO_DANGLING, "no-dangling-links", NULL, "a link that leads nowhere is an error"},
    {'c', "compare", NULL, NULL},
    {'N', "nan", NULL, NULL},
    {OPTION_ERROR_STACK, "enable-error-stack", "[=N]", NULL},
    {0},
};

/* What the user chose beside the comparison's own options. */
struct command_choices {
    bool verbose, quiet, works_alone;
    struct raw_layout raw;
};

static bool add_slice(struct diff_options *options, const char *argument, GError **error)
{
    struct array_slice *slice = slice_parse(argument, error);
    if (!options->slices)
        options->slices = g_ptr_array_new_with_free_func((GDestroyNotify)slice_free);
    if (slice)
        g_ptr_array_add(options->slices, slice);
    return slice;
}

static bool add_regex(struct diff_options *options, const char *pattern, GError **error)
{
    GRegex *regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, error);
    if (!regex) {
        g_prefix_error(error, "--ignore: ");
        return false;
    }
    if (!options->ignored_lines)
        options->ignored_lines = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    g_ptr_array_add(options->ignored_lines, regex);
    return true;
}

static bool take_option(const struct given_option *option, struct diff_options *options,
                        struct command_choices *choices, GError **error)
{
    static const char *const marks[] = {"point", "comma", NULL};
    int mark = 0;
    switch (option->id) {
    case 'd': return tolerances_add(&options->tolerances, TOLERANCE_ATOL, option->value, error);
    case 'p': return tolerances_add(&options->tolerances, TOLERANCE_RTOL, option->value, error);
    case 'n': return option_integer(option, 1, MOST_LISTED, &options->list_limit, error);
    case 'q': choices->quiet = true; break;
    case 'v':
    case 'r':
        choices->verbose |= option->id == 'v';
        options->list_limit = options->list_limit ? options->list_limit : LISTED_BY_DEFAULT;
        return !option->value || option_integer(option, 0, 3, &(guint64){0}, error);
    case OPTION_REF: options->reference = option->value; break;
    case OPTION_ONLY: diff_options_add(&options->only, option->value); break;
    case OPTION_SLICE: return add_slice(options, option->value, error);
    case OPTION_JUNIT: options->keep_all = true; break;
    case OPTION_TRANSPOSE: options->transpose = true; break;
    case OPTION_KEY: options->key = option->value; break;
    case OPTION_JOIN: options->join = option->value; break;
    case OPTION_NO_MPI: choices->works_alone = true; break;
    case OPTION_RAW:
        options->raw = &choices->raw;
        return raw_layout_parse(&choices->raw, option->value) ||
               fail(error,
                    "--raw wants a type such as f32, f64, i32, u8, c128, f64be or fortran:f64, not '%s'",
                    option->value);
    case OPTION_EXCLUDE: diff_options_add(&options->excluded, option->value); break;
    case OPTION_EXCLUDE_PATH: diff_options_add(&options->excluded_paths, option->value); break;
    case OPTION_IGNORE_ATTRIBUTE: diff_options_add(&options->ignored_attributes, option->value); break;
    case OPTION_EXCLUDE_ATTRIBUTE: diff_options_add(&options->bare_paths, option->value); break;
    case OPTION_FOLLOW: options->follow_links = true; break;
    case OPTION_NO_DANGLING: options->refuse_dangling = true; break;
    case OPTION_EPSILON: options->system_epsilon = true; break;
    case OPTION_LOG: options->as_log = true; break;
    case OPTION_IGNORE: return add_regex(options, option->value, error);
    case OPTION_DECIMAL:
        if (!option_choice(option, marks, &mark, error))
            return false;
        options->decimal = mark ? DECIMAL_COMMA : DECIMAL_POINT;
        break;
    default: break;
    }
    return true;
}

static bool read_options(const struct invocation *invocation, struct diff_options *options,
                         struct command_choices *choices, GError **error)
{
    for (int i = 0; i < invocation->option_count; i++)
        if (!take_option(&invocation->options[i], options, choices, error))
            return false;
    if (choices->quiet && (choices->verbose || invocation->json))
        return fail(error, "-q prints nothing, so it cannot go with -v or --json");
    return checks_read_tolerances(invocation, &options->tolerances, error);
}

/* Ranks work together only if this is the same for all. */
static char *describe_command(const struct invocation *invocation)
{
    g_autofree char *folder = g_get_current_dir();
    GString *text = g_string_new(folder);
    for (char **operand = invocation->operands; *operand; operand++)
        g_string_append_printf(text, "%s\n", *operand);
    for (int i = 0; i < invocation->option_count; i++) {
        const struct given_option *option = &invocation->options[i];
        g_string_append_printf(text, "%d=%s\n", option->id, option->value ? option->value : "");
    }
    return g_string_free(text, false);
}

static void print_result(const struct invocation *invocation, const struct diff_inputs *inputs,
                         const struct command_choices *choices, const struct diff_result *result)
{
    if (invocation->json)
        diff_report_json(inputs, result);
    else if (!choices->quiet)
        diff_report_print(inputs, result, choices->verbose);
}

/* Ends the ranks' work together. */
static struct diff_result *compare(const struct diff_inputs *inputs, struct diff_options *options,
                                   GError **error)
{
    g_autoptr(diff_result) result = *error ? NULL : diff_compare(inputs, options, error);
    if (!check_options_applied(inputs, options, result, error))
        g_clear_pointer(&result, diff_result_free);
    ranks_finish(g_steal_pointer(&options->ranks), result ? diff_headline(result) : "failed");
    return g_steal_pointer(&result);
}

static enum status diff(const struct invocation *invocation, GError **error)
{
    char **operands = invocation->operands;
    if (names_recordings(invocation))
        return diff_recordings(invocation, error);
    const char *object = operands[2];
    struct diff_inputs inputs = {
        {operands[0], operands[1]}, {object, object && operands[3] ? operands[3] : object}, NULL};
    g_autoptr(GHashTable) met = g_hash_table_new(g_str_hash, g_str_equal);
    struct diff_options options = {.met = met};
    struct command_choices choices = {0};
    g_autofree char *command = describe_command(invocation);
    if (read_options(invocation, &options, &choices, error) && !choices.works_alone)
        options.ranks = ranks_start(command, error);
    /* The first rank reports, and its status is the job's. A launcher shows it a terminal, whatever its own
     * output is. */
    const bool reports = !options.ranks || options.ranks->own == 0;
    terminal.color &= !options.ranks || terminal.color_is_forced;
    struct junit *junit = NULL;
    struct page *page = NULL;
    if (!*error && reports &&
        !(checks_open_page(invocation, true, &page, error) &&
          checks_open_junit(invocation, "fpcompare diff", &junit, error)))
        ranks_note_failure(options.ranks, (*error)->message);
    options.keep_all = options.keep_all || choices.verbose || invocation->json;
    options.wants_hints = !choices.quiet || page;
    options.sink = page && !options.ranks ? &page_map_sink : NULL;
    g_autoptr(diff_result) result = compare(&inputs, &options, error);
    diff_options_clear(&options);
    if (!reports) {
        g_clear_error(error);
        return STATUS_SAME;
    }
    if (result) {
        print_result(invocation, &inputs, &choices, result);
        page_add_diff(page, &inputs, result, choices.verbose);
        diff_report_junit(&inputs, result, junit);
    } else {
        junit_add(junit, "fpcompare", "diff", JUNIT_ERROR, (*error)->message);
    }
    bool passed = result && diff_passes(result, error);
    junit_finish(junit, *error ? NULL : error);
    page_finish(page, error);
    return passed ? STATUS_SAME : STATUS_DIFFERENT;
}

const struct command diff_command = {
    .name = "diff",
    .operands = "A B [OBJECT [OBJECT_B]]",
    .summary = "compare two files of arrays, text outputs or folders",
    .description = "Says where and by how much A and B differ, in ULPs and in absolute and relative terms. "
                   "Each is HDF5, "
                   "NetCDF, npy, npz, safetensors, VTK, XDMF, Zarr, an AMReX plotfile, raw binary, a dump of "
                   "'run', a log, "
                   "a table, or a folder of these. OBJECT limits the comparison to one group or array.\n"
                   "h5diff's command lines work. Under mpirun the ranks share the work.",
    .examples = "fpcompare diff gpu.h5 cpu.h5 --ulp 4\n"
                "fpcompare diff gpu.nc cpu.nc --rtol 1e-12 --atol 'u*=1e-18' --ref exact.nc\n"
                "fpcompare diff gpu/ cpu/ --join 0 --key id --only 'pos*'\n"
                "fpcompare diff gpu.log cpu.log --ignore 'wall time'",
    .min_operands = 2,
    .max_operands = 4,
    .options = {check_options, own_options, h5diff_options},
    .run = diff,
};
