/* The element types and shapes that a case's arrays can have. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* X(id, name in a case file, C type), for the types that C has. */
#define ELEMENT_TYPES(X) \
    X(F64, "f64", double) \
    X(F32, "f32", float) \
    X(I64, "i64", int64_t) \
    X(U64, "u64", uint64_t) \
    X(I32, "i32", int32_t) \
    X(U32, "u32", uint32_t) \
    X(I16, "i16", int16_t) \
    X(U16, "u16", uint16_t) \
    X(I8, "i8", int8_t) \
    X(U8, "u8", uint8_t)

#define AS_ENUM(id, name, type) ELEMENT_##id,
enum element_type { ELEMENT_TYPES(AS_ENUM) ELEMENT_F16, ELEMENT_BF16, ELEMENT_TYPE_COUNT };
#undef AS_ENUM

enum { SHAPE_MAX_RANK = 8 };

struct shape {
    int rank;
    uint64_t extent[SHAPE_MAX_RANK]; /* C order */
};

const char *element_name(enum element_type type);
size_t element_size(enum element_type type);
bool element_is_float(enum element_type type);
/* Whether it is f16 or bf16, for which C has no type. */
bool element_is_half(enum element_type type);
bool element_is_signed_integer(enum element_type type);
/* The same type as the executor names it; see base/floats.h. */
struct scalar_type element_scalar_type(enum element_type type);
size_t shape_count(const struct shape *shape);

double half_value(enum element_type type, uint16_t bits);

/* Element `index` of `values`, rounded to a double. */
static inline double element_value(enum element_type type, const void *values, size_t index)
{
#define AS_CASE(id, name, type) \
    case ELEMENT_##id: return (double)((const type *)values)[index];
    switch (type) {
        ELEMENT_TYPES(AS_CASE)
    default: return half_value(type, ((const uint16_t *)values)[index]);
    }
#undef AS_CASE
}
