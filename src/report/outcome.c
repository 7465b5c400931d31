#include "report/outcome.h"

#include "dump/dump.h"

#include <math.h>

enum side { SIDE_DEVICE, SIDE_CPU, SIDE_REFERENCE, SIDE_EXPECTED };

static const struct {
    enum side a, b;
} sides_of[PAIRING_COUNT] = {
    [DEVICE_VS_REFERENCE] = {SIDE_DEVICE, SIDE_REFERENCE},
    [CPU_VS_REFERENCE] = {SIDE_CPU, SIDE_REFERENCE},
    [EXPECTED_VS_REFERENCE] = {SIDE_EXPECTED, SIDE_REFERENCE},
    [DEVICE_VS_CPU] = {SIDE_DEVICE, SIDE_CPU},
    [EXPECTED_VS_CPU] = {SIDE_EXPECTED, SIDE_CPU},
};

struct array_pair pairing_arrays(const struct recorded_array *array, enum pairing pairing)
{
    const void *values[] = {array->device, array->cpu, array->reference, array->expected};
    return (struct array_pair){.type = array->type,
                               .count = shape_count(&array->shape),
                               .a = values[sides_of[pairing].a],
                               .b = values[sides_of[pairing].b],
                               .residual = sides_of[pairing].b == SIDE_REFERENCE ? array->residual : NULL,
                               .written = array->written};
}

struct plotted_comparison outcome_comparison(const struct outcome *outcome,
                                             const struct measured_array *array, enum pairing pairing)
{
    const char *names[] = {outcome->record->emulated ? "device" : "GPU", "CPU", "reference", "expected"};
    return (struct plotted_comparison){names[sides_of[pairing].a], names[sides_of[pairing].b],
                                       array ? &array->stats[pairing] : NULL};
}

static bool any_array_has(const struct outcome *outcome, enum pairing pairing)
{
    for (guint i = 0; i < outcome->array_count; i++)
        if (outcome->arrays[i].has[pairing])
            return true;
    return false;
}

static void choose_pairings(struct outcome *outcome)
{
    for (guint i = 0; i < outcome->array_count; i++) {
        struct measured_array *array = &outcome->arrays[i];
        array->recorded = &g_array_index(outcome->record->arrays, struct recorded_array, i);
        for (enum pairing pairing = 0; pairing < PAIRING_COUNT; pairing++) {
            struct array_pair pair = pairing_arrays(array->recorded, pairing);
            array->has[pairing] = pair.a && pair.b;
        }
        array->has[EXPECTED_VS_CPU] &= outcome->record->order_dependent || !array->recorded->reference;
        outcome->has_truth |= array->recorded->reference && !outcome->record->order_dependent;
    }
    outcome->main = !outcome->has_truth                           ? DEVICE_VS_CPU
                    : any_array_has(outcome, DEVICE_VS_REFERENCE) ? DEVICE_VS_REFERENCE
                                                                  : CPU_VS_REFERENCE;
    outcome->expected = outcome->has_truth ? EXPECTED_VS_REFERENCE : EXPECTED_VS_CPU;
}

static bool assign_tolerances(struct outcome *outcome, const struct tolerances *tolerances, GError **error)
{
    bool has_device = outcome->main != CPU_VS_REFERENCE && any_array_has(outcome, outcome->main);
    bool applies = has_device && !outcome->record->order_dependent;
    for (guint i = 0; i < outcome->array_count; i++) {
        struct tolerance tolerance = tolerances_for(tolerances, outcome->arrays[i].recorded->name);
        outcome->arrays[i].tolerance = applies ? tolerance : NO_TOLERANCE;
    }
    /* A defect fails the run anyway, and may have kept the device from running. */
    return applies || !tolerances_given(tolerances) || outcome->record->verdict == VERDICT_DEFECT ||
           fail(error, "%s holds nothing to measure the device against, so no tolerance applies",
                outcome->path);
}

