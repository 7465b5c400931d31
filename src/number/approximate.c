/* Each instruction is one step of the special function unit, inside the scaling that ptxas puts around it
 * since the unit knows no subnormals. A step reduces its argument to a position of 23 bits, looks the
 * position up in a table, and puts the exponent back. The functions named unit_ are such steps. Their values
 * are carried in doubles, which hold them exactly. */
#include "number/approximate.h"

#include "base/floats.h"
#include "number/interpolation.h"

#include <float.h>

enum { FRACTION = (1 << 23) - 1 };

bool is_approximate(const struct float_op *op)
{
    return op->approximate || op->full_range || op->code == FLOAT_RSQRT ||
           (op->code >= FLOAT_SIN && op->code <= FLOAT_TANH);
}

/* x * x / 2^19 for 17 bits, from a squarer that has no partial products below that place. */
static int64_t short_square(uint32_t x)
{
    uint32_t sum = 0;
    for (unsigned i = 10; i < 17; i++) {
        uint32_t row = (1U << (2 * i - 19)) + ((x & ((1U << i) - 1)) >> (18 - i));
        sum += x >> i & 1 ? row : 0;
    }
    return sum;
}

/* In the table's units. The top bits of the position choose the parabola, and the next 17 are its argument.
 */
static int64_t interpolate(const struct interpolation *table, uint32_t position)
{
    const struct parabola *parabola = &table->parabolas[position >> (23 - table->index_bits)];
    uint32_t x = (position << table->index_bits & FRACTION) >> 6;
    return (int64_t)parabola->constant * 4096 + table->bias + (int64_t)parabola->linear * x +
           parabola->quadratic * short_square(x);
}

/* The unit cuts its results off; it does not round them. */
static double cut(double value, unsigned fraction_bits)
{
    return f64_value(f64_bits(value) & UINT64_MAX << (52 - fraction_bits));
}

static double look_up(const struct interpolation *table, uint32_t position)
{
    return cut((double)interpolate(table, position) * table->unit, 23);
}

static int exponent_of(double x)
{
    return (int)(f64_bits(fabs(x)) >> 52) - 1023;
}

static uint32_t fraction_of(double x)
{
    return f64_bits(x) >> 29 & FRACTION;
}

static double power_of_two(int exponent)
{
    return f64_value((uint64_t)(exponent + 1023) << 52);
}

static double unit_rcp(double x)
{
    bool is_power_of_two = !fraction_of(x), underflows = exponent_of(x) > 1022;
    if (!isnormal(x) || is_power_of_two || underflows)
        return 1 / x;
    return copysign(look_up(&rcp_table, fraction_of(x)) * power_of_two(-exponent_of(x)), x);
}

/* The table covers two binades, so the lowest bit of the exponent is part of the position. */
static double unit_root(double x, bool reciprocal)
{
    int exponent = exponent_of(x), odd = exponent & 1, half = (exponent - odd) / 2;
    uint32_t position = fraction_of(x) | (uint32_t)odd << 23;
    if (!isnormal(x) || x < 0 || !position)
        return reciprocal ? 1 / sqrt(x) : sqrt(x);
    return look_up(reciprocal ? &rsqrt_table : &sqrt_table, position) *
           power_of_two(reciprocal ? -half : half);
}

/* In fixed point, the whole part of x is the exponent and the rest is the position. The unit negates a
 * fraction by inverting its bits. */
static double unit_ex2(double x)
{
    if (!(fabs(x) < 256))
        return exp2(x);
    int32_t fixed = (int32_t)(fabs(x) * 0x1p23);
    if (x < 0)
        fixed = fixed & FRACTION ? ~fixed : -fixed;
    return look_up(&ex2_table, fixed & FRACTION) * power_of_two(fixed >> 23);
}

/* The exponent is added in fixed point, so the error is absolute, and relatively large near 1. */
static double unit_lg2(double x)
{
    if (!isnormal(x) || x < 0 || x == 1)
        return log2(x);
    int64_t fixed = (exponent_of(x) * (INT64_C(1) << 38) + interpolate(&lg2_table, fraction_of(x))) >> 2;
    return cut((double)(fixed < 0 ? fixed + 1 : fixed) * (4 * lg2_table.unit), 23);
}

/* The angle becomes 25 bits of a turn: two for the quarter, and the position within it. A cosine is a quarter
 * ahead. */
