/* One run of a trace on one side, and how far two of them are apart. */
#pragma once

#include "machine.h"
#include "result/coverage.h"
#include "stats/gap.h"
#include "trace/query.h"

/* Some evenly spaced elements of one array at one time step. */
struct snapshot {
    unsigned step;
    unsigned array;          /* the array that ends up in this one's role, where a case swaps them */
    size_t role, role_count; /* its place among the views that its mark names, if that names any */
    size_t count;
    double *values;
};

struct side_result {
    const struct trace *trace;
    struct array_values *arrays; /* one for each of the trace's views */
    GArray *snapshots;           /* struct snapshot */
    unsigned steps;              /* that ran */
    double gpu_seconds;          /* NaN when it was emulated */

    /* From the executor only: */
    GArray *findings; /* struct finding */
    char *output;
    struct machine_work work;
    bool left_range;

    /* From rewritten PTX only, where an underflow does not count as leaving the range: */
    bool dropped_tail, has_underflowed;
    /* Where only a sample was checked, and `work` is an estimate: */
    struct launch_count checked;
    unsigned *checked_launches; /* by kernel */
};

struct side_result *side_result_new(const struct trace *trace);
void side_result_free(struct side_result *result);
typedef struct side_result side_result_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(side_result_t, side_result_free)

/* Floating-point operations, a math call counting as many. */
static inline double work_in(struct machine_work work)
{
    enum { OPERATIONS_A_MATH_CALL = 100 };
    return (double)work.float_operations + OPERATIONS_A_MATH_CALL * (double)work.math_calls;
}

bool side_result_has_defect(const struct side_result *result);
const struct finding *side_result_finding(const struct side_result *result, enum finding_kind kind);
/* What this run, which may be of another block size, has for an array of `trace`. NULL unless it has one
 * of the same name and shape. */
const struct array_values *side_result_array(const struct side_result *result, const struct trace *trace,
                                             unsigned array);

struct gap gap_between(const struct view *array, const struct array_values *a, const struct array_values *b);
/* Zero where either run lacks the array. `array` counts in B's trace. */
struct gap side_result_gap(const struct side_result *a, const struct side_result *b, unsigned array);
/* The same for two runs of any block sizes, and an array of `trace`. */
struct gap gap_in(const struct trace *trace, unsigned array, const struct side_result *a,
                  const struct side_result *b);
/* The names of the arrays whose bits differ; borrowed from B's trace. */
GPtrArray *side_result_differences(const struct side_result *a, const struct side_result *b);
/* Equal for equal results. Free it with g_free. */
char *side_result_digest(const struct side_result *result);
bool side_results_agree(const struct side_result *a, const struct side_result *b);
