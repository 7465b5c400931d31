#include "explain/flushing.h"

#include "analysis/observe.h"
#include "explain/evidence.h"

#include <float.h>
#include <math.h>

struct arithmetic flushing_arithmetic(struct arithmetic chosen)
{
    struct arithmetic flushing = {.ftz = chosen.ftz, .tpb = chosen.tpb};
    if (chosen.ftz == FTZ_OFF)
        flushing.ftz = chosen.fast_math ? FTZ_F32 : FTZ_ALL;
    return flushing;
}

static bool touches_subnormal(const struct observation *observation, size_t lane)
{
    for (int i = OBSERVED_RESULT; i < observed_operand_count(observation); i++) {
        double size = fabs(observed_value(observation, i, lane));
        double smallest_normal = observed_type(observation, i).bits == 32 ? FLT_MIN : DBL_MIN;
        if (size > 0 && size < smallest_normal)
            return true;
    }
    return false;
}

/* A GPU flushes in these whatever the settings. */
static bool is_flushing_atomic(const struct machine_instruction *instruction)
{
    bool adds_f32 = instruction->atomic == ATOMIC_FLOAT && instruction->real.result.bits == 32;
    return instruction->kind == INSTRUCTION_ATOMIC && adds_f32 && instruction->space != SPACE_SHARED;
}

static bool test_flushing_atomics(struct analysis *analysis, GError **error)
{
    struct side_spec flushing = {
        .label = "atomics that flush", .variant = HOST_BUILD, .machine.flushes_atomics = true};
    return test_against_cpu(analysis, EFFECT_FLUSHED_ATOMICS, flushing, is_flushing_atomic, error);
}

static bool calls_math_function(const struct machine_instruction *instruction)
{
    return instruction->real.function != NULL;
}

bool test_flushing(struct device_runs *runs, GError **error)
{
    struct analysis *analysis = runs->analysis;
    if (!test_flushing_atomics(analysis, error))
        return false;
    const struct side_result *kept = repeatable_device_with(runs, runs->plain, error);
    if (!kept)
        return false;
    const struct side_result *flushed =
        repeatable_device_with(runs, flushing_arithmetic(runs->chosen), error);
    if (!flushed)
        return false;
    if (side_results_agree(kept, flushed))
        return true;

    /* The option also picks other code for math functions, so it is the cause only if a value was flushed. */
    struct side_spec cpu = {.label = "looking for subnormals", .variant = HOST_BUILD};
    g_autoptr(GArray) subnormals = find_matches(analysis, cpu, touches_subnormal, error);
    if (!subnormals)
        return false;
    if (subnormals->len == 0 && analysis_has_instruction(analysis, calls_math_function))
        return true;
    bool is_active = runs->chosen.ftz != FTZ_OFF || runs->chosen.fast_math;
    struct cause *cause = add_effect(analysis, EFFECT_FLUSHED_VALUES, is_active, flushed, kept);
    if (subnormals->len > 0) {
        const struct match *first = &g_array_index(subnormals, struct match, 0);
        cause_add_line(analysis, cause, first->location);
        analysis->record->explanation->effects[EFFECT_FLUSHED_VALUES].step =
            position_of(analysis, first->location, first->launch).step;
    }
    return true;
}
