/* From values to the stored bytes of one element. */
#pragma once

#include "io/datatype.h"

/* Stores the low bits, in the type's byte order. */
void encode_bits(const struct datatype *type, uint128 bits, uint8_t *out);
/* Rounds to a float type that has infinities and NaN. */
void encode_float(const struct datatype *type, struct number value, uint8_t *out);
