/* What the user chose for a run. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum ftz { FTZ_OFF, FTZ_F32, FTZ_ALL };
enum reference_kind { REFERENCE_MPFR, REFERENCE_DD, REFERENCE_NONE, REFERENCE_GPU };
enum device_choice { DEVICE_AUTO, DEVICE_GPU, DEVICE_EMULATED };

enum { DEFAULT_TPB = 256, MAX_TPB = 1024 };

/* As options, dumps and JSON spell them; each list ends with NULL. */
extern const char *const ftz_names[], *const reference_names[];

/* The settings that can change a device's result. `explain` varies them one at a time. */
struct arithmetic {
    unsigned tpb;
    enum ftz ftz;
    bool fma, fast_math;
    bool approximate_division, approximate_sqrt; /* of floats: nvcc's -prec-div=false and -prec-sqrt=false */
};

/* A program's own arithmetic, with all that `asked` changes from the usual on top of it. */
struct arithmetic arithmetic_combined(struct arithmetic own, struct arithmetic asked);

/* Strings and lists are borrowed. Lists end with NULL, and may be NULL. */
struct settings {
    struct arithmetic arithmetic;
    char **parameters; /* NAME=VALUE */
    char **includes;
    char **defines;   /* NAME or NAME=VALUE */
    const char *arch; /* such as "sm_90"; NULL: the GPU's own */
    enum reference_kind reference;
    unsigned precision; /* of MPFR, in bits */
    double budget;      /* the seconds that the CPU may take; 0 if none was given */
    enum device_choice device;
    int gpu_index;
    unsigned repeat;
    bool cpu;
    bool force;
    bool strict; /* a race that was shown to be harmless is a defect too */
};
