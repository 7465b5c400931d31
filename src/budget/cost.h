/* What a run would cost the CPU, known before any long work. The figures tell seconds from minutes, no more.
 */
#pragma once

#include "runner/runner.h"

/* Of one thread of a kernel. */
struct kernel_cost {
    double seconds;  /* on one core, in the kernel's own types and with the checks */
    double work;     /* as work_in counts it */
    double accesses; /* of global memory */
    bool shares_memory;
};

/* One for each of the trace's kernels. Free them with g_free. */
struct kernel_cost *estimate_costs(struct runner *runner, GError **error);

/* The seconds that all sides of a run would take on the CPU, with a reference of this kind. */
double estimate_run(const struct runner *runner, const struct kernel_cost *costs,
                    enum reference_kind reference);

/* The seconds that one thread adds to an excerpt, which has few blocks and must fetch its memory. `precision`
 * is that of MPFR, or 0 for the checks. */
double excerpt_seconds(const struct kernel_cost *cost, unsigned precision);
