/* What judging found, as plain facts. src/wording/verdict.c puts them into words; a dump keeps only the
 * words. */
#pragma once

#include "base/element.h"

/* Some elements of one array that are further from the truth than their own rounding error explains. */
struct outlier_summary {
    uint64_t count;
    uint64_t never_written,
        nonfinite; /* those of `count` that no launch wrote, or that are NaN on one side */
    uint64_t lowest[SHAPE_MAX_RANK], highest[SHAPE_MAX_RANK]; /* the box that holds them all */

    /* The one that is furthest out, for its own rounding error: */
    uint64_t worst;
    double value, truth, allowed;
};

struct array_judgement {
    struct outlier_summary device, expected;
    struct outlier_summary reordered; /* expected elements that only another order of summation explains */
    bool follows_order; /* atomics hand out places, so even its exact values move with their order */
    bool is_permuted;   /* and the expected array holds the same values in other places */

    /* Elements in which the suggested tolerance would pass a gross error, and the first of them: */
    uint64_t unguarded, first_unguarded;
    bool tolerance_exceeds_values;
};

/* How far the emulated device stands for a GPU. The first that applies is given. */
enum fidelity {
    FIDELITY_NOT_ASSESSED,
    FIDELITY_HARDWARE_STATE, /* a kernel reads the clock, or where it runs */
    FIDELITY_HEAP,           /* a kernel calls malloc */
    FIDELITY_ADDRESSES,      /* a result holds a pointer */
    FIDELITY_UNDEFINED,      /* a race or an unwritten value, which seemed harmless */
    FIDELITY_APPROXIMATE,    /* an instruction for which PTX gives only an error bound */
    FIDELITY_TENSOR_CORES,   /* whose rounding PTX leaves open */
    FIDELITY_FUSED,          /* it rests on the model of ptxas */
    FIDELITY_OTHER_ARCH,     /* than the one that the emulation was compared with */
    FIDELITY_EXACT,
};

struct emulation_facts {
    enum fidelity fidelity;
    const char *culprit; /* the register, instruction or array; interned */
    const char *file;    /* with `line`, where the instruction is; interned, or NULL */
    int line;
    bool has_atomics; /* whose order can change the bits */
};

struct judgement {
    const char *array_losing_digits; /* the name of one that has lost more than half its digits, or NULL */
    bool cpu_equals_reference;
    /* Where the device's own arithmetic, such as flushing, takes it far beyond the CPU's rounding: how many
     * elements, and the largest gap to the CPU, relative to its array's largest value. */
    uint64_t device_strays;
    double device_distance;
    bool rounding_is_unmeasured; /* no run with random rounding got to its end */

    struct emulation_facts emulation;
    bool spares_gpu;        /* a defect could have hung it, so the device was emulated */
    unsigned planned_steps; /* with the next, set if the run was cut short after a defect */
    unsigned steps_after_defect;
};
