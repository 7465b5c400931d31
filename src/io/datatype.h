/* The type of a stored element as plain data, so that stored bytes can be compared with no conversion.
 * HDF5's types take in those of all other formats, so they are the model. Types count their references. */
#pragma once

#include "stats/number.h"

#include <glib.h>
#include <hdf5.h>

#define NATIVE_ORDER (G_BYTE_ORDER == G_LITTLE_ENDIAN ? H5T_ORDER_LE : H5T_ORDER_BE)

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
    bool indirect;                /* holds pointers or references, so its bytes say nothing */
    char *name;                   /* as a member of a compound */
    size_t offset;                /* likewise */
    GPtrArray *parts;             /* a compound's members; the element of an array or a sequence */
    const struct datatype *owner; /* that it is a part of, while HDF5's is read */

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
    bool is_utf32;      /* of a string, as in NumPy */
    enum reference_style style;
    int rank; /* of an array */
    uint64_t extent[H5S_MAX_RANK];
};

struct datatype *datatype_new(enum datatype_kind kind, size_t size);
struct datatype *datatype_ref(struct datatype *type);
void datatype_unref(struct datatype *type);
typedef struct datatype Datatype;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Datatype, datatype_unref)

/* "f64", "f32", "f16", "bf16", "e4m3", "e5m2", "f80", "f128", "i8" to "u64", "bool", or complex "c64",
 * "c128" and so on. NULL for any other name. */
struct datatype *datatype_named(const char *name, H5T_order_t order);
struct datatype *datatype_integer(size_t size, bool is_signed, H5T_order_t order);
struct datatype *datatype_float(size_t size, unsigned exponent_bits, unsigned mantissa_bits,
                                H5T_order_t order);
/* Padded with NULs. */
struct datatype *datatype_string(size_t size);
/* Each element points to a string that ends with a NUL. */
struct datatype *datatype_string_pointer(void);
/* Sets a float's `specials` and `format` from its fields. */
void datatype_derive_format(struct datatype *type);
/* Gives an enum its table of labels, and a label for `value` unless that is NULL. */
void datatype_add_label(struct datatype *type, const void *value, const char *label);
/* Takes `part` over. */
void datatype_add_part(struct datatype *type, struct datatype *part, const char *name, size_t offset);

/* Whether it is an integer or a float. */
bool datatype_is_number(const struct datatype *type);
/* Whether values of the two can be compared at all. Says nothing of their parts. */
bool datatype_same_kind(const struct datatype *a, const struct datatype *b);
/* Equal but for byte order, padding and the order of members. */
bool datatype_equivalent(const struct datatype *a, const struct datatype *b);
/* Whether the same bytes are the same value in both. */
bool datatype_stored_alike(const struct datatype *a, const struct datatype *b);
/* "float (f32)", "string". Free with g_free. */
char *datatype_describe(const struct datatype *type);
const struct datatype *datatype_member(const struct datatype *compound, const char *name);
