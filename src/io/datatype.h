/* An HDF5 type as plain data, so that stored bytes can be read with no conversion by the library. */
#pragma once

#include "io/h5.h"
#include "stats/number.h"

enum datatype_kind {
    DATATYPE_INTEGER,
    DATATYPE_FLOAT,
    DATATYPE_BITFIELD,
    DATATYPE_TIME,
    DATATYPE_ENUM,
    DATATYPE_STRING,
    DATATYPE_OPAQUE,
    DATATYPE_REFERENCE,
    DATATYPE_COMPOUND, /* complex numbers too, with the members r and i */
    DATATYPE_ARRAY,
    DATATYPE_SEQUENCE, /* of variable length */
};

enum reference_style { REFERENCE_TO_OBJECT, REFERENCE_TO_REGION, REFERENCE_REVISED };

/* The narrowest formats have no room for infinities, or none for NaN either. */
enum specials { SPECIALS_IEEE, SPECIALS_ONE_NAN, SPECIALS_NONE };

struct bit_field {
    unsigned position, width;
};

struct datatype {
    enum datatype_kind kind;
    size_t size;
    bool indirect;                /* holds pointers or references, which only the library can read */
    char *name;                   /* as a member of a compound */
    size_t offset;                /* likewise */
    GPtrArray *parts;             /* a compound's members; the element of an array or a sequence */
    const struct datatype *owner; /* that it is a part of, or NULL */

    H5T_order_t order;
    struct bit_field digits; /* an integer's bits, or a float's mantissa */
    bool is_signed;
    struct bit_field sign, exponent;
    bool implied_bit;
    int bias;
    enum specials specials;
    struct number_format format;

    GHashTable *labels; /* of an enum: GBytes of the stored value -> name */
    char *tag;          /* of an opaque type, or NULL */
    H5T_str_t padding;  /* of a string that is not `indirect` */
    enum reference_style style;
    int rank; /* of an array */
    uint64_t extent[H5S_MAX_RANK];
};

/* Returns NULL for a type that makes no sense or cannot be compared. */
struct datatype *datatype_new(hid_t id, GError **error);
void datatype_free(struct datatype *type);

/* Whether values of the two can be compared at all. Says nothing of their parts. */
bool datatype_same_kind(const struct datatype *a, const struct datatype *b);
/* Equal but for byte order, padding and the order of members. */
bool datatype_equivalent(const struct datatype *a, const struct datatype *b);
/* "float (f32)", "string". Free with g_free. */
char *datatype_describe(const struct datatype *type);
const struct datatype *datatype_member(const struct datatype *compound, const char *name);
