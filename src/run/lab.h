/* All that it takes to run one case in any way: its plans, builds and programs, and the GPU if there is one.
 */
#pragma once

#include "gpu/gpu.h"
#include "run/trial.h"

/* The case at one block size. */
struct stage {
    unsigned tpb;
    struct plan *plan;
    bool is_bound;
    bool *in_order;      /* by kernel: a race was seen, so thread order must be kept */
    bool *compared;      /* by array; NULL until the first trial shows what the launches write */
    uint8_t **written;   /* by array: the checked CPU run's, which alone follows padding through copies */
    unsigned step_limit; /* 0: all steps */
};

struct lab {
    const char *case_name;
    const struct settings *settings;
    struct gpu *gpu; /* NULL: the device is emulated */
    struct compiler *compiler;
    struct stage *stage; /* at the block size that the user chose */
    GPtrArray *stages;
    GHashTable *programs; /* struct build -> its struct program for each kernel */
    uint64_t loop_limit;
};

enum numbers { NUMBERS_NATIVE, NUMBERS_DOUBLE_DOUBLE, NUMBERS_MPFR };

/* A run on the executor. Zeros give the `cpu` side without its checks, but for the variant. */
struct simulation {
    const char *label; /* for the progress line */
    struct variant variant;
    enum numbers numbers;
    unsigned precision;
    struct machine_options machine; /* but for `numbers` and `loop_limit` */
    bool samples;
    uint64_t thread_limit; /* run only the first so many threads, and keep every array written; 0: all */
    unsigned steps_after_defect; /* then set the stage's step limit; 0: never */
};

#define HOST_BUILD ((struct variant){.kind = BUILD_HOST})
#define DEBUG_BUILD ((struct variant){.kind = BUILD_HOST_DEBUG})

static inline struct variant device_build(struct arithmetic arithmetic)
{
    return (struct variant){.kind = BUILD_DEVICE, .arithmetic = arithmetic};
}

struct lab *lab_open(const char *case_name, const struct settings *settings, GError **error);
void lab_close(struct lab *lab);
struct stage *lab_stage(struct lab *lab, unsigned tpb, GError **error);
/* Starts a build in the background. */
void lab_prepare(struct lab *lab, struct variant variant);
const struct build *lab_build(struct lab *lab, struct stage *stage, struct variant variant, GError **error);
/* A struct program for each of the plan's kernels. */
const GPtrArray *lab_programs(struct lab *lab, struct stage *stage, struct variant variant, GError **error);
/* The operations within the stage's step limit. */
size_t stage_op_count(const struct stage *stage);
/* Leaves out of a whole trial what the checked CPU run found unwritten. That run itself is only noted. */
void stage_share_written(struct stage *stage, struct trial *trial, bool is_checked);

struct trial *simulate(struct lab *lab, struct stage *stage, struct simulation simulation, GError **error);

/* A simulation in parts, so that it can start early, beside another. `simulate` is walk_new and walk_finish.
 */
struct walk;
struct walk *walk_new(struct lab *lab, struct stage *stage, struct simulation simulation, GError **error);
/* The early start, which is optional. It leaves the lab alone. Call it from one thread of a parallel region.
 */
void walk_run(struct walk *walk);
/* These two may be called while it runs. The first holds it to what the lab has learnt since it began, and
 * abandons it if need be. */
void walk_update(struct walk *walk);
void walk_abandon(struct walk *walk);
/* Runs it, unless an early start still holds, and frees it. */
struct trial *walk_finish(struct walk *walk, GError **error);
void walk_free(struct walk *walk);

/* The executor standing in for a GPU. Seed 0 keeps the CPU's order of threads. */
struct simulation emulation(struct arithmetic arithmetic, uint64_t seed);
struct trial *run_on_gpu(struct lab *lab, struct stage *stage, struct arithmetic arithmetic, bool samples,
                         GError **error);
/* On the GPU if there is one; else emulated, in the order that the seed gives. */
struct trial *run_on_device(struct lab *lab, struct stage *stage, struct arithmetic arithmetic, uint64_t seed,
                            GError **error);

static inline uint64_t plan_launch_threads(const struct plan_launch *launch)
{
    uint64_t threads = 1;
    for (int axis = 0; axis < 3; axis++)
        threads *= (uint64_t)launch->grid[axis] * launch->block[axis];
    return threads;
}

static inline bool array_is_compared(const struct plan *plan, unsigned index, bool changed)
{
    const struct plan_array *array = plan_array(plan, index);
    return array->expected || (plan->has_compare ? array->compared : changed);
}
