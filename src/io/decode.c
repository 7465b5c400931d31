#include "io/decode.h"

#include "base/floats.h"
#include "io/source.h"
#include "stats/bits.h"
#include "stats/measure.h"

/* The lanes are doubles or integers, as the type has it. */
typedef uint64_t __attribute__((may_alias)) lane;

static bool is_native_order(const struct datatype *type)
{
    return type->size == 1 || type->order == NATIVE_ORDER;
}

bool decode_has_lanes(const struct datatype *type)
{
    if (type->size > 8 || (type->size & (type->size - 1)))
        return false;
    return type->kind != DATATYPE_FLOAT ||
           (type->specials == SPECIALS_IEEE && type->implied_bit && format_fits_double(type->format));
}

static inline uint64_t load(const uint8_t *bytes, size_t size)
{
    uint64_t u64 = 0;
    uint32_t u32 = 0;
    uint16_t u16 = 0;
    memcpy(size == 8 ? (void *)&u64 : size == 4 ? (void *)&u32 : (void *)&u16, bytes, size == 1 ? 0 : size);
    return size == 8 ? u64 : size == 4 ? u32 : size == 2 ? u16 : *bytes;
}

/* Inlined with a constant size. Dense elements, and the parts of complex numbers, get vector loads. */
__attribute__((always_inline)) static inline void
load_sized(lane *restrict lanes, const uint8_t *restrict bytes, size_t stride, size_t count, size_t size)
{
    for (size_t i = 0; stride == size && i < count; i++)
        lanes[i] = load(bytes + i * size, size);
    for (size_t i = 0; stride == 2 * size && i < count; i++)
        lanes[i] = load(bytes + i * 2 * size, size);
    for (size_t i = 0; stride != size && stride != 2 * size && i < count; i++)
        lanes[i] = load(bytes + i * stride, size);
}

VECTORISED static void load_bits(lane *restrict lanes, struct strided elements, size_t count, size_t size,
                                 bool swap)
{
    switch (size) {
    case 1: load_sized(lanes, elements.bytes, elements.stride, count, 1); break;
    case 2: load_sized(lanes, elements.bytes, elements.stride, count, 2); break;
    case 4: load_sized(lanes, elements.bytes, elements.stride, count, 4); break;
    default: load_sized(lanes, elements.bytes, elements.stride, count, 8); break;
    }
    for (size_t i = 0; swap && i < count; i++)
        lanes[i] = __builtin_bswap64(lanes[i]) >> (64 - 8 * size);
}

/* Big-endian doubles, as classic NetCDF and legacy VTK have them, need only this one pass. */
VECTORISED static void load_swapped(lane *restrict lanes, const uint8_t *restrict bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        lanes[i] = __builtin_bswap64(load(bytes + i * sizeof *lanes, sizeof *lanes));
}

static inline uint64_t field_of(uint64_t bits, struct bit_field field)
{
    return bits >> field.position & UINT64_MAX >> (64 - field.width);
}

VECTORISED static void extend_integers(lane *lanes, size_t count, struct bit_field digits, bool is_signed)
{
    const uint64_t sign = (uint64_t)is_signed << (digits.width - 1);
    for (size_t i = 0; i < count; i++)
        lanes[i] = (field_of(lanes[i], digits) ^ sign) - sign;
}

VECTORISED static void widen_singles(lane *lanes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = (uint32_t)lanes[i];
        float value;
        memcpy(&value, &bits, sizeof value);
        lanes[i] = (uint64_t)bits_of(value);
    }
}

VECTORISED static void widen_floats(lane *lanes, size_t count, const struct datatype *type)
{
    const struct bit_field sign = type->sign, exponent = type->exponent, digits = type->digits;
    const uint64_t special = (UINT64_C(1) << exponent.width) - 1;
    const double rebias = power_of_two(1023 - type->bias);
    for (size_t i = 0; i < count; i++) {
        uint64_t field = field_of(lanes[i], exponent);
        uint64_t bits = field << 52 | field_of(lanes[i], digits) << (52 - digits.width);
        bits |= (uint64_t)(EXPONENT_BITS & mask_if(field == special));
        lanes[i] = (uint64_t)bits_of(double_of((int64_t)bits) * rebias) | field_of(lanes[i], sign) << 63;
    }
}

static bool is_ieee(const struct datatype *type, struct number_format format)
{
    return format_equal(type->format, format) && type->digits.position == 0 &&
           type->exponent.position == type->digits.width &&
           type->sign.position == type->digits.width + type->exponent.width;
}

const void *decode_lanes(const struct datatype *type, struct strided elements, size_t count, void *lanes)
{
    bool is_float = type->kind == DATATYPE_FLOAT;
    bool ready = is_float ? is_ieee(type, FORMAT_F64) : type->digits.width == 64;
    if (ready && is_native_order(type) && elements.stride == 8 && (uintptr_t)elements.bytes % 8 == 0)
        return elements.bytes;
    if (type->size == 8 && elements.stride == 8 && !is_native_order(type))
        load_swapped(lanes, elements.bytes, count);
    else
        load_bits(lanes, elements, count, type->size, !is_native_order(type));
    if (ready)
        return lanes;
    if (!is_float)
        extend_integers(lanes, count, type->digits, type->is_signed);
    else if (is_ieee(type, FORMAT_F32))
        widen_singles(lanes, count);
    else
        widen_floats(lanes, count, type);
    return lanes;
}

