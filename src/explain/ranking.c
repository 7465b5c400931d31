/* A line's own error is that of a probe in which it alone rounds. Every figure comes from a whole run, since
 * a line may be exact at first and matter only later.
 *
 * Where one whole run for each line would take too long, a short first part of the run gives a forecast for
 * every line. The few lines that lead the forecast are then measured alone, and all the others as one group.
 * A group with far more error than was forecast holds a line that matters late. It is halved, and so is the
 * worse half, until that line stands alone.
 *
 * On a GPU a short run takes about as long as a whole one, since most of the time goes to moving arrays.
 * There is no forecast there, and the worst lines are all found by halving. */
#include "explain/ranking.h"

#include "exact/exact.h"
#include "explain/evidence.h"
#include "explain/probe.h"

#include <math.h>

/* The work that may be spent, in double-double operations, however small the case. */
static const double BUDGET = 1e8;
/* On a GPU: the multiple of --budget that the probes may take, and what each takes besides its kernels. */
static const double GPU_BUDGETS = 3, SECONDS_A_RUN = 0.05, SECONDS_A_BYTE = 1e-9,
                    SECONDS_AN_UPLOADED_BYTE = 2e-10;

enum {
    LEADERS = 3,       /* lines that are measured alone in any case */
    FEW_LINES = 8,     /* so many are all measured alone */
    MAX_SEARCHES = 3,  /* for lines that matter late */
    SURPRISE = 3,      /* a group's error over its forecast, above which it is searched */
    NEGLIGIBLE = 20,   /* the worst line's error over a group's, above which it is not */
    SLACK = 256,       /* the lines' errors in an element may cancel, but hardly by more than this factor */
    MPFR_SLOWDOWN = 4, /* at 256 bits, against double-double */
};

/* How probes are run, and what they are compared with. */
struct meter {
    struct analysis *analysis;
    struct side_spec spec;
    struct probe_bounds bounds;
};

struct measured_group {
    struct line_group lines; /* their weights are their forecasts */
    double error;
};

static const struct measured_group *group_at(const GArray *groups, guint index)
{
    return &g_array_index(groups, struct measured_group, index);
}

/* In the worst array, and relative to its largest value unless the record's errors are absolute. The first
 * part of a run may not have reached any compared array, and then those that it wrote stand in. */
static double error_of(const struct meter *meter, const struct side_result *result)
{
    const struct analysis *analysis = meter->analysis;
    bool is_absolute = analysis->record->errors_are_absolute, has_compared = false;
    double in_compared = 0, in_others = 0;
    for (unsigned index = 0; index < analysis->trace->views->len; index++) {
        if (!meter->bounds.exact->arrays[index].values ||
            (analysis->envelopes[index].is_zero && !is_absolute))
            continue;
        bool is_compared = analysis->runner->workload->compared[index];
        double error = reproduced_error(analysis, meter->bounds, result, index);
        double scale = is_compared ? analysis->envelopes[index].scale
                                   : side_result_gap(result, meter->bounds.exact, index).scale;
        if (!is_absolute && scale > 0)
            error /= scale;
        has_compared |= is_compared;
        if (is_compared)
            in_compared = fmax(in_compared, error);
        else
            in_others = fmax(in_others, error);
    }
    return has_compared ? in_compared : in_others;
}

/* Goes over to the reference's own numbers for good when a value leaves the range of double-double. */
static struct side_result *run_group(struct meter *meter, struct line_group lines)
{
    struct side_result *result = run_probe(meter->analysis, meter->spec, PROBE_RESULTS, lines);
    if (!result || !result->left_range)
        return result;
    side_result_free(result);
    if (meter->analysis->record->reference != REFERENCE_MPFR)
        return NULL;
    uint64_t thread_limit = meter->spec.thread_limit;
    meter->spec = reference_spec(meter->analysis);
    meter->spec.thread_limit = thread_limit;
    return run_probe(meter->analysis, meter->spec, PROBE_RESULTS, lines);
}

/* The error is NaN if the probe fails. */
static struct measured_group measure(struct meter *meter, struct line_group lines)
{
    g_autoptr(side_result_t) result = run_group(meter, lines);
    return (struct measured_group){lines, result ? error_of(meter, result) : NAN};
}

static struct line_group single_line(const GArray *lines, guint index)
{
    return (struct line_group){line_at(lines, index), 1};
}

/* Weighs each line by its error in the first `thread_limit` threads, and sorts them. */
static void forecast(struct meter meter, GArray *lines, uint64_t thread_limit)
{
    meter.spec.thread_limit = thread_limit;
    g_autoptr(side_result_t) exact = run_group(&meter, (struct line_group){0});
    g_autoptr(side_result_t) rounded = run_group(&meter, all_of(lines));
    meter.bounds.exact = exact;
    meter.bounds.rounded = rounded;
    for (guint i = 0; exact && rounded && i < lines->len; i++)
        line_at(lines, i)->weight = fmax(measure(&meter, single_line(lines, i)).error, 0);
    lines_sort(lines);
}