static void measure(struct outcome *outcome)
{
#pragma omp parallel for collapse(2) schedule(dynamic)
    for (guint i = 0; i < outcome->array_count; i++) {
        for (unsigned pairing = 0; pairing < PAIRING_COUNT; pairing++) {
            struct measured_array *array = &outcome->arrays[i];
            struct array_pair pair = pairing_arrays(array->recorded, pairing);
            const uint8_t *beyond[] = {[SIDE_DEVICE] = array->recorded->device_beyond,
                                       [SIDE_EXPECTED] = array->recorded->expected_beyond};
            bool is_judged = pairing == outcome->main || pairing == outcome->expected;
            if (array->has[pairing])
                array->stats[pairing] = stats_of_judged_arrays(
                    &pair, is_judged ? array->tolerance : NO_TOLERANCE, beyond[sides_of[pairing].a]);
        }
    }
}

struct outcome *outcome_new(struct record *record, const char *path, const struct tolerances *tolerances,
                            GError **error)
{
    struct outcome *outcome = g_new(struct outcome, 1);
    *outcome = (struct outcome){.record = record,
                                .path = g_strdup(path),
                                .arrays = g_new0(struct measured_array, record->arrays->len),
                                .array_count = record->arrays->len};
    choose_pairings(outcome);
    if (!assign_tolerances(outcome, tolerances, error)) {
        outcome_free(outcome);
        return NULL;
    }
    measure(outcome);
    return outcome;
}

struct outcome *outcome_read(const char *path, const struct tolerances *tolerances, GError **error)
{
    struct record *record = dump_read(path, error);
    return record ? outcome_new(record, path, tolerances, error) : NULL;
}

void outcome_free(struct outcome *outcome)
{
    if (!outcome)
        return;
    record_free(outcome->record);
    g_free(outcome->path);
    g_free(outcome->arrays);
    g_free(outcome);
}

uint64_t outcome_beyond_tolerance(const struct measured_array *array, enum pairing pairing)
{
    return tolerance_given(array->tolerance) ? array->stats[pairing].failing : 0;
}

/* No distance is measured to an element that nothing wrote, or that is NaN on the device. */
static bool expects_what_is_missing(const struct recorded_array *array)
{
    for (size_t i = 0, count = array->expected_beyond ? shape_count(&array->shape) : 0; i < count; i++) {
        bool is_written = !array->written || array->written[i];
        if (array->expected_beyond[i] &&
            !(is_written && isfinite(element_value(array->type, array->device, i))))
            return true;
    }
    return false;
}

bool outcome_tolerates_expected(const struct outcome *outcome, const struct measured_array *array)
{
    return array->recorded->device && array->has[outcome->expected] && tolerance_given(array->tolerance) &&
           !outcome_beyond_tolerance(array, outcome->expected) && !expects_what_is_missing(array->recorded);
}

bool outcome_verdict_passes(const struct outcome *outcome)
{
    if (outcome->record->verdict != VERDICT_UNEXPLAINED)
        return outcome->record->verdict != VERDICT_DEFECT;
    bool is_about_expected = false;
    for (guint i = 0; i < outcome->array_count; i++) {
        const struct measured_array *array = &outcome->arrays[i];
        bool is_expected_beyond = array->recorded->expected_unexplained;
        if (array->recorded->device_unexplained ||
            (is_expected_beyond && !outcome_tolerates_expected(outcome, array)))
            return false;
        is_about_expected |= is_expected_beyond;
    }
    return is_about_expected;
}

bool outcome_passes(const struct outcome *outcome)
{
    for (guint i = 0; i < outcome->array_count; i++) {
        const struct measured_array *array = &outcome->arrays[i];
        if (outcome_beyond_tolerance(array, outcome->main) ||
            outcome_beyond_tolerance(array, outcome->expected))
            return false;
    }
    return outcome_verdict_passes(outcome);
}

bool outcome_shows(const struct outcome *outcome, const struct measured_array *array, enum pairing pairing)
{
    return array->has[pairing] && (outcome->has_truth || sides_of[pairing].b != SIDE_REFERENCE);
}