static double unit_sine(double radians, bool cosine)
{
    if (!isfinite(radians))
        return NAN;
    double turns = cut(fabs(radians) * 0x1.45f306p-3, 23);
    uint32_t fixed = (uint32_t)((turns - floor(turns)) * 0x1p25) + ((uint32_t)cosine << 23);
    bool is_falling = fixed >> 23 & 1, is_second_half = fixed >> 24 & 1,
         is_mirrored = !cosine && signbit(radians);
    double size = look_up(&sin_table, (is_falling ? ~fixed : fixed) & FRACTION);
    return is_second_half != is_mirrored ? -size : size;
}

static double unit_tanh(double x)
{
    if (isnan(x) || fabs(x) < 0x1p-8)
        return x;
    return copysign(fabs(x) < 8 ? look_up(&tanh_tables[exponent_of(x) + 8], fraction_of(x)) : 1, x);
}

/* What an f32 register holds after a step that flushes. */
static float flush(double x)
{
    return (float)(fabs(x) < FLT_MIN * (1 - 0x1p-25) ? copysign(0, x) : x);
}

/* A product with the reciprocal. Both operands are scaled where the divisor or its reciprocal would be
 * subnormal. */
static float divide(const struct float_op *op, float x, float y)
{
    float scale = 1;
    if (fabsf(y) < FLT_MIN && !op->ftz)
        scale = 0x1p24F;
    else if (fabsf(y) > 0x1p126F && op->full_range)
        scale = 0.25F;
    double reciprocal = flush(unit_rcp(y * scale));
    return op->ftz ? flush(flush((double)x * scale) * reciprocal) : (float)(x * scale * reciprocal);
}

static float in_f32(const struct float_op *op, float x, float y)
{
    bool is_tiny = fabsf(x) < FLT_MIN;
    switch (op->code) {
    case FLOAT_DIV: return divide(op, x, y);
    case FLOAT_RCP: return op->ftz ? flush(unit_rcp(x)) : (float)unit_rcp(x);
    case FLOAT_SQRT: return (float)unit_root(x, false);
    case FLOAT_RSQRT: return (float)unit_root(x, true);
    case FLOAT_SIN: return (float)unit_sine(flush(x), false);
    case FLOAT_COS: return (float)unit_sine(flush(x), true);
    case FLOAT_LG2: return is_tiny ? (float)unit_lg2(x * 0x1p24) - 24 : (float)unit_lg2(x);
    case FLOAT_EX2:
        if (op->ftz || !(x < -126))
            return flush(unit_ex2(x));
        /* A subnormal result is the square of a normal one. */
        float root = flush(unit_ex2(x / 2));
        return root * root;
    default: return (float)unit_tanh(x);
    }
}

/* The unit sees and makes only the high word of a double. */
static uint64_t high_word(enum float_opcode code, uint64_t a)
{
    double x = f64_value(format_flush(TYPE_F64, a & UINT64_MAX << 32));
    double value = code == FLOAT_RCP ? unit_rcp(x) : unit_root(x, true);
    return isnan(value) ? UINT64_C(0x7fffffff) << 32 : format_flush(TYPE_F64, f64_bits(cut(value, 20)));
}

/* rsqrt.approx.f64 is the unit's estimate and one step of third order. */
static double refined_rsqrt(double x)
{
    if (!(x > 0) || isinf(x))
        return 1 / sqrt(x);
    if (x < DBL_MIN)
        return refined_rsqrt(x * 0x1p54) * 0x1p27;
    double estimate = f64_value(high_word(FLOAT_RSQRT, f64_bits(x)));
    double error = fma(x, -(estimate * estimate), 1);
    return fma(fma(error, 0.375, 0.5), estimate * error, estimate);
}

uint64_t approximate(const struct float_op *op, uint64_t a, uint64_t b)
{
    struct scalar_type type = op->source;
    if (type.bits == 64)
        return op->ftz || op->code == FLOAT_RCP ? high_word(op->code, a)
                                                : f64_bits(refined_rsqrt(f64_value(a)));
    if (op->ftz) {
        a = format_flush(type, a);
        b = format_flush(type, b);
    }
    float value = in_f32(op, (float)format_value(type, a), (float)format_value(type, b));
    if (type.bits == 32 && !isnan(value))
        return f32_bits(value);
    /* A half is cut from the f32 result, which toward zero would never reach infinity. */
    bool overflows = type_equals(type, TYPE_F16) && value >= 0x1p16;
    return overflows ? format_infinity(type) : format_round_double(type, ROUND_TO_ZERO, value);
}
