#include "stats/elements.h"

VECTORISED const void *widen_block(union widened *room, enum element_type type, const void *values,
                                   const uint8_t *written, size_t first, size_t count)
{
#define AS_CASE(id, name, c_type) \
    case ELEMENT_##id: \
        for (size_t i = 0; i < count && is_float; i++) \
            room->floats[i] = (double)((const c_type *)values)[first + i]; \
        for (size_t i = 0; i < count && !is_float; i++) \
            room->integers[i] = (int64_t)((const c_type *)values)[first + i]; \
        break;
    if (type == ELEMENT_F64 && !written)
        return (const double *)values + first;
    const bool is_float = element_is_float(type);
    switch (type) {
        ELEMENT_TYPES(AS_CASE)
    default:
        for (size_t i = 0; i < count; i++)
            room->floats[i] = element_value(type, values, first + i);
    }
    for (size_t i = 0; written && i < count; i++)
        if (!written[first + i])
            room->integers[i] = 0;
    return room;
}
