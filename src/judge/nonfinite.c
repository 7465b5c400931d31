/* Where the NaNs and infinities in a result come from. All sides may agree on one that a bug made.
 *
 * Elements are told apart by the sides on which they are not finite, since each kind has its own meaning and
 * may have its own origin. For each kind, a run of that side lists the lines that make a NaN or an infinity.
 * Some of those are harmless, such as an infinity that is only divided by. So each line is tried alone: the
 * side runs again with 1 in place of what all the other lines make, and the line is the origin if an element
 * of that kind still is not finite. */
#include "analysis/observe.h"
#include "base/parallel.h"
#include "exact/exact.h"
#include "judge/judge.h"

#include <math.h>

enum { MAX_TRIED_LINES = 6 };

static bool is_finite_at(const struct analysis *analysis, const struct side_result *result, unsigned array,
                         size_t index)
{
    return isfinite(
        element_value(trace_view(analysis->trace, array)->type, result->arrays[array].values, index));
}

static bool is_on_sides(const struct analysis *analysis, enum nonfinite_sides sides, unsigned array,
                        size_t index)
{
    bool on_cpu = !is_finite_at(analysis, analysis->cpu, array, index);
    bool in_reference = analysis->reference && !is_finite_at(analysis, analysis->reference, array, index);
    switch (sides) {
    case NONFINITE_ON_CPU: return on_cpu && !in_reference;
    case NONFINITE_IN_BOTH: return on_cpu && in_reference;
    case NONFINITE_IN_REFERENCE: return in_reference && !on_cpu;
    default: return !on_cpu && !in_reference && !is_finite_at(analysis, analysis->device, array, index);
    }
}

/* How many elements of that kind are not finite in `result`. */
static size_t count_nonfinite(const struct analysis *analysis, enum nonfinite_sides sides, unsigned array,
                              const struct side_result *result)
{
    const struct view *described = trace_view(analysis->trace, array);
    const uint8_t *written = analysis->cpu->arrays[array].written;
    const void *values = result->arrays[array].values;
    enum element_type type = described->type;
    size_t count = 0, floats = element_is_float(type) ? described->count : 0;
#pragma omp parallel for if (floats > PIECE_LENGTH) reduction(+ : count)
    for (size_t i = 0; i < floats; i++)
        if (!isfinite(element_value(type, values, i)) && (!written || written[i]))
            count += is_on_sides(analysis, sides, array, i);
    return count;
}

/* In high precision the bits can be infinite while the tail holds a finite value. */
static bool is_finite_value(const struct observation *observation, int index, size_t lane)
{
    if (isfinite(observed_value(observation, index, lane)))
        return true;
    const uint64_t *tail =
        (index == OBSERVED_RESULT ? observation->result : observation->operands[index]).tail;
    for (size_t word = 0; tail && word < observation->tail_words; word++)
        if (tail[lane * observation->tail_words + word])
            return true;
    return false;
}

static bool makes_nonfinite_of_finite(const struct observation *observation, size_t lane)
{
    if (is_finite_value(observation, OBSERVED_RESULT, lane))
        return false;
    for (int i = 0; i < observed_operand_count(observation); i++)
        if (!is_finite_value(observation, i, lane))
            return false;
    return true;
}

/* As above, or a NaN from infinities, which the input may have held. */
static bool makes_nonfinite(const struct observation *observation, size_t lane)
{
    if (!isnan(observed_value(observation, OBSERVED_RESULT, lane)))
        return makes_nonfinite_of_finite(observation, lane);
    for (int i = 0; i < observed_operand_count(observation); i++)
        if (isnan(observed_value(observation, i, lane)))
            return false;
    return true;
}

static bool is_on_another_line(void *line, const struct machine_instruction *instruction)
{
    return !location_equal(instruction->location, *(const struct location *)line);
}

static void keep_finite(G_GNUC_UNUSED void *line, const struct observation *observation)
{
    FOR_EACH_LANE(lane, observation->lanes)
        if (makes_nonfinite_of_finite(observation, lane))
            observed_set_result(observation, lane, 1);
}

/* The first match whose line alone leaves elements of that kind not finite; failing that, the first. */
static const struct match *find_origin(struct analysis *analysis, struct side_spec side,
                                       const GArray *matches, enum nonfinite_sides sides, unsigned array)
{
    for (guint i = 0; matches->len > 1 && i < MIN(matches->len, MAX_TRIED_LINES); i++) {
        struct match *match = &g_array_index(matches, struct match, i);
        side.machine.observer = keep_finite;
        side.machine.is_observed = is_on_another_line;
        side.machine.observer_context = &match->location;
        /* The made-up values may lead a kernel into a trap, which only says that this is not the line. */
        g_autoptr(side_result_t) result = run_side(analysis->runner, analysis->runner->workload, side, NULL);
        if (result && count_nonfinite(analysis, sides, array, result))
            return match;
    }
    return &g_array_index(matches, struct match, 0);
}

