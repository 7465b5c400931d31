/* From the CPU side's findings to the defects of a record. One run cannot settle everything, so recheck.c
 * first asks for second opinions, each of which adds findings or decides on suspects. causes.c then groups
 * the findings into mistakes. */
#pragma once

#include "analysis/analysis.h"
#include "result/defects.h"

/* How many seeded orders of threads are tried against the CPU's. */
enum { THREAD_ORDERS = 3 };
/* Settles what one run of the optimised build cannot, and adds it to the CPU side's findings. */
void recheck_findings(struct analysis *analysis);
void report_defects(struct analysis *analysis);

/* orders.c */
/* Marks what only follows from a race, adds the races that only another order of threads shows, and makes
 * each suspect race a defect or harmless. */
void recheck_races(struct analysis *analysis);

/* leftovers.c */
/* Makes a defect of each suspect value in `result` that can change the result. `spec` gave the run. */
void try_suspect_values(struct runner *runner, struct workload *workload, struct side_spec spec,
                        const struct side_result *result);

/* unoptimised.c */
/* Adds the defects that the optimiser has erased, and decides on each suspect barrier. */
void recheck_unoptimised(struct analysis *analysis);

/* limits.c */
/* Adds a finding for each kernel that is launched in a way that a GPU of the device's architecture refuses.
 */
void check_launch_limits(struct analysis *analysis);

/* streams.c */
/* Adds the races between streams, and between the host and a stream. */
void check_streams(struct analysis *analysis);

/* causes.c */
/* A finding as a record keeps it. */
struct defect defect_of(const struct analysis *analysis, const struct finding *finding);

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name that the loop declares
#define FOR_EACH_FINDING(name, result) \
    for (struct finding *name = (struct finding *)(void *)(result)->findings->data, \
                        *name##_end = name + (result)->findings->len; \
         name < name##_end; name++)
// NOLINTEND(bugprone-macro-parentheses)
