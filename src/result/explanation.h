/* What the experiments of `explain` found, as plain facts. Names are interned strings. */
#pragma once

#include "result/position.h"
#include "result/record.h"

#include <stdint.h>

/* How far two results are apart, in the array where that is furthest. */
struct distance {
    double size;      /* relative to the array's largest value; infinite if only one has a NaN or infinity */
    bool is_absolute; /* they differ only in arrays whose exact value is zero, so `size` is not relative */
};

/* One thing that was changed, and moved the bits. */
enum effect_kind {
    EFFECT_ATOMIC_ORDER,
    EFFECT_TREE_SHAPE,
    EFFECT_CONTRACTION,
    EFFECT_FLUSHED_ATOMICS,
    EFFECT_FLUSHED_VALUES,
    EFFECT_TENSOR_SUMS,
    EFFECT_FAST_MATH,
    EFFECT_MATH_FUNCTIONS,      /* each of `functions` does */
    EFFECT_SOME_MATH_FUNCTIONS, /* `functions` do together */
    EFFECT_APPROXIMATION,       /* of the instruction in `functions` */
    EFFECT_KIND_COUNT
};

struct effect {
    bool is_found;
    struct distance distance;
    unsigned step; /* in which the first value becomes subnormal, or 0 */
    unsigned tpb;  /* at which the tree has another shape */
};

/* The error of the CPU in an array, relative to its largest value, after a time step. */
struct error_at_step {
    unsigned step;
    double error;
};

/* The evidence for the cause `ill-conditioned`, from the first array that shows it. */
struct accuracy_loss {
    enum {
        LOSS_NONE,
        LOSS_NONFINITE,          /* the CPU has a NaN or infinity where the reference has a number */
        LOSS_HIDDEN_SINGULARITY, /* the other way round */
        LOSS_LARGE_ERROR,        /* `size` is the CPU's error relative to the largest value */
        LOSS_MANY_ELEMENTS,      /* `size` is the share of elements that have lost nearly all digits */
    } kind;
    const char *array;
    double size;
    bool spares_device;   /* its own arithmetic happens to keep the digits that the CPU loses */
    bool zero_underflows; /* of a NaN or infinity from a zero operand: some result underflows to zero */
    bool zero_cancels;    /* likewise: some difference is zero */

    /* What magnifies the rounding. Each is empty unless an experiment has shown it. */
    struct position branch;
    struct position subtraction;
    double cancelled_digits;
    struct error_at_step growth_from, growth_to;
};

/* What other block sizes showed. The lists of sizes hold unsigned, in the order tried. */
struct block_sweep {
    GArray *clean, *invalid; /* sizes at which the checks find nothing, and those at which they do */
    bool is_complete;        /* no size was left out to save time */
    GPtrArray *dependent;    /* the names of arrays whose exact value follows the block size */
    GArray *differing;       /* the clean sizes at which any of those has another value */
    /* For the cause `block-size`: */
    GArray *agreeing;         /* the sizes that agree on another exact result; empty without that cause */
    struct distance distance; /* of the exact result at the chosen size from theirs */
};

/* How far the record's `line_errors` can be relied on, or why there are none. */
struct ranking {
    enum {
        RANKING_NOT_TRIED,
        RANKING_NEEDS_REFERENCE,
        RANKING_NO_ERROR,   /* the CPU's result is exact */
        RANKING_ONLY_ZEROS, /* it errs only in arrays whose exact value is zero, but the device in others */
        RANKING_DONE,
        RANKING_FALLS_SHORT, /* the lines' own errors do not add up to the CPU's */
    } outcome;
    double cpu_error;
    unsigned failed_lines;  /* with whose rounding the reference did not get through the case */
    unsigned grouped_lines; /* that were only measured together with others, to save time */
    double grouped_error;   /* the sum of those groups' errors */
};

/* A small change to one operation, such as a slip in porting would make. */
enum mutation {
    MUTATION_NONE,
    MUTATION_KEEP_NAN,      /* a minimum or maximum passes a NaN on */
    MUTATION_COMPARE_NAN,   /* a comparison gives the other answer for a NaN */
    MUTATION_COMPARE_EQUAL, /* a comparison gives the other answer for equal operands */
    MUTATION_ROUND_DOWN,    /* these three: another rounding to an integer */
    MUTATION_ROUND_TO_ZERO,
    MUTATION_ROUND_NEAREST,
    MUTATION_WIDEN_CONSTANT, /* 0.1 for 0.1f, in an operation on doubles */
    MUTATION_SWAP_SUM,       /* a sum for a difference, or the reverse */
    MUTATION_SWAP_EXTREME,   /* a minimum for a maximum, or the reverse */
    MUTATION_DROP_TERM,
    MUTATION_DROP_FACTOR,
    MUTATION_DROP_FUNCTION, /* the operand stands for the result of a root, a negation or the like */
    MUTATION_NEGATE,
    MUTATION_COUNT
};

enum { MAX_LEAD_LINES = 3 };

/* Where to look for the reason that an `expect`ed array is unexplained. */
struct lead {
    const char *array;
    enum {
        LEAD_MUTATION,  /* with `mutation` on the line, the kernel gives what is expected */
        LEAD_SELECTIVE, /* the lines reach the elements that differ, and few of the others */
        LEAD_COMPUTING, /* the lines reach the elements that differ, and the others too */
        LEAD_STORING,   /* no arithmetic reaches them; the lines are the kernels' stores */
    } kind;
    enum mutation mutation;
    struct position lines[MAX_LEAD_LINES]; /* the unused ones are empty */
};

/* One run in the table of settings. */
struct setting_run {
    enum { RUN_CPU, RUN_CHOSEN, RUN_REPEAT, RUN_OTHER } kind;
    struct arithmetic arithmetic;
    unsigned bits_class; /* runs of one class are bitwise equal; the CPU's is 0 */
    double error;        /* against the reference, in the worst array; NaN without a reference */
    double gpu_seconds;  /* NaN when not run on a GPU */
};

/* The root mean square errors of the two sides, over the elements in which they differ. */
struct rms_errors {
    bool is_measured;
    double device, cpu;
};

struct explanation {
    struct effect effects[EFFECT_KIND_COUNT];
    GPtrArray *functions; /* the names of those math functions or instructions */
    struct accuracy_loss loss;
    struct position first_divergence; /* where the CPU and the reference first branch differently */
    struct block_sweep sweep;
    struct ranking ranking;
    GArray *leads; /* struct lead */
    GArray *runs;  /* struct setting_run */

    bool order_matters; /* the order of atomics moves the bits from one run to the next */
    /* Relative to each array's own size, and absolute for the arrays whose exact value is zero. */
    struct rms_errors relative_rms, absolute_rms;
    bool has_remainder;        /* no experiment accounts for a difference between the device and the CPU */
    struct distance remainder; /* that difference */
};

struct explanation *explanation_new(void);
void explanation_free(struct explanation *explanation);
enum cause_kind effect_cause(enum effect_kind kind);
