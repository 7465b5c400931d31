/* As much of a C++ type as binding needs. */
#pragma once

#include "base/element.h"
#include "ptx/ptx.h"

#define CXX_KINDS(X) \
    X(OPAQUE) /* void, or an incomplete type */ \
    X(BITS)   /* in a PTX source: a number or an address, by its size alone */ \
    X(FLOAT) X(BFLOAT) X(SIGNED) X(UNSIGNED) X(BOOL) X(STRUCT) X(POINTER)

#define AS_ENUM(id) CXX_##id,
enum cxx_kind { CXX_KINDS(AS_ENUM) };
#undef AS_ENUM

struct cxx_object {
    enum cxx_kind kind;
    unsigned size, align;
    unsigned leading_float; /* of a struct that begins with a float or a double: its size */
};

struct cxx_type {
    struct cxx_object self;   /* of a variable: one element, where double2 and its kin count as arrays */
    struct cxx_object target; /* of a pointer: likewise, what it leads to */
    unsigned is_const;        /* of a pointer: its target is */
    unsigned total_size;      /* of a variable, or of a pointer's target, with all its elements */
};

bool cxx_is_float(const struct cxx_object *object);
/* The element type for an array of `target`; a guess for a struct or void. */
enum element_type cxx_element_type(const struct cxx_object *target);
/* C++ does not tell a struct's members, but a kernel's loads show its floats. Sets *type if the kernel loads
 * a float from byte `offset` of a parameter. */
bool cxx_float_member(const struct ptx_function *kernel, unsigned parameter, size_t offset,
                      enum element_type *type);

/* "double", "const float *", "a struct of 24 bytes". Free it with g_free. */
char *cxx_type_name(const struct cxx_type *type);
/* A function's name and parameter types, which are the same in every build. Free it with g_free. */
char *cxx_signature(const char *symbol);
/* A symbol as the source spells it, such as "ns::sum<double>", and its parameters' types (NULL for
 * extern "C"; `parameters` may be NULL). Free them with g_free and g_strfreev. */
char *cxx_demangle(const char *symbol, char ***parameters);
/* "sum" of "ns::sum<double>". Free it with g_free. */
char *cxx_plain_name(const char *name);
/* Splits at the commas outside brackets, and trims. Free the list with g_strfreev. */
char **cxx_split(const char *list, size_t length);
