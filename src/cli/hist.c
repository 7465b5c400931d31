#include "base/suggest.h"
#include "base/text.h"
#include "cli/commands.h"
#include "diff/diff.h"
#include "dump/dump.h"
#include "io/formats/format.h"
#include "report/diff_report.h"
#include "report/run_plots.h"
#include "report/run_report.h"

enum { OPTION_MAP = OPTION_OWN, OPTION_GROWTH };

static const struct option_spec hist_options[] = {
    {OPTION_MAP, "map", NULL, "draw where in the array the error sits"},
    {OPTION_GROWTH, "growth", NULL, "draw the error over time steps; for a dump"},
    {0},
};

static bool names_array(const char *pattern, const char *name)
{
    return glob_matches(pattern, name) || glob_matches(pattern, text_format("/device/%s", name));
}

static bool check_pattern(const struct outcome *outcome, const char *pattern, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < outcome->array_count; i++) {
        if (names_array(pattern, outcome->arrays[i].recorded->name))
            return true;
        g_ptr_array_add(names, outcome->arrays[i].recorded->name);
    }
    g_ptr_array_add(names, NULL);
    g_autofree char *hint = suggest(pattern, (const char *const *)names->pdata, -1);
    g_autofree char *all = g_strjoinv(", ", (char **)names->pdata);
    return fail(error, "%s has no array '%s'%s%s", outcome->path, pattern,
                *hint ? hint : "; it has: ", *hint ? "" : all);
}

/* Keeps the arrays that any of the patterns name; all, if there are none. */
static bool select_arrays(struct outcome *outcome, char **patterns, GError **error)
{
    for (char **pattern = patterns; *pattern; pattern++)
        if (!check_pattern(outcome, *pattern, error))
            return false;
    guint kept = 0;
    for (guint i = 0; i < outcome->array_count; i++) {
        bool named = !*patterns;
        for (char **pattern = patterns; *pattern; pattern++)
            named |= names_array(*pattern, outcome->arrays[i].recorded->name);
        if (named)
            outcome->arrays[kept++] = outcome->arrays[i];
    }
    outcome->array_count = kept;
    return true;
}

static void print_json(const struct outcome *outcome, bool growth)
{
    json_object *root = json_object_new_object(), *cases = json_object_new_array();
    json_append(cases, run_report_json(outcome, growth));
    json_set(root, "cases", cases);
    json_finish(root);
}

static enum status hist_of_dump(const struct invocation *invocation, struct plot_choice choice,
                                GError **error)
{
    struct outcome *outcome = outcome_read(invocation->operands[0], NULL, error);
    enum status status = STATUS_ERROR;
    if (outcome && select_arrays(outcome, invocation->operands + 1, error)) {
        if (invocation->json)
            print_json(outcome, choice.growth);
        else
            run_plots_print(outcome, choice);
        status = outcome_passes(outcome) ? STATUS_SAME : STATUS_DIFFERENT;
    }
    outcome_free(outcome);
    return status;
}

/* An array that could not be compared is named by a finding instead. */
static bool check_named(const struct diff_inputs *inputs, const char *pattern,
                        const struct diff_result *result, GError **error)
{
    for (guint i = 0; i < result->findings->len; i++)
        if (glob_matches(pattern, ((const struct diff_finding *)result->findings->pdata[i])->name))
            return true;
    g_autofree char *hint = diff_suggest(inputs, pattern);
    return fail(error, "%s has no array '%s'%s%s", inputs->path[A], pattern,
                result->difference_count ? text_format(" in common with %s", inputs->path[B]) : "",
                *hint ? hint : "; 'fpcompare diff -v' lists them");
}

static enum status hist_of_files(const struct invocation *invocation, struct plot_choice choice,
                                 GError **error)
{
    enum { UNNAMED_ARRAYS = 12, NAMED_ARRAYS = 200 };
    struct diff_inputs inputs = {.path = {invocation->operands[0], invocation->operands[1]}};
    g_autoptr(GHashTable) met = g_hash_table_new(g_str_hash, g_str_equal);
    struct diff_options options = {.met = met,
                                   .no_attributes = true,
                                   .keep_all = invocation->json,
                                   .sink = choice.map ? &diff_map_sink : NULL};
    for (char **pattern = invocation->operands + 2; *pattern; pattern++)
        diff_options_add(&options.only, *pattern);
    bool named = options.only;
    g_autoptr(diff_result) result = NULL;
    if (choice.growth)
        fail(error, "--growth needs a dump, since two files have no time steps");
    else if (g_file_test(inputs.path[A], G_FILE_TEST_IS_DIR) && !format_of(inputs.path[A]))
        fail(error, "%s is a folder; 'fpcompare diff' compares those", inputs.path[A]);
    else
        result = diff_compare(&inputs, &options, error);
    diff_options_clear(&options);
    if (!result)
        return STATUS_ERROR;
    for (char **pattern = invocation->operands + 2; *pattern && !result->error_count; pattern++)
        if (!g_hash_table_contains(met, *pattern) && !check_named(&inputs, *pattern, result, error))
            return STATUS_ERROR;
    if (choice.map && result->is_text)
        fail(error, "--map needs arrays with a shape, which text does not have");
    else if (invocation->json)
        diff_report_json(&inputs, result);
    else
        diff_plots_print(&inputs, result, named ? NAMED_ARRAYS : UNNAMED_ARRAYS);
    return !*error && diff_passes(result, error) ? STATUS_SAME : STATUS_DIFFERENT;
}

static enum status hist(const struct invocation *invocation, GError **error)
{
    struct plot_choice choice = {0};
    for (int i = 0; i < invocation->option_count; i++) {
        choice.map |= invocation->options[i].id == OPTION_MAP;
        choice.growth |= invocation->options[i].id == OPTION_GROWTH;
    }
    /* After a dump, a word is an array's name unless it names an HDF5 file. */
    char **operands = invocation->operands;
    bool two = operands[1] && (format_of(operands[1]) || !dump_is_dump(operands[0]));
    return (two ? hist_of_files : hist_of_dump)(invocation, choice, error);
}

const struct command hist_command = {
    .name = "hist",
    .operands = "FILE [FILE_B] [ARRAY...]",
    .summary = "draw ULP histograms, error maps and error growth",
    .description =
        "Draws full-width ULP histograms of a dump, or of two files against each other. ARRAY is a "
        "name or a glob; without one, every array of a dump is drawn, and the twelve worst of two files.",
    .examples = "fpcompare hist fpcompare-out/lbm.h5 u\n"
                "fpcompare hist gpu.h5 cpu.h5 /fields/rho --map\n"
                "fpcompare hist fpcompare-out/lbm.h5 --map --growth",
    .min_operands = 1,
    .max_operands = OPERANDS_ANY,
    .options = {hist_options},
    .run = hist,
};
