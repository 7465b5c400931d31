/* What the experiments share. Each changes one thing, and names a cause only if the bits move. */
#pragma once

#include "base/text.h"
#include "run/study.h"
#include "stats/array.h"

/* A run of the device with some settings: a row of the table. */
struct row {
    struct arithmetic arithmetic;
    bool is_repeat;
    struct trial *trial;
};

struct inquiry {
    struct study *study;
    struct arithmetic chosen;
    struct arithmetic plain; /* no FMA, flushing or fast math: the CPU's own arithmetic */
    GArray *rows;            /* struct row; the first is the study's device */
    GArray *steady;          /* struct row, run in one fixed order of threads */
    bool order_matters;      /* so that runs of the device cannot be compared bit for bit */
    bool plain_is_explained; /* something accounts for a difference under the plain settings */
    GPtrArray *functions;    /* the names of the math functions that the kernels call */
};

/* The device's result with these settings, run once and entered in the table. */
const struct trial *device_with(struct inquiry *inquiry, struct arithmetic arithmetic, GError **error);
const struct trial *device_again(struct inquiry *inquiry, GError **error);
/* The same, but with the order of threads held still where that would change the bits by itself. */
const struct trial *steady_device_with(struct inquiry *inquiry, struct arithmetic arithmetic, GError **error);
/* A cause that moved A from B, with the arrays in which they differ; NULL if they do not. */
struct cause *cause_if_moved(struct inquiry *inquiry, enum cause_kind kind, bool active,
                             const struct trial *a, const struct trial *b);
/* Adds a sentence of evidence, and the remedy unless the cause has one. */
void cause_explain(struct cause *cause, const char *remedy, const char *evidence_format, ...)
    G_GNUC_PRINTF(3, 4);
/* "by up to 3.1e-16 of the largest value" */
const char *distance_text(const struct inquiry *inquiry, const struct trial *a, const struct trial *b);
/* The options that give these settings, such as "--nofma --tpb 32"; without the block size if it is the
 * chosen one. */
const char *options_text(const struct inquiry *inquiry, struct arithmetic arithmetic);
/* Adds the lines of the first few instructions that pass the test. */
void cause_add_lines_of(const struct inquiry *inquiry, struct cause *cause,
                        bool (*test)(const struct instruction *));
/* Empty where the trial lacks the array. */
struct stats stats_against_truth(const struct study *study, const struct trial *trial, unsigned index);
bool is_among(const GPtrArray *names, const char *name);
void inquiry_advise(struct inquiry *inquiry, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* arithmetic.c */
struct arithmetic flushing_arithmetic(const struct inquiry *inquiry);
bool test_contraction(struct inquiry *inquiry, GError **error);
bool test_flushing(struct inquiry *inquiry, GError **error);

/* math_library.c */
void prepare_math_builds(struct inquiry *inquiry);
bool test_math_library(struct inquiry *inquiry, GError **error);

/* order.c */
bool test_thread_order(struct inquiry *inquiry, GError **error);
bool test_block_sizes(struct inquiry *inquiry, GError **error);
void note_where_defect_hides(struct inquiry *inquiry);

/* conditioning.c */
bool test_conditioning(struct inquiry *inquiry, GError **error);

/* line_errors.c */
bool rank_lines(struct inquiry *inquiry, GError **error);
/* One line of the reference that works as on the CPU. Its decisions always see rounded operands. */
struct probe {
    struct location line;
    enum { ROUNDS_NOTHING_ELSE, ROUNDS_RESULTS, ROUNDS_OPERANDS } rounding;
};

/* The share of the CPU's error in an array, or of its NaNs and infinities, that the probe brings back. */
bool measure_line(struct inquiry *inquiry, struct probe probe, unsigned array, double *share, GError **error);

/* decisions.c */
struct parting {
    struct location location;
    uint64_t launch;
};

struct cancellation {
    struct location location;
    double digits; /* that the operands share, on average; 0 if no line cancels */
};

#define MOST_CANCELLATIONS 3

/* The decisions that the CPU and the reference make differently, as struct parting, the earliest first.
 * `worst` gets the lines that cancel the most, in that order. */
GArray *compare_decisions(struct inquiry *inquiry, uint64_t thread_limit,
                          struct cancellation worst[MOST_CANCELLATIONS], GError **error);
bool is_decision(const struct instruction *instruction);

/* advice.c */
void fill_table(struct inquiry *inquiry);
void give_advice(struct inquiry *inquiry);
