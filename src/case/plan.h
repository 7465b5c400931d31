/* What a case asks for, as plain data: arrays and a list of operations, the same for every side. */
#pragma once

#include "case/data_type.h"

#include <glib.h>

struct plan_array {
    char *name;
    const struct data_type *element;
    struct shape shape;
    size_t count;
    void *initial;  /* NULL: zeros */
    bool undefined; /* never written, as after cudaMalloc */
    /* struct view: one, or one for each member of a struct. Their addresses count from the array's start, and
     * the array owns their expected values. */
    GArray *views;
    bool may_be_written;   /* by a copy, or through a pointer that is not const */
    bool is_reinterpreted; /* the views are those of the kernel's type, not of `element` */
    int line;              /* in the case file */
};

/* Where the address of an array goes among a launch's parameter bytes. */
struct plan_pointer {
    size_t offset;
    unsigned array;
};

enum plan_value_kind { VALUE_INTEGER, VALUE_FLOAT, VALUE_ARRAY, VALUE_STRUCT };

/* One scalar or pointer of a struct, at its C offset. */
struct plan_member {
    size_t offset;
    bool is_array;
    enum element_type type; /* of a scalar */
    uint64_t bits;          /* of a scalar; for a pointer, the array's index */
};

/* An argument or a constant's element as the case wrote it, before its C++ type is known. */
struct plan_value {
    enum plan_value_kind kind;
    union {
        int64_t integer;
        double number;
        unsigned array;
        GArray *members; /* struct plan_member */
    };
};

struct plan_launch {
    unsigned kernel; /* index into plan.kernels */
    unsigned grid[3], block[3];
    unsigned shared_bytes;
    int line;          /* in the case file, where it first stands */
    GArray *arguments; /* struct plan_value */
    /* Filled once the kernel's signature is known; laid out as PTX lays out its parameters. */
    GByteArray *parameters;
    GArray *pointers; /* struct plan_pointer */
};

struct plan_constant {
    unsigned variable; /* index into plan.variables */
    int line;
    GArray *values;    /* struct plan_value */
    GByteArray *bytes; /* filled once the variable's type is known */
};

enum plan_op_kind { PLAN_LAUNCH, PLAN_COPY, PLAN_FILL, PLAN_CONSTANT, PLAN_STEP };

struct plan_op {
    enum plan_op_kind kind;
    int line; /* in the case file */
    union {
        const struct plan_launch *launch; /* equal launches are one object */
        const struct plan_constant *constant;
        struct {
            unsigned to, from;
        } copy;
        struct {
            unsigned array;
            uint64_t bits; /* one element */
        } fill;
        const GArray *step; /* unsigned: the arrays to sample; empty for the compared ones */
    };
};

struct plan {
    char *name;              /* "lbm", or the case file's name without its folder and ending */
    char *case_path;         /* as messages should spell it */
    char *source_path;       /* likewise */
    GBytes *source;          /* the text of the .cu or .ptx file */
    GPtrArray *defines;      /* NAME=VALUE */
    GPtrArray *includes;     /* folders */
    GPtrArray *parameters;   /* NAME=VALUE of every `param` that the case read, as it took effect */
    GPtrArray *kernels;      /* names as in the source */
    GPtrArray *variables;    /* names as in the source */
    GArray *arrays;          /* struct plan_array */
    GPtrArray *types;        /* the pool of their types */
    GArray *ops;             /* struct plan_op */
    GArray *block_sizes;     /* unsigned; empty when the case does not restrict them */
    GPtrArray *launches;     /* the distinct struct plan_launch that `ops` point to */
    GPtrArray *constants;    /* likewise, struct plan_constant */
    GPtrArray *samples;      /* likewise, the lists of `step` */
    GArray *parameter_lines; /* int: where each of `parameters` is read */
    bool built_in;
    bool reads_tpb; /* if not, the plan is the same for every block size */
    bool has_compare;
    unsigned steps;
};

struct plan *plan_new(void);
void plan_free(struct plan *plan);
/* An empty list of struct plan_value that frees their members. */
GArray *plan_values_new(void);
struct plan_array *plan_array(const struct plan *plan, unsigned index);
size_t plan_array_bytes(const struct plan_array *array);
/* A name that a view of `array` shares with one of another array, or NULL. */
const char *plan_shared_name(const struct plan *plan, const struct plan_array *array);
/* Replaces the one view of an array of numbers, and takes `views`. They inherit what is expected of its
 * bytes. */
void plan_reinterpret(struct plan_array *array, GArray *views);
size_t plan_member_size(const struct plan_member *member);

/* The bits of a number as an element of `type`. Floats are rounded; false if it is out of range, or has a
 * fraction that an integer would lose. */
bool plan_value_bits(const struct plan_value *value, enum element_type type, uint64_t *bits);