/* By how much errors grow from the forecast to the whole run: the median of the three leaders. */
static double typical_growth(const GArray *groups)
{
    G_STATIC_ASSERT(LEADERS == 3);
    double growth[LEADERS];
    for (guint i = 0; i < LEADERS; i++) {
        const struct measured_group *leader = group_at(groups, i);
        double ratio = leader->error / leader->lines.lines->weight;
        growth[i] = isfinite(ratio) ? ratio : 0;
    }
    return fmax(fmin(growth[0], growth[1]), fmin(fmax(growth[0], growth[1]), growth[2]));
}

/* Rounding errors are independent, so their squares add up. */
static double forecast_of(struct line_group group)
{
    double error = 0;
    for (guint i = 0; i < group.count; i++)
        error = hypot(error, group.lines[i].weight);
    return error;
}

/* A group that could not be measured may hold anything. */
static double error_or_worst(const struct measured_group *group)
{
    return isnan(group->error) ? INFINITY : group->error;
}

/* Among the groups of several lines whose error is over `factor` times their forecast, the index of the one
 * with the largest; or -1. */
static int worst_group(const GArray *groups, double factor)
{
    double largest = 0;
    int found = -1;
    for (guint i = 0; i < groups->len; i++) {
        const struct measured_group *group = group_at(groups, i);
        double error = error_or_worst(group);
        bool is_foreseen = isfinite(error) && error <= factor * forecast_of(group->lines);
        if (group->lines.count > 1 && !is_foreseen && error > largest) {
            largest = error;
            found = (int)i;
        }
    }
    return found;
}

/* How many of the lines that were measured alone have at least this error. */
static unsigned lines_reaching(const GArray *groups, double error)
{
    unsigned count = 0;
    for (guint i = 0; i < groups->len; i++)
        count += group_at(groups, i)->lines.count == 1 && group_at(groups, i)->error >= error;
    return count;
}

/* The index of the group that most calls for a search, or -1. */
static int most_surprising(const GArray *groups, double growth)
{
    int worst = worst_group(groups, SURPRISE * growth);
    bool matters = worst >= 0 &&
                   lines_reaching(groups, NEGLIGIBLE * error_or_worst(group_at(groups, (guint)worst))) == 0;
    return matters ? worst : -1;
}

/* Invariant: every line is in exactly one of the groups, or in `worse`. */
static void isolate_worst_line(struct meter *meter, GArray *groups, guint index)
{
    struct measured_group worse = *group_at(groups, index);
    g_array_remove_index(groups, index);
    while (worse.lines.count > 1) {
        struct line_group whole = worse.lines;
        guint half = whole.count / 2;
        struct measured_group first = measure(meter, (struct line_group){whole.lines, half});
        struct measured_group second =
            measure(meter, (struct line_group){whole.lines + half, whole.count - half});
        bool is_first_worse = first.error >= second.error || isnan(first.error);
        worse = is_first_worse ? first : second;
        g_array_append_vals(groups, is_first_worse ? &second : &first, 1);
    }
    g_assert(worse.lines.count == 1);
    g_array_append_val(groups, worse);
}

/* Of one whole probe, in double-double operations. A math function takes far longer there than on the CPU
 * side. */
static double probe_work(const struct analysis *analysis)
{
    enum { OPERATIONS_A_MATH_CALL = 1000 };
    return (double)analysis->cpu->work.float_operations +
           OPERATIONS_A_MATH_CALL * (double)analysis->cpu->work.math_calls;
}

/* One group for each of the first `count` lines. */
static GArray *measure_singly(struct meter *meter, const GArray *lines, guint count)
{
    GArray *groups = g_array_new(false, false, sizeof(struct measured_group));
    for (guint i = 0; i < count; i++) {
        struct measured_group line = measure(meter, single_line(lines, i));
        g_array_append_val(groups, line);
    }
    return groups;
}

/* The index of the group of several lines that may hold one of the leaders, or -1. */
static int most_promising(const GArray *groups)
{
    int worst = worst_group(groups, 0);
    bool may_lead =
        worst >= 0 && lines_reaching(groups, error_or_worst(group_at(groups, (guint)worst))) < LEADERS;
    return may_lead ? worst : -1;
}

static double seconds_a_probe_on_gpu(const struct analysis *analysis)
{
    double seconds = SECONDS_A_RUN + SECONDS_A_BYTE * (double)trace_peak_bytes(analysis->trace);
    for (size_t at = 0; at < analysis->trace->events->len; at++) {
        const struct event *event = trace_event(analysis->trace, at);
        if (event->kind == EVENT_WRITE || event->kind == EVENT_RESTART)
            seconds += SECONDS_AN_UPLOADED_BYTE * (double)g_bytes_get_size(event->bytes);
    }
    return seconds + (isnan(analysis->reference->gpu_seconds) ? 0 : analysis->reference->gpu_seconds);
}

