#include "base/floats.h"

double f16_value(uint64_t bits)
{
    unsigned field = bits >> 10 & 31;
    double fraction = (double)(bits & 1023);
    double size = (1024 + fraction) * 0x1p-25 * (1U << field);
    if (field == 0)
        size = fraction * 0x1p-24;
    else if (field == 31)
        size = fraction == 0 ? INFINITY : NAN;
    return bits & 0x8000 ? -size : size;
}

uint64_t format_round_double(struct scalar_type type, enum rounding rounding, double value)
{
    if (type.bits == 64)
        return f64_bits(value);
    if (isnan(value))
        return format_nan(type);
    if (value == 0 || isinf(value))
        return (signbit(value) ? type_sign(type) : 0) | (value == 0 ? 0 : format_infinity(type));
    uint64_t magnitude = f64_bits(fabs(value)), field = magnitude >> 52;
    /* A subnormal double has no leading one, and is shifted up to its first set bit. */
    uint64_t significand = field ? magnitude << 11 | UINT64_C(1) << 63 : magnitude << 12;
    int zeros = __builtin_clzll(significand);
    return format_round(type, rounding, value < 0, (int64_t)field - 1022 - zeros, significand << zeros);
}