static inline uint128 load_wide(const struct datatype *type, const uint8_t *element)
{
    uint128 bits = 0;
    if (type->size == sizeof bits && is_native_order(type)) {
        memcpy(&bits, element, sizeof bits);
        return bits;
    }
    for (size_t i = 0; i < type->size; i++) {
        /* A VAX stores its 16-bit words from the top down, and each word from the bottom up. */
        size_t at = type->order == H5T_ORDER_LE    ? type->size - 1 - i
                    : type->order == H5T_ORDER_VAX ? i ^ 1
                                                   : i;
        bits = bits << 8 | element[at];
    }
    return bits;
}

static uint128 ones(unsigned width)
{
    return width ? ~(uint128)0 >> (128 - width) : 0;
}

static void decode_wide_integers(const struct datatype *type, struct strided elements, size_t count,
                                 struct number *numbers)
{
    const uint128 all = ones(type->digits.width);
    for (size_t i = 0; i < count; i++) {
        uint128 digits = load_wide(type, strided_at(elements, i)) >> type->digits.position & all;
        bool negative = type->is_signed && digits > all / 2;
        numbers[i] = (struct number){.significand = negative ? -digits & all : digits, .negative = negative};
    }
}

static enum number_kind special_kind(const struct datatype *type, uint128 digits)
{
    uint128 fraction = ones((unsigned)type->format.precision - 1);
    if (type->specials == SPECIALS_IEEE)
        return digits & fraction ? NUMBER_NAN : NUMBER_INFINITE;
    return type->specials == SPECIALS_ONE_NAN && digits == fraction ? NUMBER_NAN : NUMBER_FINITE;
}

static void decode_wide_floats(const struct datatype *type, struct strided elements, size_t count,
                               struct number *numbers)
{
    const int fraction_bits = type->format.precision - 1, offset = type->bias + fraction_bits;
    const uint128 all = ones(type->digits.width), leading = (uint128)type->implied_bit << fraction_bits,
                  sign = (uint128)1 << type->sign.position;
    const int special = (int)ones(type->exponent.width);
    for (size_t i = 0; i < count; i++) {
        uint128 bits = load_wide(type, strided_at(elements, i)), digits = bits >> type->digits.position & all;
        int field = (int)(bits >> type->exponent.position) & special;
        numbers[i].significand = field ? digits | leading : digits;
        numbers[i].exponent = MAX(field, 1) - offset;
        numbers[i].kind = field == special ? special_kind(type, digits) : NUMBER_FINITE;
        numbers[i].negative = bits & sign;
    }
}

void decode_numbers(const struct datatype *type, struct strided elements, size_t count,
                    struct number *numbers)
{
    (type->kind == DATATYPE_FLOAT ? decode_wide_floats : decode_wide_integers)(type, elements, count,
                                                                               numbers);
}

void decode_doubles(const struct datatype *type, struct strided elements, size_t count, double *out)
{
    if (!decode_has_lanes(type)) {
        for (size_t i = 0; i < count; i++)
            out[i] = (double)number_value(decode_number(type, strided_at(elements, i)));
        return;
    }
    const lane *lanes = decode_lanes(type, elements, count, out);
    if (type->kind == DATATYPE_FLOAT)
        memmove(out, lanes, count * sizeof *out);
    for (size_t i = 0; type->kind != DATATYPE_FLOAT && i < count; i++)
        out[i] = type->is_signed ? (double)(int64_t)lanes[i] : (double)lanes[i];
}

struct number decode_number(const struct datatype *type, const uint8_t *element)
{
    struct number number;
    decode_numbers(type, (struct strided){element, 0}, 1, &number);
    return number;
}

static char *utf8_from_utf32(const struct datatype *type, const uint8_t *element, size_t *length)
{
    GString *text = g_string_new(NULL);
    *length = 0;
    for (size_t at = 0; at + sizeof(gunichar) <= type->size; at += sizeof(gunichar)) {
        gunichar code = (gunichar)load_unsigned(element + at, sizeof code, type->order == H5T_ORDER_BE);
        g_string_append_unichar(text, code);
        *length = code ? text->len : *length;
    }
    return g_string_free(text, false);
}

const char *decode_string(const struct datatype *type, const uint8_t *element, size_t *length, char **spare)
{
    const char *text = (const char *)element;
    if (type->is_utf32)
        return *spare = utf8_from_utf32(type, element, length);
    if (type->indirect) {
        memcpy(&text, element, sizeof text);
        text = text ? text : "";
        *length = strlen(text);
        return text;
    }
    *length = type->padding == H5T_STR_NULLTERM ? strnlen(text, type->size) : type->size;
    while (*length && (!text[*length - 1] || (type->padding == H5T_STR_SPACEPAD && text[*length - 1] == ' ')))
        --*length;
    return text;
}

const char *decode_label(const struct datatype *type, const uint8_t *element)
{
    g_autoptr(GBytes) value = g_bytes_new_static(element, type->size);
    return g_hash_table_lookup(type->labels, value);
}
