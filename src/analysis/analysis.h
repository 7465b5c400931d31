/* One case on its three sides, and the record that grows from them. `explain` carries an analysis further. */
#pragma once

#include "result/record.h"
#include "side/side.h"

/* What rounding can do to one array; see rounding/envelope.h. */
struct envelope {
    double scale; /* the largest magnitude of the truth */
    double cpu_error;
    uint64_t cpu_mismatched;
    bool is_zero;   /* exactly, the whole array is zero: what the sides hold is only their rounding */
    double *spread; /* by element, the largest finite error seen; NULL until it is asked for */
};

/* The runs that have gone into the envelopes. */
struct rounding_runs {
    unsigned random, reordered;
    unsigned failed; /* of the random ones */
};

struct analysis {
    struct runner *runner;
    const struct trace *trace;
    struct record *record;
    const GPtrArray *decoded_kernels;             /* of the CPU side, once that has run */
    struct side_result *cpu, *device, *reference; /* NULL for a side that did not run */
    struct side_result *substitute;               /* for a reference that did not run; see exact_result */
    struct envelope *envelopes;                   /* by view */
    struct rounding_runs rounding_runs;
    bool order_was_tried;
    bool device_adds_error;   /* far beyond the CPU's, by flushing or fast math, say */
    bool order_changes_truth; /* without any race: atomics hand out places or tickets */
};

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name that the loop declares
#define FOR_EACH_COMPARED(index, analysis) \
    for (unsigned index = 0; index < (analysis)->trace->views->len; index++) \
        if ((analysis)->runner->workload->compared[index])

/* Of the build that the CPU side and the reference run. */
#define FOR_EACH_KERNEL_INSTRUCTION(instruction, analysis) \
    for (guint kernel = 0; kernel < (analysis)->decoded_kernels->len; kernel++) \
    FOR_EACH_KERNEL_CODE(instruction, \
                         ((const struct machine_kernel *)(analysis)->decoded_kernels->pdata[kernel]))
// NOLINTEND(bugprone-macro-parentheses)

struct recorded_array *analysis_array(const struct analysis *analysis, unsigned index);
/* What errors are measured against: the reference, or else the CPU side. */
const struct side_result *analysis_truth(const struct analysis *analysis);
/* The largest error of a run, relative to its array's largest value. */
double analysis_error(const struct analysis *analysis, const struct side_result *result);
/* The largest distance between two runs, likewise. */
double analysis_distance(const struct analysis *analysis, const struct side_result *a,
                         const struct side_result *b);
/* Whether any kernel has an instruction that passes the test. */
bool analysis_has_instruction(const struct analysis *analysis,
                              bool (*test)(const struct machine_instruction *));
/* Whether the order of threads can matter to any kernel. */
bool analysis_has_atomics(const struct analysis *analysis);
/* How many threads take about `budget` floating-point operations; 0 if all of them take less. A sampled run
 * always gets a limit, within its own budget. */
uint64_t analysis_threads_for(const struct analysis *analysis, double budget);
/* Floating-point operations, a math call counting as many. */
double work_of(const struct side_result *result);
/* Past this much work, an experiment that only adds detail is made once. */
#define LONG_RUN_WORK 1e9
/* The errors in one of the device's snapshots. */
struct growth_sample analysis_growth(const struct analysis *analysis, guint snapshot);

struct source_line analysis_source_line(const struct analysis *analysis, struct location location);
void cause_add_line(const struct analysis *analysis, struct cause *cause, struct location location);
void cause_add_array(struct cause *cause, const char *name);
/* The time step that a launch belongs to; both count from 1. */
unsigned analysis_step_of(const struct analysis *analysis, uint64_t launch);
