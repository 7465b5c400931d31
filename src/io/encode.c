#include "io/encode.h"

void encode_bits(const struct datatype *type, uint128 bits, uint8_t *out)
{
    for (size_t i = 0; i < type->size; i++, bits >>= 8)
        out[type->order == H5T_ORDER_BE ? type->size - 1 - i : i] = (uint8_t)bits;
}

void encode_float(const struct datatype *type, struct number value, uint8_t *out)
{
    const int fraction_bits = type->format.precision - 1;
    const uint128 leading = (uint128)1 << fraction_bits;
    value = number_round(value, type->format);
    uint128 digits = value.significand;
    int field = digits >= leading ? value.exponent + fraction_bits + type->bias : 0;
    if (value.kind != NUMBER_FINITE) {
        field = (1 << type->exponent.width) - 1;
        digits = value.kind == NUMBER_NAN ? 2 * leading - 1 : leading;
    }
    if (type->implied_bit)
        digits &= leading - 1;
    encode_bits(type,
                (uint128)value.negative << type->sign.position | (uint128)field << type->exponent.position |
                    digits << type->digits.position,
                out);
}