static GArray *measure_on_gpu(struct meter *meter, const GArray *lines)
{
    const struct analysis *analysis = meter->analysis;
    double affordable_runs = GPU_BUDGETS * analysis->runner->budget / seconds_a_probe_on_gpu(analysis);
    if (lines->len <= fmax(affordable_runs, FEW_LINES))
        return measure_singly(meter, lines, lines->len);
    GArray *groups = g_array_new(false, false, sizeof(struct measured_group));
    g_array_append_val(groups, ((struct measured_group){all_of(lines), NAN}));
    /* Each halving adds one group, and takes two runs. */
    for (int group = 0; group >= 0 && 2 * (groups->len - 1) <= affordable_runs;
         group = most_promising(groups))
        isolate_worst_line(meter, groups, (guint)group);
    return groups;
}

/* Returns a list of struct measured_group in which every line stands once. */
static GArray *measure_lines(struct meter *meter, GArray *lines, double slowdown)
{
    struct analysis *analysis = meter->analysis;
    if (analysis->runner->is_sampled && analysis->runner->rewriting)
        return measure_on_gpu(meter, lines);
    double work = probe_work(analysis);
    if (lines->len * work * slowdown <= BUDGET || lines->len <= FEW_LINES)
        return measure_singly(meter, lines, lines->len);

    /* The forecast may take as long as one whole run. */
    double budget = fmax(BUDGET / slowdown, fmin(work, LONG_RUN_WORK));
    forecast(*meter, lines,
             analysis_threads_for(analysis, work_of(analysis->cpu) * budget / (work * lines->len)));
    GArray *groups = measure_singly(meter, lines, LEADERS);
    double growth = typical_growth(groups);
    struct measured_group others =
        measure(meter, (struct line_group){line_at(lines, LEADERS), lines->len - LEADERS});
    g_array_append_val(groups, others);
    for (int searches = 0; searches < MAX_SEARCHES; searches++) {
        int suspect = most_surprising(groups, growth);
        if (suspect < 0)
            break;
        isolate_worst_line(meter, groups, (guint)suspect);
    }
    return groups;
}

static int by_falling_error(const void *a, const void *b)
{
    double x = ((const struct line_error *)a)->error, y = ((const struct line_error *)b)->error;
    return (x < y) - (x > y);
}

/* While errors are small they add up, so the groups' errors together are no less than the CPU's. If they fall
 * far short, it takes the rounding of several lines at once to make the result jump. */
static void enter_groups(struct analysis *analysis, const GArray *groups)
{
    enum { FAR_SHORT = 8 };
    struct record *record = analysis->record;
    struct ranking *ranking = &record->explanation->ranking;
    double sum = 0;
    for (guint i = 0; i < groups->len; i++) {
        const struct measured_group *group = group_at(groups, i);
        if (isnan(group->error)) {
            ranking->failed_lines += group->lines.count;
            continue;
        }
        sum += group->error;
        if (group->lines.count > 1) {
            ranking->grouped_lines += group->lines.count;
            ranking->grouped_error += group->error;
        } else if (group->error > 0) {
            struct line_error entry = {analysis_source_line(analysis, group->lines.lines->location),
                                       group->error};
            g_array_append_val(record->line_errors, entry);
        }
    }
    g_array_sort(record->line_errors, by_falling_error);
    ranking->outcome = FAR_SHORT * sum < ranking->cpu_error ? RANKING_FALLS_SHORT : RANKING_DONE;
}

void rank_lines(struct analysis *analysis)
{
    struct record *record = analysis->record;
    struct ranking *ranking = &record->explanation->ranking;
    if (!analysis_has_instruction(analysis, machine_computes_floats))
        return;
    if (!analysis->reference) {
        ranking->outcome = RANKING_NEEDS_REFERENCE;
        return;
    }
    struct meter meter = {analysis, double_double_spec(), {analysis->reference, analysis->cpu, SLACK}};
    ranking->cpu_error = error_of(&meter, analysis->cpu);
    if (ranking->cpu_error == 0) {
        bool is_exact = distance_between(analysis, analysis->cpu, analysis->reference).size == 0;
        ranking->outcome = is_exact ? RANKING_NO_ERROR : RANKING_ONLY_ZEROS;
        return;
    }

    /* Whatever costs the CPU most of its digits may cost double-double too many. */
    g_autoptr(GArray) lines = lines_with(analysis->decoded_kernels, can_round);
    double slowdown =
        record->reference == REFERENCE_MPFR ? MPFR_SLOWDOWN * number_mpfr_cost(record->precision) : 1;
    bool is_small = lines->len * probe_work(analysis) * slowdown <= BUDGET / 10;
    if (is_small || record->explanation->loss.kind != LOSS_NONE)
        meter.spec = reference_spec(analysis);
    else
        slowdown = 1;
    g_autoptr(GArray) groups = measure_lines(&meter, lines, slowdown);
    enter_groups(analysis, groups);
}
