/* A cast from a float to an integer is undefined in C++ if the float is NaN or its whole part does not fit. A
 * GPU then clamps, while an x86 CPU gives the lowest integer or wraps round. Such a result is marked as
 * undefined. Conversions in other rounding modes come only from intrinsics such as __float2int_rn, which CUDA
 * defines. */
#include "base/floats.h"
#include "exec/batch.h"

#include <math.h>

bool is_cast_to_integer(const struct instruction *instruction)
{
    const struct float_op *op = &instruction->real;
    return op->code == FLOAT_TO_INTEGER && op->rounding == ROUND_TO_ZERO && !op->saturate;
}

/* The floats that fit lie strictly between the two. */
struct open_range {
    double below, above;
};

static struct open_range range_of(struct scalar_type type)
{
    if (type.kind != SCALAR_SIGNED)
        return (struct open_range){-1, ldexp(1, (int)type.bits)};
    double above = ldexp(1, (int)type.bits - 1);
    return (struct open_range){fmin(-above - 1, nextafter(-above, -INFINITY)), above};
}

static inline bool fits(struct open_range range, double value)
{
    return (value > range.below) & (value < range.above);
}

VECTORISED static bool all_fit(struct lanes lanes, const uint64_t *bits, struct scalar_type source,
                               struct open_range range)
{
    uint64_t misfits = 0;
    if (source.bits == 64)
        FOR_EACH_LANE(lane, lanes)
            misfits |= !fits(range, f64_value(bits[lane]));
    else if (source.bits == 32)
        FOR_EACH_LANE(lane, lanes)
            misfits |= !fits(range, f32_value(bits[lane]));
    else
        FOR_EACH_LANE(lane, lanes)
            misfits |= !fits(range, format_value(source, bits[lane]));
    return !misfits;
}

/* What a CPU makes of a float that does not fit. x86 converts to an unsigned type by way of a signed 64-bit
 * one. Arm clamps as a GPU does, but gives 0 for every NaN. */
static uint64_t result_on_cpu(struct scalar_type type, double value, uint64_t on_gpu, bool is_x86)
{
    if (!is_x86)
        return isnan(value) ? 0 : on_gpu;
    if (type.kind == SCALAR_SIGNED)
        return type_sign(type);
    bool fits_wide = fits(range_of((struct scalar_type){SCALAR_SIGNED, 64}), value);
    return (fits_wide ? (uint64_t)(int64_t)value : UINT64_C(1) << 63) & type_mask(type);
}

static struct mark mark_conversion(struct batch *batch, const struct instruction *instruction, size_t lane,
                                   double value)
{
    struct finding cast = finding_at(batch, FINDING_INVALID_CONVERSION, instruction, lane);
    cast.place.space = SPACE_REG;
    cast.conversion = (struct conversion_facts){value, instruction->real.result};
    return mark_new(findings_add_origin(batch->launch->machine->findings, &cast), MARK_CAST);
}

void execute_checked_cast(struct batch *batch, const struct instruction *instruction,
                          void (*convert)(struct batch *batch, const struct instruction *instruction))
{
    struct scalar_type source = instruction->real.source, type = instruction->real.result;
    struct open_range range = range_of(type);
    const uint64_t *operands = bits_of(batch, instruction->operands[0]);
    if (all_fit(batch->active, operands, source, range)) {
        convert(batch, instruction);
        return;
    }
    double values[MAX_LANES];
    FOR_EACH_LANE(lane, batch->active)
        values[lane] = format_value(source, operands[lane]);
    convert(batch, instruction);

    bool acts_as_cpu = is_suspect(batch, instruction, FINDING_SUSPECT_CONVERSION);
    uint64_t *results = bits_of(batch, instruction->result);
    struct taint taints[MAX_LANES], misfit = {0};
    FOR_EACH_LANE(lane, batch->active) {
        taints[lane] = taint_of(batch, instruction->result, lane);
        if (fits(range, values[lane]) || taints[lane].bits)
            continue;
        if (!misfit.bits)
            misfit = (struct taint){type_mask(type), mark_conversion(batch, instruction, lane, values[lane])};
        taints[lane] = misfit;
        if (acts_as_cpu)
            results[lane] =
                result_on_cpu(type, values[lane], results[lane], batch->options->leftover % 2 == 0);
    }
    set_taints(batch, instruction->result, taints);
}