static enum nonfinite_source source_of(const struct match *match)
{
    /* A zero addend is harmless. */
    for (int i = 0; match->code != FLOAT_FMA && i < match->operand_count; i++)
        if (match->operands[i] == 0)
            return SOURCE_ZERO_OPERAND;
    /* The NaN of inf - inf follows an overflow. The infinities of atanh(1) and log1p(-1) are exact. */
    bool is_at_pole = match->operand_count == 1 && fabs(match->operands[0]) == 1;
    bool overflows = isnan(match->result) ? isinf(match->operands[0]) : !is_at_pole;
    return overflows ? SOURCE_OVERFLOW : SOURCE_OUTSIDE_DOMAIN;
}

/* Whether the host writes a NaN or an infinity into this view of floats. */
static bool writes_nonfinite(const struct event *write, const struct view *view)
{
    const uint8_t *bytes = g_bytes_get_data(write->bytes, NULL);
    const struct area *area = &write->area;
    bool overlaps =
        area->address < view->address + view_extent(view) && view->address < area->address + area->row_size;
    for (size_t i = 0; overlaps && i < view->count; i++) {
        uint64_t offset = view->address + view_offset(view, i) - area->address;
        bool is_inside = offset < area->row_size && element_size(view->type) <= area->row_size - offset;
        if (is_inside && !isfinite(element_value(view->type, bytes + offset, 0)))
            return true;
    }
    return false;
}

static bool input_has_nonfinite(const struct trace *trace)
{
    for (size_t at = 0; at < trace->events->len; at++) {
        const struct event *event = trace_event(trace, at);
        for (guint i = 0; event->kind == EVENT_WRITE && i < trace->views->len; i++)
            if (element_is_float(trace_view(trace, i)->type) && writes_nonfinite(event, trace_view(trace, i)))
                return true;
    }
    return false;
}

static bool trace_nonfinite(struct analysis *analysis, enum nonfinite_sides sides, unsigned array,
                            GError **error)
{
    struct side_spec side = {.variant = HOST_BUILD};
    if (sides == NONFINITE_ON_DEVICE)
        side = emulation(analysis->record->arithmetic, 1);
    else if (sides == NONFINITE_IN_REFERENCE)
        side = reference_spec(analysis);
    side.label = "looking for the first NaN";
    g_autoptr(GArray) matches = find_matches(analysis, side, makes_nonfinite, error);
    if (!matches)
        return false;

    if (matches->len == 0 && analysis->runner->is_sampled && !input_has_nonfinite(analysis->trace)) {
        analysis->record->coverage.has_untraced_nonfinite = true;
        return true;
    }
    struct nonfinite *found = &analysis->record->nonfinite[sides];
    found->array = g_intern_string(trace_view(analysis->trace, array)->name);
    if (matches->len > 0) {
        const struct match *origin = find_origin(analysis, side, matches, sides, array);
        found->source = source_of(origin);
        found->origin = position_of(analysis, origin->location, origin->launch);
        found->is_nan = isnan(origin->result);
    } else if (input_has_nonfinite(analysis->trace)) {
        found->source = SOURCE_INPUT;
    } else {
        /* The reference overflows only as its result is rounded to the array's type. */
        found->source = sides == NONFINITE_IN_REFERENCE ? SOURCE_OVERFLOW : SOURCE_CONSTANT;
    }
    return true;
}

/* The side that has the elements of that kind; NULL if it did not run. */
static const struct side_result *side_with(const struct analysis *analysis, enum nonfinite_sides sides)
{
    if (sides == NONFINITE_ON_CPU)
        return analysis->cpu;
    return sides == NONFINITE_ON_DEVICE ? analysis->device : analysis->reference;
}

static bool trace_in_first_array(struct analysis *analysis, enum nonfinite_sides sides, GError **error)
{
    const struct side_result *side = side_with(analysis, sides);
    bool needs_mismatch =
        analysis->reference && (sides == NONFINITE_ON_CPU || sides == NONFINITE_IN_REFERENCE);
    FOR_EACH_COMPARED(index, analysis) {
        bool is_possible = side && (!needs_mismatch || analysis->envelopes[index].cpu_mismatched > 0);
        if (is_possible && count_nonfinite(analysis, sides, index, side) > 0)
            return trace_nonfinite(analysis, sides, index, error);
    }
    return true;
}

bool note_nonfinite(struct analysis *analysis, GError **error)
{
    g_assert(analysis->cpu && analysis->device);
    for (enum nonfinite_sides sides = 0; sides < NONFINITE_SIDES_COUNT; sides++)
        if (!trace_in_first_array(analysis, sides, error))
            return false;
    return true;
}
