/* The bit layouts of f16, bf16, f32 and f64, the one routine that rounds to them, and the macros
 * that help loops over such values to vectorise.
 *
 * From the top, each has a sign bit, an exponent field and a fraction. The last two together are the
 * magnitude, which as an integer is ordered as the value is: so adding one to it gives the next value, across
 * a power of two and into infinity too. Invariant: the bits of a narrow value are zero-extended to 64. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* For the parts of a kernel's loop: with constant arguments they fold into a few instructions. Unoptimised or
 * under a sanitiser they would not fold, and the copies would take minutes to compile. */
#ifdef __has_feature
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITISED
#endif
#elif defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITISED
#endif
#if defined(__OPTIMIZE__) && !defined(SANITISED)
#define FOLDED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 20")
#else
#define FOLDED static inline
#define UNROLLED
#endif

/* Before a loop over lanes: the result may be an operand, but no lane reads another's. */
#ifdef __clang__
#define INDEPENDENT_LANES
/* The loops join conditions with & and |, which make no branches. */
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical"
#else
#define INDEPENDENT_LANES _Pragma("GCC ivdep")
#endif

/* Compiles a function for AVX-512, AVX2 and the baseline; the loader picks one. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(FPCOMPARE_PLAIN_C) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

enum rounding { ROUND_NEAREST, ROUND_TO_ZERO, ROUND_DOWN, ROUND_UP };
enum float_class {
    CLASS_ZERO = 1,
    CLASS_SUBNORMAL = 2,
    CLASS_NORMAL = 4,
    CLASS_INFINITE = 8,
    CLASS_NAN = 16
};

enum scalar_kind { SCALAR_UNSIGNED, SCALAR_SIGNED, SCALAR_FLOAT, SCALAR_BFLOAT };

struct scalar_type {
    enum scalar_kind kind;
    unsigned bits;
};

#define TYPE_F16 ((struct scalar_type){SCALAR_FLOAT, 16})
#define TYPE_F32 ((struct scalar_type){SCALAR_FLOAT, 32})
#define TYPE_F64 ((struct scalar_type){SCALAR_FLOAT, 64})
#define TYPE_S32 ((struct scalar_type){SCALAR_SIGNED, 32})
#define TYPE_U32 ((struct scalar_type){SCALAR_UNSIGNED, 32})
#define TYPE_S64 ((struct scalar_type){SCALAR_SIGNED, 64})

FOLDED double f64_value(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

FOLDED uint64_t f64_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

FOLDED float f32_value(uint64_t bits)
{
    uint32_t low = (uint32_t)bits;
    float value;
    memcpy(&value, &low, sizeof value);
    return value;
}

FOLDED uint64_t f32_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

FOLDED bool type_is_float(struct scalar_type type)
{
    return type.kind == SCALAR_FLOAT || type.kind == SCALAR_BFLOAT;
}

FOLDED bool type_equals(struct scalar_type a, struct scalar_type b)
{
    return a.kind == b.kind && a.bits == b.bits;
}

FOLDED uint64_t type_sign(struct scalar_type type)
{
    return UINT64_C(1) << (type.bits - 1);
}

FOLDED uint64_t type_mask(struct scalar_type type)
{
    return UINT64_MAX >> (64 - type.bits);
}

/* The stored bits of the significand. */
FOLDED unsigned format_fraction(struct scalar_type type)
{
    if (type.bits == 16)
        return type.kind == SCALAR_BFLOAT ? 7 : 10;
    return type.bits == 64 ? 52 : 23;
}

FOLDED int64_t format_bias(struct scalar_type type)
{
    return (int64_t)((type_sign(type) - 1) >> (format_fraction(type) + 1));
}

FOLDED uint64_t format_smallest_normal(struct scalar_type type)
{
    return UINT64_C(1) << format_fraction(type);
}

FOLDED uint64_t format_infinity(struct scalar_type type)
{
    return type_sign(type) - format_smallest_normal(type);
}

/* The NaN that the GPU makes of an invalid operation. */
FOLDED uint64_t format_nan(struct scalar_type type)
{
    return type.bits == 64 ? UINT64_C(0xfff8) << 48 : type_sign(type) - 1;
}

FOLDED uint64_t format_magnitude(struct scalar_type type, uint64_t bits)
{
    return bits & (type_sign(type) - 1);
}

FOLDED bool format_is_nan(struct scalar_type type, uint64_t bits)
{
    return format_magnitude(type, bits) > format_infinity(type);
}

/* A subnormal becomes a zero of its sign. */
FOLDED uint64_t format_flush(struct scalar_type type, uint64_t bits)
{
    return bits & format_infinity(type) ? bits : bits & type_sign(type);
}

double f16_value(uint64_t bits);

FOLDED double format_value(struct scalar_type type, uint64_t bits)
{
    if (type.bits == 64)
        return f64_value(bits);
    if (type.bits == 32)
        return f32_value(bits);
    return type.kind == SCALAR_BFLOAT ? f32_value(bits << 16) : f16_value(bits);
}

/* The exponent as it is stored: with its bias, and 0 for a zero or a subnormal. */
FOLDED int64_t format_exponent_field(struct scalar_type type, uint64_t bits)
{
    return (int64_t)(format_magnitude(type, bits) >> format_fraction(type));
}

/* An enum float_class, as wide as a lane so that loops over it vectorise. */
FOLDED uint64_t format_class(struct scalar_type type, uint64_t bits)
{
    uint64_t magnitude = format_magnitude(type, bits);
    uint64_t finite = CLASS_NORMAL;
    if (magnitude < format_smallest_normal(type))
        finite = magnitude ? CLASS_SUBNORMAL : CLASS_ZERO;
    if (magnitude < format_infinity(type))
        return finite;
    return magnitude == format_infinity(type) ? CLASS_INFINITE : CLASS_NAN;
}

/* Rounds +-significand * 2^(exponent - 64). The significand's top bit is set, and so is its lowest
 * if anything was cut off below it.
 *
 * The significand is cut into the bits that the type keeps, which are fewer for a subnormal, and the rest.
 * The rest and the mode say whether to add one. The kept bits are added to the exponent field rather than
 * joined to it, so a carry moves on to the next power of two, or to infinity, with no case of its own. */
FOLDED uint64_t format_round(struct scalar_type type, enum rounding rounding, bool negative, int64_t exponent,
                             uint64_t significand)
{
    const uint64_t half = UINT64_C(1) << 63;
    uint64_t sign = negative ? type_sign(type) : 0;
    bool away_from_zero = rounding == (negative ? ROUND_DOWN : ROUND_UP);
    if (exponent > format_bias(type) + 1) {
        bool overflows = away_from_zero || rounding == ROUND_NEAREST;
        return sign | (overflows ? format_infinity(type) : format_infinity(type) - 1);
    }

    /* One short of the exponent field, since the leading bit adds the one. */
    int64_t field = exponent + format_bias(type) - 2;
    int64_t dropped = 63 - (int64_t)format_fraction(type);
    if (field < 0) {
        dropped -= field;
        field = 0;
    }
    uint64_t kept = dropped < 64 ? significand >> dropped : 0;
    uint64_t rest = dropped <= 64 ? significand << (64 - dropped) : 1;
    /* An odd value goes up from a tie as well. */
    bool is_nearer_next = rest > half - (kept & 1);
    bool goes_up = rounding == ROUND_NEAREST ? is_nearer_next : away_from_zero && rest;
    return sign | (((uint64_t)field << format_fraction(type)) + kept + goes_up);
}

uint64_t format_round_double(struct scalar_type type, enum rounding rounding, double value);
