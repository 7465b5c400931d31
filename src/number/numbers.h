/* A number system: floating-point operations over a batch of lanes. There are three, in the folder number:
 *
 *   native.c, approximate.c   the kernel's own types, as a GPU computes them
 *   multiple*.c, limbs.h      multiple precision, with the results of MPFR
 *   double_double.c, pair*.h  a pair of doubles
 *
 * The last two are the wide systems, and wide*.[ch] has what they share. Each system has many loops over
 * lanes, called float kernels, and chooses one for each instruction. mathlib.c has the functions of CUDA's
 * math library, rounding.c the sums that round on purpose, and absorption.c the terms that even a wide system
 * loses.
 *
 * A value is its ordinary bits plus a tail of `tail_words` words that holds the rest of its precision.
 * Each tail word is as wide as the value (an f32 uses the low half, and leaves the high half zero), so
 * whatever moves the bytes of a value moves the bytes of every tail word in the same way, and a value
 * survives copies, shuffles and splits into halves. Invariants:
 *   - the bits are always the value rounded to nearest;
 *   - an all-zero tail means that the bits are the exact value;
 *   - the tail does not depend on the sign, so changing the sign bit alone negates the value;
 *   - where integer work changes only the exponent, the tail follows it, at once or when it is next read;
 *   - any tail is safe to read: one that does not fit its bits is dropped, and counted as lost. */
#pragma once

#include "base/floats.h"

/* A batch of threads runs one instruction at a time. The lanes that take part are a list of runs, so that
 * every operation is a plain loop that the compiler can vectorise, with no masks. */
enum { MAX_LANES = 1024 };

struct lane_run {
    uint16_t begin, end;
};

