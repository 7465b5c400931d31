/* The flags that nvcc takes from NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS.
 *
 * nvcc would apply them to every build, but the CPU side and the reference must keep IEEE arithmetic. So
 * the flags that choose arithmetic are taken out of the variables and become settings of the device. */
#pragma once

#include "base/error.h"
#include "base/settings.h"

enum flag_place { FLAGS_BEFORE, FLAGS_AFTER, FLAG_PLACE_COUNT };

extern const char *const flag_variables[FLAG_PLACE_COUNT];

/* Each text is words with a blank before each. */
struct environment_flags {
    GString *all;                         /* with an options file's words in place of its name */
    GString *passed_on[FLAG_PLACE_COUNT]; /* what stays in each variable */
    GString *fast_math_exceptions;        /* such as -ftz=false, which overrules --use_fast_math */
    GString *for_ptxas;
    struct arithmetic arithmetic; /* `tpb` is not set */
};

/* Clear them whether or not this fails. */
bool flags_read(struct environment_flags *flags, GError **error);
void flags_clear(struct environment_flags *flags);

/* Sets what the variables say about the device's arithmetic, or else nvcc's defaults. */
bool flags_read_arithmetic(struct arithmetic *arithmetic, GError **error);
/* nvcc's flags for a device with this arithmetic, each with a blank before it. */
char *flags_for_device(const struct environment_flags *flags, struct arithmetic arithmetic);
