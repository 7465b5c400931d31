/* The first launch at which two runs of a program part, by their launch logs. */
#pragma once

#include "parting/gap.h"
#include "recording/launch_log.h"

/* What the two runs' launches started from, from the best case to the worst. */
enum inputs {
    INPUTS_EQUAL,
    INPUTS_EQUAL_BUT_STRUCTS, /* a struct that is passed by value differs, perhaps only in its padding */
    INPUTS_EQUAL_BUT_MEMORY,  /* memory differs that no parameter points into */
    INPUTS_UNLIKE_NUMBERS,
    INPUTS_UNLIKE_ARRAY,
};

enum parting_kind {
    PARTING_NONE,
    PARTING_RESULTS,
    PARTING_KERNELS, /* they launch different kernels, or one has ended */
    PARTING_UNKNOWN, /* they agree until a log stops */
};

/* Its texts are interned. */
struct parting {
    enum parting_kind kind;
    uint64_t launch; /* counted from 1; where the runs agree, the last that was compared */
    uint64_t launch_counts[2];
    const char *kernels[2]; /* NULL for a run that has ended */
    uint64_t launch_of_kernel;
    struct location origin;

    /* The rest is for PARTING_RESULTS. */
    bool is_opaque;
    enum inputs inputs;
    const char *unlike_input; /* with INPUTS_UNLIKE_ARRAY */
    const char *array;
    bool has_gap; /* both logs have its values */
    struct value_gap gap;
    uint64_t later_launches, later_differing; /* as far as both runs launch the same kernels */
};

struct parting parting_find(const struct launch_log *a, const struct launch_log *b);