/* Invariant: runs are ascending, do not overlap, and are not empty. */
struct lanes {
    size_t run_count;
    const struct lane_run *runs;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name that the loop declares
#define FOR_EACH_RUN(run, lanes) \
    for (const struct lane_run *run = (lanes).runs; run < (lanes).runs + (lanes).run_count; run++)

#define FOR_EACH_LANE(lane, lanes) \
    FOR_EACH_RUN(lane##_run, lanes) \
        for (size_t lane = lane##_run->begin, lane##_end = lane##_run->end; lane < lane##_end; lane++)
// NOLINTEND(bugprone-macro-parentheses)

/* One register across the lanes. Narrow values are zero-extended; a predicate is 0 or 1. */
struct column {
    uint64_t *bits; /* [lane] */
    uint64_t *tail; /* [lane * tail_words + word]; NULL in an operand whose lanes are all exact */
};

enum float_opcode {
    FLOAT_ADD,
    FLOAT_SUB,
    FLOAT_MUL,
    FLOAT_FMA,
    FLOAT_DIV,
    FLOAT_RCP,
    FLOAT_SQRT,
    FLOAT_RSQRT,
    FLOAT_NEG,
    FLOAT_ABS,
    FLOAT_MIN,
    FLOAT_MAX,
    FLOAT_COPYSIGN, /* the sign of operand 0 on the size of operand 1, as in PTX */
    FLOAT_SIN,
    FLOAT_COS,
    FLOAT_EX2,
    FLOAT_LG2,
    FLOAT_TANH,
    FLOAT_CONVERT,          /* float to float */
    FLOAT_ROUND_TO_INTEGER, /* float to a whole float: cvt.rni and its kin */
    FLOAT_FROM_INTEGER,
    FLOAT_TO_INTEGER,
    FLOAT_COMPARE,  /* 1 if the operands' relation is in `accepted` */
    FLOAT_CLASSIFY, /* testp: 1 if the operand's class is in `accepted` */
    FLOAT_MATH,     /* a call to the math library */
};

enum relation { RELATION_LESS = 1, RELATION_EQUAL = 2, RELATION_GREATER = 4, RELATION_UNORDERED = 8 };

/* A pure function of CUDA's math library; see mathlib.h. */
struct math_function;

/* One instruction with its modifiers, which PTX spells as the comments do. */
struct float_op {
    enum float_opcode code;
    struct scalar_type result, source; /* `result` is not read for a test, nor either for FLOAT_MATH */
    enum rounding rounding;
    bool ftz;            /* .ftz: subnormal operands and results become zero */
    bool saturate;       /* .sat: the result is clamped to [0, 1] */
    bool approximate;    /* .approx */
    bool full_range;     /* div.full */
    bool propagates_nan; /* min.NaN, max.NaN */
    unsigned accepted;   /* a set of enum relation, or of enum float_class */
    const struct math_function *function;

    /* What reference/decode/rounding_idioms.c has read from the code around it. The first three are signs
     * that the code wants the rounding, so that a wide system must round too; see rounding.h. */
    unsigned constant_terms; /* the set of a sum's terms that do not depend on the kernel's data */
    bool is_taken_off;       /* the code goes on to take a constant off the sum, or reads its bits */
    bool always_rounds;
    /* It ends a polynomial with fixed coefficients, or is one of the GPU's approximate functions. In PTX that
     * others compiled, that is the trace of an inlined math function. */
    bool approximates_function;
    bool tests_precision; /* it asks whether a sum equals one of its terms, as in `1 + e == 1` */
};

enum { MAX_FLOAT_OPERANDS = 4, MIN_PRECISION = 64, MAX_PRECISION = 4096 };
/* The precision of an f64 and of an f32 in double-double. */
enum { DOUBLE_DOUBLE_BITS = 106, NARROW_DOUBLE_DOUBLE_BITS = 77 };

struct number_system;

/* Writes the bits of `result` in the given lanes, and its whole tail if the result is a float and the
 * system has tails. The result may be one of the operands. Returns 0, or what went wrong (number/kernel.h).
 * Safe to call from many threads at once. */
typedef unsigned float_kernel(const struct number_system *system, const struct float_op *op,
                              struct lanes lanes, struct column result, const struct column *operands);

/* Memory has `words` tail words for every 8 bytes, each with the matching bytes of the values there. This is
 * where the first of them starts for a value; the others follow 8 bytes apart. */
static inline size_t tail_place(size_t offset, size_t words)
{
    return offset / 8 * 8 * words + offset % 8;
}

/* Terms to be added to values in memory, one after another, as by atomicAdd. */
struct scattered_terms {
    uint8_t *bytes, *tails;
    const uint32_t *offsets; /* by term */
    struct column values;    /* likewise */
    const uint32_t *order;   /* the terms to take */
    size_t count;
    /* Unless it is NULL, the kernel's own types set this to what absorption.h would give for these sums. */
    unsigned *precision_to_keep_terms;
};

struct number_system {
    size_t tail_words;
    unsigned precision; /* in bits; 0 for the kernel's own types */
    /* The kernel for an operation, chosen once per instruction. NULL if there is none. */
    float_kernel *(*select)(const struct number_system *system, const struct float_op *op);
    /* A short cut, or NULL. It may stop at any term, and returns how many it has added. */
    size_t (*accumulate)(const struct number_system *system, const struct float_op *op,
                         const struct scattered_terms *terms);
    /* Integer instructions have changed the exponent of a float, or of an f64's high half, and left its
     * significand: scales its tail to match. NULL where a tail fits any exponent. */
    void (*rescale)(const struct number_system *system, unsigned width, uint64_t old_bits, uint64_t new_bits,
                    uint64_t *tail);
    /* (value - bits) / ulp(value) of one stored float. NULL without tails. */
    double (*residual)(const struct number_system *system, struct scalar_type type, uint64_t bits,
                       const uint64_t *tail);
};

/* The kernel's own float types, as PTX defines them; math calls go to the host's libm. */
struct number_system number_native(void);
/* `narrow` says that the program computes in f32 or less, which needs more tail words. */
struct number_system number_mpfr(unsigned precision, bool narrow);
/* Good for telling seconds from minutes: the cost against 256 bits, and operations a second on one core. */
double number_mpfr_cost(unsigned precision);
double number_mpfr_pace(unsigned precision);
struct number_system number_double_double(bool narrow);

/* The function that a PTX symbol of the math prelude, such as "__fpc_exp", stands for; or NULL. */
const struct math_function *math_function_find(const char *symbol);
/* Its name as users write it: "exp", "powf". */
const char *math_function_name(const struct math_function *function);
/* Its symbol without the prefix: "exp", "sincos_sinf". */
const char *math_function_symbol(const struct math_function *function);
/* The bits of its floats: 32 or 64. */
unsigned math_function_width(const struct math_function *function);
/* Whether MPFR takes tens of times as long for it as for exp, once the precision is high. */
bool math_function_is_slow(const struct math_function *function);
struct scalar_type math_function_result(const struct math_function *function);
size_t math_function_arity(const struct math_function *function);
struct scalar_type math_function_operand(const struct math_function *function, size_t index);
/* CUDA source that keeps math functions as calls. Free it with g_free. */
char *math_prelude(void);
/* CUDA source with CUDA's own code for the named functions; the list ends with NULL. It defines each of their
 * symbols in the prelude, with this prefix before it. Free it with g_free. */
#define CUDA_MATH_PREFIX "cuda"
char *cuda_math_source(const char *const *names);

/* Whether the operation rounds its exact result once, as IEEE 754 has it. */
FOLDED bool is_correctly_rounded(enum float_opcode code)
{
    switch (code) {
    case FLOAT_ADD:
    case FLOAT_SUB:
    case FLOAT_MUL:
    case FLOAT_FMA:
    case FLOAT_DIV:
    case FLOAT_RCP:
    case FLOAT_SQRT:
    case FLOAT_CONVERT: return true;
    default: return false;
    }
}

FOLDED size_t operation_arity(const struct float_op *op)
{
    switch (op->code) {
    case FLOAT_MATH: return math_function_arity(op->function);
    case FLOAT_FMA: return 3;
    case FLOAT_ADD:
    case FLOAT_SUB:
    case FLOAT_MUL:
    case FLOAT_DIV:
    case FLOAT_MIN:
    case FLOAT_MAX:
    case FLOAT_COPYSIGN:
    case FLOAT_COMPARE: return 2;
    default: return 1;
    }
}

FOLDED struct scalar_type operation_operand(const struct float_op *op, size_t index)
{
    return op->code == FLOAT_MATH ? math_function_operand(op->function, index) : op->source;
}

FOLDED struct scalar_type operation_result(const struct float_op *op)
{
    return op->code == FLOAT_MATH ? math_function_result(op->function) : op->result;
}

/* What a conversion to an integer makes of NaN. */
FOLDED uint64_t integer_of_nan(struct scalar_type result, struct scalar_type source)
{
    return source.bits == 64 || result.bits == 64 ? type_sign(result) : 0;
}

/* Whether the operation rounds to its type in this lane. */
bool rounds_on_purpose(const struct float_op *op, const struct column *operands, size_t lane);

FOLDED bool may_round_on_purpose(const struct float_op *op)
{
    return op->constant_terms || op->always_rounds;
}

/* For experiments on terms that a reference absorbs; number/absorption.h explains those. */
enum {
    /* A term that this precision keeps may be only the square of a rounding error, which most symmetric
       problems have. */
    PRECISION_FOR_SQUARED_NOISE = 154,
};
/* Whether the operation is a sum or a function, the two kinds that can absorb. */
bool operation_can_absorb(const struct float_op *op);

/* In each lane where arithmetic of `precision` bits would absorb a term, moves the result by some ULPs, as if
 * the term were that large. Equal terms move it equally, so what cancels by symmetry still does. Returns
 * whether any lane was moved. `result` must be none of the operands. */
bool magnify_absorbed_terms(const struct float_op *op, unsigned precision, struct lanes lanes,
                            struct column result, const struct column *operands);
/* The most ULPs by which that moves a result. */
uint64_t largest_magnification(struct scalar_type type);
