/* Numbers of any stored format, held exactly, and the distance between two of them. */
#pragma once

#include "base/int128.h"

#include <stdbool.h>
#include <stdint.h>

enum { NUMBER_MAX_PRECISION = 124 };

/* A binary floating-point format with subnormals, or the integers when `precision` is 0. */
struct number_format {
    int precision; /* bits of the significand, the leading one included */
    int emin, emax;
};

#define FORMAT_INTEGER ((struct number_format){0, 0, 0})
#define FORMAT_F16 ((struct number_format){11, -14, 15})
#define FORMAT_BF16 ((struct number_format){8, -126, 127})
#define FORMAT_F32 ((struct number_format){24, -126, 127})
#define FORMAT_F64 ((struct number_format){53, -1022, 1023})

enum number_kind { NUMBER_FINITE, NUMBER_INFINITE, NUMBER_NAN };

/* A finite number is significand * 2^exponent. */
struct number {
    uint128 significand;
    int exponent;
    enum number_kind kind;
    bool negative;
};

bool format_equal(struct number_format a, struct number_format b);
/* The values that both formats hold. */
struct number_format format_narrower(struct number_format a, struct number_format b);
/* "f64", "f32", "f16", "bf16", "integer" or a description. The string lasts for the life of the process. */
const char *format_name(struct number_format format);

struct number number_from_double(double value);
struct number number_from_signed(int64_t value);
struct number number_from_unsigned(uint64_t value);
long double number_value(struct number number);

/* Rounds to nearest, ties to even. The result's exponent is that of its unit in the last place. */
struct number number_round(struct number number, struct number_format format);
/* How many steps of `format` lead from one finite number to the other. Both come from number_round. */
uint128 number_distance(struct number a, struct number b, struct number_format format);
/* a - b, free of cancellation, for finite numbers that come from number_round. */
long double number_difference(struct number a, struct number b);

/* Digits that read back as the same number of `format`; "nan", "inf" or "-inf". Free with g_free. */
char *number_text(struct number number, struct number_format format);
