/* A batch of threads runs one instruction at a time. The lanes that take part are a list of runs, so that
 * every operation is a plain loop that the compiler can vectorise, with no masks. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MAX_LANES = 1024 };

struct lane_run {
    uint16_t begin, end;
};

/* Invariant: runs are ascending, do not overlap, and are not empty. */
struct lanes {
    size_t run_count;
    const struct lane_run *runs;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name that the loop declares
#define FOR_EACH_RUN(run, lanes) \
    for (const struct lane_run *run = (lanes).runs; run < (lanes).runs + (lanes).run_count; run++)

#define FOR_EACH_LANE(lane, lanes) \
    FOR_EACH_RUN(lane##_run, lanes) \
        for (size_t lane = lane##_run->begin, lane##_end = lane##_run->end; lane < lane##_end; lane++)
// NOLINTEND(bugprone-macro-parentheses)

/* Before a loop over lanes: the result may be an operand, but no lane reads another's. */
#ifdef __clang__
#define INDEPENDENT_LANES
/* The loops join conditions with & and |, which make no branches. */
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical"
#else
#define INDEPENDENT_LANES _Pragma("GCC ivdep")
#endif

/* Compiles a function for AVX-512, AVX2 and the baseline; the loader picks one. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(FPCOMPARE_PLAIN_C) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif
