#include "report/array_table.h"

#include "report/table.h"
#include "report/terminal.h"

#include <math.h>

enum { MIN_SPARKLINE = 10, MAX_SPARKLINE = 24, EXPLAINED_ARRAYS = 4 };

const char *array_complaint(const struct outcome *outcome, const struct measured_array *array)
{
    const char *complaint = "";
    uint64_t beyond = outcome_beyond_tolerance(array, outcome->main);
    uint64_t expected_beyond = outcome_beyond_tolerance(array, outcome->expected);
    if (array->recorded->device_unexplained)
        complaint = "beyond rounding";
    if (array->recorded->expected_unexplained && !outcome_tolerates_expected(outcome, array))
        complaint = text_joined(complaint, "expected is beyond rounding");
    if (beyond)
        complaint = text_joined(complaint, text_format("%s beyond the tolerance", text_count(beyond)));
    if (expected_beyond)
        complaint = text_joined(complaint,
                                text_format("%s expected beyond the tolerance", text_count(expected_beyond)));
    return complaint;
}

static const char *remarks(const struct outcome *outcome, const struct measured_array *array)
{
    const struct stats *stats = &array->stats[outcome->main];
    const char *text = styled(STYLE_BAD, array_complaint(outcome, array));
    for (enum pairing pairing = 0; pairing < PAIRING_COUNT; pairing++) {
        uint64_t mismatches = array->stats[pairing].nonfinite_mismatch;
        struct plotted_comparison names = outcome_comparison(outcome, NULL, pairing);
        bool follows = pairing == DEVICE_VS_CPU && outcome->has_truth; /* from the other two */
        if (mismatches && outcome_shows(outcome, array, pairing) && !follows)
            text = text_joined(
                text, styled(STYLE_WARNING, text_format("%s vs %s: %s", names.a, names.b,
                                                        text_counted(mismatches, "NaN or inf mismatch",
                                                                     "NaN or inf mismatches"))));
    }
    if (stats->near_zero)
        text =
            text_joined(text, styled(STYLE_DIM, text_format("%s near zero", text_count(stats->near_zero))));
    uint64_t unwritten = array->has[outcome->main] ? shape_count(&array->recorded->shape) - stats->count : 0;
    if (unwritten)
        text = text_joined(text, styled(STYLE_DIM, text_format("%s never written", text_count(unwritten))));
    return text;
}

/* Whether any element has a distance in ULPs. */
static bool has_ulps(const struct stats *stats)
{
    return stats->count > stats->near_zero + stats->nonfinite_mismatch;
}

static const char *max_ulp_cell(const struct measured_array *array, enum pairing pairing)
{
    const struct stats *stats = &array->stats[pairing];
    return !array->has[pairing] ? "" : has_ulps(stats) ? text_ulp(stats->max_ulp, !stats->fractional) : "-";
}

static const char *spread_cell(double spread)
{
    return isnan(spread) ? "" : text_error(spread);
}

static void add_columns(struct table *table, const struct outcome *outcome, int span)
{
    struct plotted_comparison names = outcome_comparison(outcome, NULL, outcome->main);
    table_add_column(table, "array", ALIGN_LEFT, 0);
    table_add_column(table, "elements", ALIGN_RIGHT, 5);
    table_add_column(table, outcome->has_truth ? text_format("%s max ULP", names.a) : "max ULP vs CPU",
                     ALIGN_RIGHT, 0);
    table_add_column(table, "mean", ALIGN_RIGHT, 6);
    table_add_column(table, "rel. to max", ALIGN_RIGHT, 0);
    table_add_column(table, "CPU max ULP", ALIGN_RIGHT, 2);
    table_add_column(table, "expected max ULP", ALIGN_RIGHT, 1);
    table_add_column(table, text_format("%s = CPU", outcome_comparison(outcome, NULL, DEVICE_VS_CPU).a),
                     ALIGN_RIGHT, 4);
    table_add_column(table, "across orders", ALIGN_RIGHT, 1);
    table_add_column(table, "across repeats", ALIGN_RIGHT, 1);
    table_add_column(table, histogram_sparkline_heading(span), ALIGN_LEFT, 3);
    table_add_column(table, "", ALIGN_NOTE, 0);
}

