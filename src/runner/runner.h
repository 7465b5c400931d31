/* All that it takes to run one subject in any way: its traces and code, and the GPU if there is one. */
#pragma once

#include "runner/side_result.h"
#include "runner/side_spec.h"
#include "subject/subject.h"

/* The subject at one block size. */
struct workload {
    unsigned tpb;
    const struct trace *trace;
    GPtrArray *codes;  /* the images and decoded kernels of each variant so far */
    bool *in_order;    /* by kernel: a race was seen, so thread order must be kept */
    bool *compared;    /* by view; NULL until the first run shows what the launches write */
    uint8_t **written; /* by view: the checked CPU run's, which alone follows padding through copies */
    _Atomic unsigned step_limit; /* 0: all steps */
    size_t event_limit;          /* 0, or the launch in which a sample showed a defect; no side runs it */
    GPtrArray *pair_codes;       /* its rewritten PTX so far, or NULL */
};

struct runner {
    struct subject *subject;
    const struct settings *settings; /* those that were given, with the subject's arithmetic */
    struct gpu *gpu;                 /* NULL: the device is emulated */
    struct workload *workload;       /* at the block size that the user chose; NULL until the run begins */
    GPtrArray *workloads;
    uint64_t loop_limit;

    /* See run/scale.h. */
    double budget;              /* in seconds; 0 for none */
    bool is_sampled;            /* the CPU cannot afford whole runs with checks, observers or MPFR */
    struct kernel_cost *costs;  /* by kernel; NULL for a small run without a budget */
    struct compiler *rewriting; /* NULL unless some side runs as rewritten PTX */
};

/* `name` is a built-in case or the path of a .lua file. See case_subject_open for `compiler`. */
struct runner *runner_open_case(const char *name, const struct settings *settings, struct compiler **compiler,
                                GError **error);
/* It takes the recording over, even if it fails. `path` is for messages. */
struct runner *runner_open_recording(struct recording *recording, const char *path,
                                     const struct settings *settings, GError **error);
void runner_close(struct runner *runner);
struct workload *runner_workload(struct runner *runner, unsigned tpb, GError **error);
/* Starts a build in the background. */
void runner_prepare(struct runner *runner, struct variant variant);
/* Of the first module, which stands for all in what is said about the compiler. */
const struct build *runner_build(struct runner *runner, struct workload *workload, struct variant variant,
                                 GError **error);
/* A struct image for each of the trace's modules. */
const GPtrArray *runner_images(struct runner *runner, struct workload *workload, struct variant variant,
                               GError **error);
/* A struct machine_kernel for each of the trace's kernels. */
const GPtrArray *runner_decoded_kernels(struct runner *runner, struct workload *workload,
                                        struct variant variant, GError **error);
/* A loop that runs until rounding ends it goes on longer in high precision than on the CPU side, but not for
 * ever. */
uint64_t runner_loop_limit_after(const struct runner *runner, struct machine_work cpu);
