/* How much of a run the CPU looked at, where it did not look at all of it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct launch_count {
    uint64_t launches, blocks;
};

struct coverage {
    bool is_sampled; /* the whole run would not have fitted the budget */
    double budget;   /* in seconds */
    struct launch_count all, checked;
    uint64_t stopped_at;       /* the launch, counted from 1, that had a defect and did not run; or 0 */
    unsigned untried_suspects; /* races or reads that only whole runs on the CPU could have judged */
    bool has_cpu_side_on_device;
    bool has_untraced_nonfinite;
};

/* What MPFR and the kernels themselves showed of a reference on the GPU. */
struct gpu_reference_facts {
    struct launch_count recomputed;
    uint64_t elements;
    const char *unchecked_kernel; /* one that computes floats and was never recomputed; interned, or NULL */
    const char *differing_kernel, *differing_array; /* where MPFR disagreed most; interned, or NULL */
    double difference;                              /* there, in ULPs of the largest value */
};
