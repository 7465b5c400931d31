/* All that is known about one run of one case. A dump stores it, and reports are printed from it.
 * A record owns everything that it points to. */
#pragma once

#include "base/element.h"
#include "base/settings.h"
#include "result/judgement.h"
#include "result/nonfinite.h"
#include "result/program_facts.h"
#include "result/reference_facts.h"

enum verdict {
    VERDICT_IDENTICAL,
    VERDICT_ROUNDING,
    VERDICT_ORDER_DEPENDENT, /* no defect, but atomics hand out places, so the exact result follows their
                                order */
    VERDICT_DEFECT,
    VERDICT_UNEXPLAINED,
    VERDICT_NONE
};

/* X(id, name in JSON, is a defect) */
#define CAUSE_KINDS(X) \
    X(DATA_RACE, "data-race", true) \
    X(DIVERGENT_BARRIER, "divergent-barrier", true) \
    X(UNINITIALIZED, "uninitialized", true) \
    X(OUT_OF_BOUNDS, "out-of-bounds", true) \
    X(STREAM_RACE, "stream-race", true) \
    X(FAILED_LAUNCH, "failed-launch", true) \
    X(INVALID_CONVERSION, "invalid-conversion", true) \
    X(BLOCK_SIZE, "block-size", true) \
    X(ILL_CONDITIONED, "ill-conditioned", false) \
    X(FTZ, "ftz", false) \
    X(SUMMATION_ORDER, "summation-order", false) \
    X(MATH_LIBRARY, "math-library", false) \
    X(FMA, "fma", false) \
    X(TENSOR_CORES, "tensor-cores", false)

#define AS_ENUM(id, name, defect) CAUSE_##id,
enum cause_kind { CAUSE_KINDS(AS_ENUM) CAUSE_KIND_COUNT };
#undef AS_ENUM

struct source_line {
    char *file;
    int number;
    char *text; /* trimmed; empty when the file cannot be read */
};

/* Consecutive lines of a source file; see result/listing.h. */
struct source_listing {
    char *file;
    int first_line;
    char *text;
};

struct cause {
    enum cause_kind kind;
    bool active;       /* at work under the given settings */
    GArray *lines;     /* struct source_line */
    GPtrArray *arrays; /* names */
    char *evidence;    /* whole sentences */
    char *remedy;
};

/* One array at one time step: the largest error, relative to the array's largest value. NaN: not measured. */
struct growth_sample {
    unsigned step;
    double device, cpu, device_vs_cpu;
};

struct recorded_array {
    char *name;
    enum element_type type;
    struct shape shape;
    void *device, *cpu, *reference, *expected; /* NULL for a side that did not run */
    double *residual;                          /* (exact - reference) / ulp(exact); NULL for integers */
    uint8_t *written; /* 0 for an element that nothing wrote, which is left out; NULL: all written */
    /* 1 for an element that is beyond its own rounding error; NULL if none is. On the device that is a
     * failure only with `device_unexplained`, since its own arithmetic may account for it. */
    uint8_t *device_beyond, *expected_beyond;
    GArray *growth; /* struct growth_sample */
    /* Relative to the array's largest value; NaN when not measured: */
    double envelope;      /* the largest error that rounding explains in any element */
    double repeat_spread; /* between repeats on the device */
    double order_spread;  /* between thread orders, when the result depends on them */
    double atol, rtol;    /* `explain` suggests one of these or both; atol is absolute */
    bool device_unexplained, expected_unexplained; /* in some element */
    struct array_judgement judgement;              /* not in a dump */
};

/* Whether the reference was repeated at twice its precision, and came out the same. A limited one is good
 * enough to judge by, but is known not to be exact everywhere; a note says why. */
enum settling { SETTLING_NOT_TRIED, SETTLING_SETTLED, SETTLING_UNSETTLED, SETTLING_LIMITED };

static inline bool may_be_called_exact(enum settling settling)
{
    return settling == SETTLING_NOT_TRIED || settling == SETTLING_SETTLED;
}

/* One row of the table of `explain`. */
struct experiment {
    char *label;         /* such as "--nofma --tpb 32", or "CPU loop" */
    unsigned bits_class; /* rows with the same class are bitwise equal */
    double error;        /* against the reference, relative to the largest value, worst array; or NaN */
    double gpu_seconds;  /* by device events; NaN when not run on a GPU */
};

struct line_error {
    struct source_line line;
    double error; /* what rounding on this line alone brings in, relative to the largest value */
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a run has one, so its members go by subject
struct record {
    char *name;
    enum verdict verdict;
    char *headline; /* the verdict in words */
    struct arithmetic arithmetic;
    GPtrArray *parameters; /* NAME=VALUE */
    unsigned steps, repeat;
    unsigned distinct_results; /* among the repeats */

    bool emulated;
    char *device_name, *driver, *compiler, *arch, *source_path, *source_hash;
    char *nvcc_flags;        /* all that the device's build had; NULL for PTX */
    char *environment_flags; /* those in NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS */
    char *origin;            /* the file that was run, as seen from the dump's folder; see dump/place.h */
    double gpu_seconds;      /* by device events; NaN when not run on a GPU */

    enum reference_kind reference; /* the one used in the end */
    unsigned precision;
    enum settling settling;
    struct reference_facts reference_facts;
    bool order_dependent; /* after a race or divergent barrier: nothing is "exact" or "nearer" */

    struct program_facts program;
    double reference_gpu_seconds; /* as `gpu_seconds` */

    struct judgement judgement; /* not in a dump */
    struct coverage coverage;   /* a dump has its budget and counts */

    GArray *arrays;   /* struct recorded_array */
    GArray *kernels;  /* struct kernel_result */
    GArray *causes;   /* struct cause */
    GArray *listings; /* struct source_listing */
    GPtrArray *notes; /* sentences on how far the run can be trusted */

    struct defects *defects;                           /* NULL where the checks did not run, and in a dump */
    struct nonfinite nonfinite[NONFINITE_SIDES_COUNT]; /* not in a dump */

    bool explained;      /* `explain` filled the rest */
    GArray *experiments; /* struct experiment */
    GArray *line_errors; /* struct line_error, largest first */
    GPtrArray *advice;   /* sentences */
    /* The errors of `experiments` and `line_errors` are absolute, as the arrays that have any are exactly
     * zero. */
    bool errors_are_absolute;
    struct explanation *explanation; /* the facts behind the sentences; NULL for `run`, and in a dump */
};

/* An empty record whose lists exist and clear their own elements. */
struct record *record_new(void);
void record_free(struct record *record);
/* These append an empty entry, with NaN for what is not measured. It moves with the next append. */
struct recorded_array *record_add_array(struct record *record, const char *name);
struct cause *record_add_cause(struct record *record, enum cause_kind kind);
/* The first cause of that kind, or NULL. */
struct cause *record_find_cause(const struct record *record, enum cause_kind kind);

const char *cause_name(enum cause_kind kind);
bool cause_is_defect(enum cause_kind kind);
const char *verdict_name(enum verdict verdict);
const char *settling_name(enum settling settling);
