/* One case on its three sides, and the record that grows from them. `explain` carries a study further. */
#pragma once

#include "judge/envelope.h"
#include "judge/judge.h"
#include "result/record.h"
#include "run/lab.h"

struct study {
    struct lab *lab;
    const struct trace *trace;
    struct record *record;
    const GPtrArray *programs;              /* of the CPU side, once that has run */
    struct trial *cpu, *device, *reference; /* NULL for a side that did not run */
    struct trial *stand_in;                 /* for a reference that did not run; see study_exact */
    struct envelope *envelopes;             /* by view */
    struct rounding_runs rounding_runs;
    bool order_was_tried;
    bool device_adds_error;   /* far beyond the CPU's, by flushing or fast math, say */
    bool order_changes_truth; /* without any race: atomics hand out places or tickets */
};

/* Starts the builds that a study needs. */
void study_prepare(struct lab *lab);
/* Takes the lab over. `explains` cuts a long run short after a defect. */
struct study *study_run(struct lab *lab, bool explains, GError **error);
/* Frees the study and its lab, and returns its record with the sides' arrays moved in. */
struct record *study_finish(struct study *study);
/* The same, but for a failure; returns NULL. */
struct record *study_abandon(struct study *study);

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name that the loop declares
#define FOR_EACH_COMPARED(index, study) \
    for (unsigned index = 0; index < (study)->trace->views->len; index++) \
        if ((study)->lab->stage->compared[index])

/* Of the build that the CPU side and the reference run. */
#define FOR_EACH_KERNEL_INSTRUCTION(instruction, study) \
    for (guint kernel = 0; kernel < (study)->programs->len; kernel++) \
    FOR_EACH_KERNEL_CODE(instruction, ((const struct machine_kernel *)(study)->programs->pdata[kernel]))
// NOLINTEND(bugprone-macro-parentheses)

struct recorded_array *study_array(const struct study *study, unsigned index);
/* What errors are measured against: the reference, or else the CPU side. */
const struct trial *study_truth(const struct study *study);
/* The largest error of a trial, relative to its array's largest value. */
double study_error(const struct study *study, const struct trial *trial);
/* The largest distance between two trials, likewise. */
double study_distance(const struct study *study, const struct trial *a, const struct trial *b);
/* "GPU" or "emulated device". */
const char *study_device_word(const struct study *study);
/* Whether any kernel has an instruction that passes the test. */
bool study_has_instruction(const struct study *study, bool (*test)(const struct machine_instruction *));
/* Whether the order of threads can matter to any kernel. */
bool study_has_atomics(const struct study *study);
/* How many threads take about `budget` floating-point operations; 0 if all of them take less. A sampled run
 * always gets a limit, within its own budget. */
uint64_t study_threads_for(const struct study *study, double budget);
/* Floating-point operations, a math call counting as many. */
double work_of(const struct trial *trial);
/* Past this much work, an experiment that only adds detail is made once. */
#define LONG_RUN_WORK 1e9
/* The errors in one of the device's samples. */
struct growth_sample study_growth(const struct study *study, guint sample);

struct source_line study_source_line(const struct study *study, struct location location);
void cause_add_line(const struct study *study, struct cause *cause, struct location location);
void cause_add_array(struct cause *cause, const char *name);
/* "file:line" */
const char *place_text(struct location location);
/* The time step that a launch belongs to; both count from 1. */
unsigned study_step_of(const struct study *study, uint64_t launch);

/* src/defects */
/* How many seeded orders of threads are tried against the CPU's. */
enum { THREAD_ORDERS = 3 };
/* Settles what one run of the optimised build cannot, and adds it to the CPU side's findings. */
void recheck_findings(struct study *study);
void report_defects(struct study *study);

/* reference.c */
/* The one that the settings ask for. */
struct simulation first_reference(const struct study *study);
/* Finishes or frees `first`, the side of first_reference. It is NULL for a sampled run, and for a reference
 * on the GPU. */
bool compute_reference(struct study *study, struct side *first, GError **error);
/* Repeats the reference at higher precisions until it stays the same, unless that is done. */
bool settle_reference(struct study *study, GError **error);
/* The reference as the study computed it, to be varied. */
struct simulation reference_simulation(const struct study *study);
/* The reference. Under --reference none, a run in double-double, made when first asked for. */
const struct trial *study_exact(struct study *study, GError **error);
struct simulation double_double_simulation(void);

/* nonfinite.c */
bool note_nonfinite(struct study *study, GError **error);
