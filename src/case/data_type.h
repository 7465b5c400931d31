/* The type of what an array holds: a number, a pointer, or a struct of such types. A case states one in Lua,
 * and the compiler tells the one that a kernel expects. */
#pragma once

#include "trace/view.h"

#include <glib.h>

enum data_kind { DATA_NUMBER, DATA_POINTER, DATA_STRUCT };

struct data_type {
    enum data_kind kind;
    size_t size, align;
    enum element_type element;      /* of a number */
    const struct data_type *target; /* of a pointer; NULL if it is not known */
    const char *name;               /* of a struct from the compiler; interned, and may be NULL */
    GArray *members;                /* of a struct: struct data_member, in order of offset */
};

struct data_member {
    const char *name; /* interned */
    const struct data_type *type;
    struct shape shape; /* of rank 0 unless the member is an array */
    size_t offset;
    bool shares_bytes; /* it stands for a union or for bit fields, whose bytes have other readings too */
};

/* Types belong to a pool, and are freed with it. */
GPtrArray *data_pool_new(void);
const struct data_type *data_number(GPtrArray *pool, enum element_type element);
const struct data_type *data_pointer(GPtrArray *pool, const struct data_type *target);
/* A struct with no members yet. */
struct data_type *data_struct(GPtrArray *pool);
size_t data_round_up(size_t size, size_t align);
/* Where C would put the next member, of that alignment. */
size_t data_next_offset(const struct data_type *structure, size_t align);
/* Adds a member, and gives the struct the size and alignment that C would. */
void data_add_member(struct data_type *structure, struct data_member member);
const struct data_member *data_find_member(const struct data_type *structure, const char *name);
size_t data_member_size(const struct data_member *member);
/* The bytes of an array, as a double, which does not overflow. */
double data_array_bytes(const struct data_type *type, const struct shape *shape);

/* What the pointer at a byte of `type` leads to; NULL if there is none, or `type` is NULL. */
const struct data_type *data_target_at(const struct data_type *type, size_t offset);
/* Whether the same numbers lie in the same places, whatever their names. */
bool data_equal(const struct data_type *a, const struct data_type *b);
/* What an array holds: "f64", or "structs of 24 bytes". */
const char *data_name(const struct data_type *type);

/* From a view of structs to one of a member of theirs. False if that has too many axes. */
bool data_member_view(const struct view *whole, const struct data_member *member, struct view *view);
/* A struct view for each number among the members of an array of `type`, named as in "p.pos.x". Addresses
 * count from the array's start. A member that is an array adds its axes; NULL if that makes too many. */
GArray *data_views(const struct data_type *type, const char *array_name, const struct shape *shape);
/* The same for one element, with names as in ".pos.x", and without members that share their bytes. */
GArray *data_unshared_views(const struct data_type *type);
