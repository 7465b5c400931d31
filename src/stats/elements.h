/* The elements of an array as numbers to measure. */
#pragma once

#include "base/element.h"
#include "stats/bits.h"
#include "stats/measure.h"

#include <float.h>

static inline struct number_format element_format(enum element_type type)
{
    switch (type) {
    case ELEMENT_F64: return FORMAT_F64;
    case ELEMENT_F32: return FORMAT_F32;
    case ELEMENT_F16: return FORMAT_F16;
    case ELEMENT_BF16: return FORMAT_BF16;
    default: return FORMAT_INTEGER;
    }
}

/* Bits in the significand; those of a double for integers. */
static inline int precision_of(enum element_type type)
{
    int precision = element_format(type).precision;
    return precision ? precision : DBL_MANT_DIG;
}

/* The spacing of the type's values around `magnitude`; 0 for integers. */
static inline double spacing_at(enum element_type type, double magnitude)
{
    struct number_format format = element_format(type);
    if (format.precision == 0)
        return 0;
    int64_t binade = CLAMP(bits_of(magnitude) & EXPONENT_BITS, bits_of(power_of_two(format.emin)),
                           bits_of(power_of_two(format.emax)));
    return double_of(binade) * power_of_two(1 - format.precision);
}

union widened {
    double floats[BLOCK_SIZE];
    int64_t integers[BLOCK_SIZE];
};

/* The block from `first` on, as doubles or 64-bit integers: in `room`, unless it is stored so. Elements
 * that are left out become zeros. */
const void *widen_block(union widened *room, enum element_type type, const void *values,
                        const uint8_t *written, size_t first, size_t count);
