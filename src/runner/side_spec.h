/* What to run a trace with: which build, where, in which numbers, and under which checks. */
#pragma once

#include "pairs/rewrite.h"
#include "runner/side_result.h"
#include "subject/subject.h"

struct replay;

enum numbers { NUMBERS_NATIVE, NUMBERS_DOUBLE_DOUBLE, NUMBERS_MPFR, NUMBERS_GIVEN };

enum { STEPS_AFTER_DEFECT = 20 };

/* Runs the launch that a replay has come to, and may look at its device before and after. */
struct launch_hook {
    bool (*run)(void *context, struct replay *replay, GError **error);
    void *context;
};

/* How a side runs. Zeros give the `cpu` side without its checks, but for the variant. */
struct side_spec {
    const char *label; /* for the progress line */
    struct variant variant;
    bool is_on_gpu;
    enum numbers numbers; /* NUMBERS_GIVEN takes those of `machine` */
    unsigned precision;
    struct machine_options machine; /* but for `numbers` and `loop_limit` */
    bool is_rewritten;              /* even if the run is not sampled */
    struct pair_recipe recipe;      /* what rewritten PTX does in place of the observer; but for `words` */
    uint32_t rounding_seed;
    bool takes_snapshots;
    struct launch_hook launch_hook;
    uint64_t thread_limit;   /* run only the first so many threads, and keep every array written; 0: all */
    bool stops_after_defect; /* sets the workload's step limit, STEPS_AFTER_DEFECT steps later */
};

/* The executor standing in for a GPU. Seed 0 keeps the CPU's order of threads. */
struct side_spec emulation(struct arithmetic arithmetic, uint64_t seed);
struct side_spec on_gpu(struct arithmetic arithmetic);
struct number_system numbers_for(const struct side_spec *spec, const GPtrArray *decoded_kernels);
