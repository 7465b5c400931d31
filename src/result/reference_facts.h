/* What is known about how far the reference can be trusted. */
#pragma once

#include "result/coverage.h"

/* Why MPFR took over from double-double. */
enum takeover {
    TAKEOVER_NONE,
    TAKEOVER_FAILED,
    TAKEOVER_FIRST_STEP_DIFFERS,
    TAKEOVER_OUT_OF_RANGE,
    TAKEOVER_TOO_FEW_BITS,
    TAKEOVER_ABSORBED_TERM,
    TAKEOVER_SAMPLE_DIFFERS,
    TAKEOVER_TAIL_DROPPED,
};

/* A line of the kernel. The file's name is interned, and NULL where it is unknown. */
struct kernel_line {
    const char *file;
    int number;
};

/* How far terms that the reference absorbs can move the results. */
enum absorbed_reach {
    REACHES_NOTHING,
    REACH_NOT_TRIED,
    REACHES_SMALL_ELEMENTS, /* which lose their digits, but are far below the CPU's error in their array */
    REACHES_ARRAY,
};

struct absorbed_terms {
    enum absorbed_reach reach;
    struct kernel_line line; /* the first that absorbs one */
    const char *array;       /* the one that they reach most; interned, or NULL if that is not known */
    uint64_t elements;       /* of that array */
};

enum { MOST_ROUNDED_LINES = 3 };

struct reference_facts {
    enum takeover takeover;
    enum takeover unmet_need; /* why it would have, had the budget allowed */
    struct gpu_reference_facts on_gpu;
    struct absorbed_terms absorbed; /* at the precision that the reference has in the end */
    bool is_confirmed;              /* a higher precision gave the same results */
    bool is_unsettled;              /* or else: the last one that was tried did not */
    bool follows_precision;         /* a loop runs until the digits run out, and a result shows how long */
    bool has_unproven_zero;         /* an array seems to be zero, but the check of that would take too long */
    bool has_inlined_math;
    bool has_underflowed; /* in double-double, in a run too long for MPFR to take over */
    bool has_own_defect;  /* on a branch that the CPU side did not take */
    /* Where the kernel works on a float's bits, so that the reference had only the rounded value. */
    struct kernel_line rounded_lines[MOST_ROUNDED_LINES];
    unsigned rounded_line_count; /* may be more than are kept */
};
