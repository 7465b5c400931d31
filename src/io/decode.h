/* From the stored bytes of numbers and strings to their values. */
#pragma once

#include "io/datatype.h"

/* Elements that lie `stride` bytes apart. */
struct strided {
    const uint8_t *bytes;
    size_t stride;
};

static inline const uint8_t *strided_at(struct strided elements, size_t index)
{
    return elements.bytes + index * elements.stride;
}

/* Whether the type's values fit 64-bit lanes: doubles for a float, else integers. */
bool decode_has_lanes(const struct datatype *type);
/* Returns `lanes`, or the elements themselves if they are such lanes already. */
const void *decode_lanes(const struct datatype *type, struct strided elements, size_t count, void *lanes);
/* For numbers of any type. */
struct number decode_number(const struct datatype *type, const uint8_t *element);
void decode_numbers(const struct datatype *type, struct strided elements, size_t count,
                    struct number *numbers);
/* Rounds numbers of any type. */
void decode_doubles(const struct datatype *type, struct strided elements, size_t count, double *out);
/* A string without its padding; it need not end with a NUL. `spare` may come to hold it, for g_free. */
const char *decode_string(const struct datatype *type, const uint8_t *element, size_t *length, char **spare);
/* An enum's name for a value, or NULL. */
const char *decode_label(const struct datatype *type, const uint8_t *element);
