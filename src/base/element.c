#include "base/element.h"

#include "base/floats.h"

const char *element_name(enum element_type type)
{
#define AS_NAME(id, name, type) name,
    static const char *const names[] = {ELEMENT_TYPES(AS_NAME) "f16", "bf16"};
    return names[type];
}

size_t element_size(enum element_type type)
{
#define AS_SIZE(id, name, type) sizeof(type),
    static const size_t sizes[] = {ELEMENT_TYPES(AS_SIZE) sizeof(uint16_t), sizeof(uint16_t)};
    return sizes[type];
}

bool element_is_float(enum element_type type)
{
    return type == ELEMENT_F64 || type == ELEMENT_F32 || element_is_half(type);
}

bool element_is_half(enum element_type type)
{
    return type == ELEMENT_F16 || type == ELEMENT_BF16;
}

bool element_is_signed_integer(enum element_type type)
{
    return type == ELEMENT_I64 || type == ELEMENT_I32 || type == ELEMENT_I16 || type == ELEMENT_I8;
}

struct scalar_type element_scalar_type(enum element_type type)
{
    unsigned bits = 8 * (unsigned)element_size(type);
    if (element_is_float(type))
        return (struct scalar_type){type == ELEMENT_BF16 ? SCALAR_BFLOAT : SCALAR_FLOAT, bits};
    return (struct scalar_type){element_is_signed_integer(type) ? SCALAR_SIGNED : SCALAR_UNSIGNED, bits};
}

double half_value(enum element_type type, uint16_t bits)
{
    return format_value(element_scalar_type(type), bits);
}

size_t shape_count(const struct shape *shape)
{
    size_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        count *= shape->extent[axis];
    return count;
}