static void add_row(struct table *table, const struct outcome *outcome, const struct measured_array *array,
                    int span)
{
    const struct recorded_array *recorded = array->recorded;
    const struct stats *stats = &array->stats[outcome->main], *agreement = &array->stats[DEVICE_VS_CPU];
    bool measured = array->has[outcome->main];
    table_add_cell(table, escaped(recorded->name));
    table_add_cell(table, text_count(measured ? stats->count : shape_count(&recorded->shape)));
    table_add_cell(table, max_ulp_cell(array, outcome->main));
    table_add_cell(table, !measured ? "" : has_ulps(stats) ? text_ulp(stats_mean_ulp(stats), false) : "-");
    /* An array that is zero throughout has no scale for its rounding noise. */
    bool no_scale = stats->count == stats->nonfinite_mismatch || (stats->near_zero && stats->scale == 0);
    table_add_cell(table, !measured ? "" : no_scale ? "-" : text_error(stats_max_norm_error(stats)));
    table_add_cell(table, outcome->main == DEVICE_VS_REFERENCE ? max_ulp_cell(array, CPU_VS_REFERENCE) : "");
    table_add_cell(table, max_ulp_cell(array, outcome->expected));
    table_add_cell(table, agreement->count
                              ? text_percent(agreement->count - agreement->differing, agreement->count)
                              : "");
    table_add_cell(table, outcome->record->order_dependent ? spread_cell(recorded->order_spread) : "");
    table_add_cell(table, outcome->record->repeat > 1 ? spread_cell(recorded->repeat_spread) : "");
    table_add_cell(table,
                   histogram_sparkline(stats, span, CLAMP(terminal.width / 6, MIN_SPARKLINE, MAX_SPARKLINE)));
    table_add_cell(table, remarks(outcome, array));
}

/* `explain` has more to say on its screen, so it lists only the worst few, and all that fail. */
static bool is_listed(const struct outcome *outcome, const struct measured_array *array)
{
    const guint most = rows_to_show(EXPLAINED_ARRAYS);
    if (!outcome->record->explained || outcome->array_count <= most + 1 || *array_complaint(outcome, array) ||
        array->stats[outcome->main].nonfinite_mismatch)
        return true;
    double error = stats_max_norm_error(&array->stats[outcome->main]);
    guint worse = 0;
    for (const struct measured_array *other = outcome->arrays; other < outcome->arrays + outcome->array_count;
         other++) {
        double other_error = stats_max_norm_error(&other->stats[outcome->main]);
        worse += other_error > error || (other_error == error && other < array);
    }
    return worse < most;
}

static void print_errors(const struct outcome *outcome)
{
    int span = 1;
    for (guint i = 0; i < outcome->array_count; i++)
        span = MAX(span, histogram_span(&outcome->arrays[i].stats[outcome->main]));
    struct table *table = table_new(0);
    add_columns(table, outcome, span);
    guint left_out = 0;
    for (guint i = 0; i < outcome->array_count; i++) {
        if (is_listed(outcome, &outcome->arrays[i]))
            add_row(table, outcome, &outcome->arrays[i], span);
        else
            left_out++;
    }
    table_finish(table);
    if (left_out)
        print_wrapped(
            0, styled(STYLE_DIM, text_format("and %u more, no worse rel. to max; 'fpcompare hist' shows all",
                                             left_out)));
}

static void add_range(struct table *table, const struct recorded_array *array, const void *values)
{
    double least = INFINITY, most = -INFINITY;
    uint64_t nonfinite = 0;
    for (size_t i = 0, count = values ? shape_count(&array->shape) : 0; i < count; i++) {
        double value = element_value(array->type, values, i);
        if (array->written && !array->written[i])
            continue;
        nonfinite += isfinite(value) ? 0 : 1;
        least = isfinite(value) && value < least ? value : least;
        most = isfinite(value) && value > most ? value : most;
    }
    table_add_cell(table, least <= most ? text_format("%.6g", least) : "");
    table_add_cell(table, least <= most ? text_format("%.6g", most) : "");
    table_add_cell(
        table, nonfinite ? styled(STYLE_WARNING, text_format("%s NaN or inf", text_count(nonfinite))) : "");
}

/* For a run with one side only. */
static void print_contents(const struct outcome *outcome)
{
    struct table *table = table_new(0);
    table_add_column(table, "array", ALIGN_LEFT, 0);
    table_add_column(table, "type", ALIGN_LEFT, 1);
    table_add_column(table, "shape", ALIGN_RIGHT, 2);
    table_add_column(table, "across repeats", ALIGN_RIGHT, 1);
    table_add_column(table, "min", ALIGN_RIGHT, 0);
    table_add_column(table, "max", ALIGN_RIGHT, 0);
    table_add_column(table, "", ALIGN_NOTE, 0);
    for (guint i = 0; i < outcome->array_count; i++) {
        const struct recorded_array *array = outcome->arrays[i].recorded;
        table_add_cell(table, escaped(array->name));
        table_add_cell(table, element_name(array->type));
        table_add_cell(table, text_shape(array->shape.rank, array->shape.extent));
        table_add_cell(table, outcome->record->repeat > 1 ? spread_cell(array->repeat_spread) : "");
        add_range(table, array, array->device ? array->device : array->cpu);
    }
    table_finish(table);
}

void array_table_print(const struct outcome *outcome)
{
    bool measured = false;
    for (guint i = 0; i < outcome->array_count; i++)
        measured |= outcome->arrays[i].has[outcome->main];
    if (measured)
        print_errors(outcome);
    else
        print_contents(outcome);
}
