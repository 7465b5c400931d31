/* Suggests a tolerance for each array. It must pass rounding in every element, also for other inputs of the
 * same kind, and should still fail a gross error in any. An element passes if it meets either bound.
 *
 *   - Where nothing cancels, all elements are right to about as many digits, and a relative bound serves.
 *   - Where terms cancel, other inputs bring other elements near zero, so the bound must be absolute.
 *   - An absolute bound is blind to elements that are small and accurate. An array with both kinds gets a
 * loose relative bound, and an absolute one that only covers the elements in which terms cancel.
 *
 * The elements that even the best choice leaves unguarded are counted, so that the report can warn of them.
 */
#include "judge/tolerances.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "rounding/envelope.h"
#include "stats/quantile.h"

#include <math.h>

/* Other inputs have other values, and a larger sample has a larger worst case. */
static const double OTHER_INPUTS = 2;
/* Terms have cancelled in an element whose relative error is this many times the typical one. */
static const double CANCELLED = 16;
/* The loose relative bound, in typical errors. Cancellation this deep is 64 times rarer than the kind above,
 * so the elements that set the absolute bound stand for those that will need it. */
static const double LOOSE = 1024;
/* An error of this share of a value is gross. */
static const double GROSS = 0.01;

struct element {
    double size, bound;
};

struct bounds {
    double atol, rtol; /* 0: none */
};

/* The median over the elements that are not zero; 0 if all are. */
static double typical_relative_error(const struct element *elements, size_t count)
{
    g_autofree double *errors = large_zeros(count + 1, sizeof(double));
    size_t used = 0;
    for (size_t i = 0; i < count; i++)
        if (elements[i].size > 0)
            errors[used++] = elements[i].bound / elements[i].size;
    return quantile_of(errors, used, 0.5);
}

/* Whether the bounds pass a gross error in an element, far beyond what its own rounding calls for. */
static bool is_unguarded(struct element element, struct bounds bounds)
{
    enum { FAR = 100 };
    double passed = MAX(bounds.atol, bounds.rtol * element.size);
    return element.size > 0 && passed > GROSS * element.size && passed > FAR * element.bound;
}

static bool guards_all(const struct element *elements, size_t count, struct bounds bounds)
{
    size_t unguarded = 0;
#pragma omp parallel for if (count > PIECE_LENGTH) reduction(+ : unguarded)
    for (size_t i = 0; i < count; i++)
        unguarded += is_unguarded(elements[i], bounds);
    return unguarded == 0;
}

/* `may_cross_zero` says that the array has both signs, and too few elements to be sure that nothing cancels.
 */
static struct bounds choose_bounds(const struct element *elements, size_t count, bool may_cross_zero)
{
    double typical = typical_relative_error(elements, count);
    double largest = 0, largest_cancelled = 0, largest_relative = 0;
#pragma omp parallel for if (count > PIECE_LENGTH) reduction(max \
                                                             : largest, largest_cancelled, largest_relative)
    for (size_t i = 0; i < count; i++) {
        largest = MAX(largest, elements[i].bound);
        if (elements[i].bound > CANCELLED * typical * elements[i].size)
            largest_cancelled = MAX(largest_cancelled, elements[i].bound);
        else if (elements[i].size > 0)
            largest_relative = MAX(largest_relative, elements[i].bound / elements[i].size);
    }
    struct bounds absolute = {.atol = largest}, relative = {.rtol = largest_relative};
    bool absolute_serves = guards_all(elements, count, absolute);
    if (typical == 0 || largest_relative > GROSS)
        return absolute;
    if (largest_cancelled == 0 && !(may_cross_zero && absolute_serves))
        return relative;
    if (absolute_serves)
        return absolute;
    return (struct bounds){fmin(OTHER_INPUTS * largest_cancelled, largest),
                           fmax(fmin(LOOSE * typical, GROSS / 2), largest_relative)};
}

static void suggest_for(struct analysis *analysis, unsigned index)
{
    enum { MANY = 256 };
    const struct view *source = trace_view(analysis->trace, index);
    const struct array_values *truth = &analysis_truth(analysis)->arrays[index];
    const struct envelope *envelope = &analysis->envelopes[index];
    g_autofree struct element *elements = large_zeros(source->count + 1, sizeof *elements);
    struct allowance allowance = allowance_of(analysis, index);
    bool has_positive = false, has_negative = false;
    double largest = 0;
#pragma omp parallel for if (source->count > PIECE_LENGTH) reduction(max \
                                                                     : largest) \
    reduction(| \
              : has_positive, has_negative)
    for (size_t i = 0; i < source->count; i++) {
        double value = element_value(source->type, truth->values, i), allowed = allowance_at(allowance, i);
        bool is_always_zero = value == 0 && envelope->spread[i] == 0;
        if (!isfinite(value) || is_always_zero || (truth->written && !truth->written[i]))
            continue;
        elements[i] = (struct element){envelope->is_zero ? 0 : fabs(value), OTHER_INPUTS * allowed};
        largest = MAX(largest, elements[i].bound);
        has_positive |= value > 0;
        has_negative |= value < 0;
    }
    struct bounds bounds = {.atol = largest};
    if (element_is_float(source->type))
        bounds = choose_bounds(elements, source->count, has_positive && has_negative && source->count < MANY);

    struct recorded_array *array = analysis_array(analysis, index);
    array->rtol = bounds.rtol > 0 ? bounds.rtol : NAN;
    array->atol = bounds.atol > 0 || bounds.rtol == 0 ? bounds.atol : NAN;
    /* If the bound is gross even beside the largest value, rounding itself is, and no element is guarded. */
    bool guards_none = bounds.atol > GROSS * envelope->scale;
    array->judgement.tolerance_exceeds_values = bounds.atol >= envelope->scale;
    for (size_t i = source->count; i-- > 0;) {
        if (guards_none ? elements[i].size > 0 : is_unguarded(elements[i], bounds)) {
            array->judgement.unguarded++;
            array->judgement.first_unguarded = i;
        }
    }
}

void suggest_tolerances(struct analysis *analysis, const GPtrArray *device_results)
{
    measure_rounding(analysis);
    for (guint i = 0; i < device_results->len; i++)
        widen_envelopes(analysis, device_results->pdata[i]);
    FOR_EACH_COMPARED(index, analysis) {
        struct array_values expected = {.values = trace_view(analysis->trace, index)->expected};
        const struct recorded_array *array = analysis_array(analysis, index);
        if (array->judgement.follows_order || array->device_unexplained || array->expected_unexplained)
            continue;
        if (expected.values)
            widen_envelope(analysis, index, &expected);
        suggest_for(analysis, index);
    }
}
