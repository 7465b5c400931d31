/* All that it takes to run one subject in any way: its traces and code, and the GPU if there is one. */
#pragma once

#include "pairs/rewrite.h"
#include "run/subject.h"
#include "run/trial.h"

struct replay;

/* The backward branches of one thread. A real kernel stays far below this, and the executor gets there in
 * seconds. */
static inline uint64_t loop_limit_for(const struct settings *settings)
{
    return settings->force ? UINT64_MAX : UINT64_C(1) << 26;
}

/* The subject at one block size. */
struct stage {
    unsigned tpb;
    const struct trace *trace;
    GPtrArray *codes;  /* the images and programs of each variant so far */
    bool *in_order;    /* by kernel: a race was seen, so thread order must be kept */
    bool *compared;    /* by view; NULL until the first trial shows what the launches write */
    uint8_t **written; /* by view: the checked CPU run's, which alone follows padding through copies */
    _Atomic unsigned step_limit; /* 0: all steps */
    size_t event_limit;          /* 0, or the launch in which a sample showed a defect; no side runs it */
    GPtrArray *pair_codes;       /* its rewritten PTX so far, or NULL */
};

struct lab {
    struct subject *subject;
    const struct settings *settings; /* those that were given, with the subject's arithmetic */
    struct gpu *gpu;                 /* NULL: the device is emulated */
    struct stage *stage;             /* at the block size that the user chose; NULL until the run begins */
    GPtrArray *stages;
    uint64_t loop_limit;

    /* See run/scale.h. */
    double budget;              /* in seconds; 0 for none */
    bool is_sampled;            /* the CPU cannot afford whole runs with checks, observers or MPFR */
    struct kernel_cost *costs;  /* by kernel; NULL for a small run without a budget */
    struct compiler *rewriting; /* NULL unless some side runs as rewritten PTX */
};

enum numbers { NUMBERS_NATIVE, NUMBERS_DOUBLE_DOUBLE, NUMBERS_MPFR, NUMBERS_GIVEN };

enum { STEPS_AFTER_DEFECT = 20 };

/* Runs the launch that a replay has come to, and may look at its device before and after. */
struct launch_hook {
    bool (*run)(void *context, struct replay *replay, GError **error);
    void *context;
};

/* How a side runs. Zeros give the `cpu` side without its checks, but for the variant. */
struct simulation {
    const char *label; /* for the progress line */
    struct variant variant;
    bool is_on_gpu;
    enum numbers numbers; /* NUMBERS_GIVEN takes those of `machine` */
    unsigned precision;
    struct machine_options machine; /* but for `numbers` and `loop_limit` */
    bool is_rewritten;              /* even if the run is not sampled */
    struct pair_recipe recipe;      /* what rewritten PTX does in place of the observer; but for `words` */
    uint32_t rounding_seed;
    bool samples;
    struct launch_hook launch_hook;
    uint64_t thread_limit;   /* run only the first so many threads, and keep every array written; 0: all */
    bool stops_after_defect; /* sets the stage's step limit, STEPS_AFTER_DEFECT steps later */
};

/* `name` is a built-in case or the path of a .lua file. */
struct lab *lab_open_case(const char *name, const struct settings *settings, GError **error);
/* It takes the recording over, even if it fails. `path` is for messages. */
struct lab *lab_open_recording(struct recording *recording, const char *path, const struct settings *settings,
                               GError **error);
void lab_close(struct lab *lab);
struct stage *lab_stage(struct lab *lab, unsigned tpb, GError **error);
/* Starts a build in the background. */
void lab_prepare(struct lab *lab, struct variant variant);
/* Of the first module, which stands for all in what is said about the compiler. */
const struct build *lab_build(struct lab *lab, struct stage *stage, struct variant variant, GError **error);
/* A struct image for each of the trace's modules. */
const GPtrArray *lab_images(struct lab *lab, struct stage *stage, struct variant variant, GError **error);
/* A struct machine_kernel for each of the trace's kernels. */
const GPtrArray *lab_programs(struct lab *lab, struct stage *stage, struct variant variant, GError **error);
/* A loop that runs until rounding ends it goes on longer in high precision than on the CPU side, but not for
 * ever. */
uint64_t lab_loop_limit_after(const struct lab *lab, struct machine_work cpu);

/* side.c */
struct trial *simulate(struct lab *lab, struct stage *stage, struct simulation simulation, GError **error);
struct number_system numbers_for(const struct simulation *simulation, const GPtrArray *programs);

/* A simulation in parts, so that it can run beside another. `simulate` is side_new and side_finish. */
struct side;
struct side *side_new(struct lab *lab, struct stage *stage, struct simulation simulation, GError **error);
/* Runs the leader until it ends or finds a defect, with the follower behind it. Call it from one thread of a
 * parallel region. The follower is busy until that region ends, and may only be abandoned before then. */
void side_lead(struct side *leader, struct side *follower);
void side_abandon(struct side *side);
/* Runs what is left of it, and frees it. */
struct trial *side_finish(struct side *side, GError **error);
void side_free(struct side *side);

/* The executor standing in for a GPU. Seed 0 keeps the CPU's order of threads. */
struct simulation emulation(struct arithmetic arithmetic, uint64_t seed);
struct simulation on_gpu(struct arithmetic arithmetic);
/* On the GPU if there is one; else emulated, in the order that the seed gives. */
struct trial *run_on_device(struct lab *lab, struct stage *stage, struct arithmetic arithmetic, uint64_t seed,
                            GError **error);
