#include "diff/diff.h"
#include "cli/checks.h"
#include "cli/commands.h"
#include "report/diff_report.h"

enum {
    OPTION_REF = OPTION_OWN,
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
    {OPTION_EXCLUDE, "exclude", "GLOB", "leave out these objects, members, columns or files"},
    {OPTION_IGNORE_ATTRIBUTE, "ignore-attribute", "GLOB", "leave out these attributes"},
    {OPTION_FOLLOW, "follow-symlinks", NULL, "compare only the data behind links, not the links"},
    {OPTION_IGNORE, "ignore", "REGEX", "skip the lines of a text that match, such as timings"},
    {OPTION_DECIMAL, "decimal", "MARK", "point or comma, for text that leaves it open"},
    {OPTION_LOG, "log", NULL, "read text line by line, never as a delimited table"},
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

struct output {
    bool verbose, quiet;
};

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
                        struct output *output, GError **error)
{
    static const char *const marks[] = {"point", "comma", NULL};
    int mark = 0;
    switch (option->id) {
    case 'd': return tolerances_add(&options->tolerances, TOLERANCE_ATOL, option->value, error);
    case 'p': return tolerances_add(&options->tolerances, TOLERANCE_RTOL, option->value, error);
    case 'n': return option_integer(option, 1, MOST_LISTED, &options->list_limit, error);
    case 'q': output->quiet = true; break;
    case 'v':
    case 'r':
        output->verbose |= option->id == 'v';
        options->list_limit = options->list_limit ? options->list_limit : LISTED_BY_DEFAULT;
        return !option->value || option_integer(option, 0, 3, &(guint64){0}, error);
    case OPTION_REF: options->reference = option->value; break;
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
                         struct output *output, GError **error)
{
    for (int i = 0; i < invocation->option_count; i++)
        if (!take_option(&invocation->options[i], options, output, error))
            return false;
    if (output->quiet && (output->verbose || invocation->json))
        return fail(error, "-q prints nothing, so it cannot go with -v or --json");
    return checks_read_tolerances(invocation, &options->tolerances, error);
}

static enum status diff(const struct invocation *invocation, GError **error)
{
    char **operands = invocation->operands;
    const char *object = operands[2];
    struct diff_inputs inputs = {
        {operands[0], operands[1]}, {object, object && operands[3] ? operands[3] : object}, NULL};
    struct diff_options options = {0};
    struct output output = {0};
    struct junit *junit = NULL;
    g_autoptr(diff_result) result = NULL;
    if (read_options(invocation, &options, &output, error) &&
        checks_open_junit(invocation, "fpcompare diff", &junit, error)) {
        options.keep_all = output.verbose || invocation->json || junit;
        result = diff_compare(&inputs, &options, error);
    }
    /* After a mismatch of structure, the array that a glob names may not have been compared. */
    if (result && !result->difference_count && !result->error_count &&
        !tolerances_all_used(&options.tolerances, error))
        g_clear_pointer(&result, diff_result_free);

    if (!result)
        junit_add(junit, "fpcompare", "diff", JUNIT_ERROR, (*error)->message);
    else if (invocation->json)
        diff_report_json(&inputs, result);
    else if (!output.quiet)
        diff_report_print(&inputs, result, output.verbose);
    if (result)
        diff_report_junit(&inputs, result, junit);
    bool passed = result && diff_passes(result, error);
    junit_finish(junit, *error ? NULL : error);
    diff_options_clear(&options);
    return passed ? STATUS_SAME : STATUS_DIFFERENT;
}

const struct command diff_command = {
    .name = "diff",
    .operands = "A B [OBJECT [OBJECT_B]]",
    .summary = "compare two HDF5 files, text outputs or folders",
    .description =
        "Says where and by how much A and B differ, in ULPs and in absolute and relative terms. They are "
        "HDF5 files (NetCDF-4, MATLAB v7.3 and JLD2 too), dumps of 'run', logs, tables, or folders of "
        "these. OBJECT limits the comparison to one group or dataset.\n"
        "h5diff's command lines work.",
    .examples = "fpcompare diff gpu.h5 cpu.h5 --ulp 4\n"
                "fpcompare diff gpu.nc cpu.nc --rtol 1e-12 --atol 'u*=1e-18' --ref exact.nc\n"
                "fpcompare diff gpu.log cpu.log --ignore 'wall time'",
    .min_operands = 2,
    .max_operands = 4,
    .options = {check_options, own_options, h5diff_options},
    .run = diff,
};
