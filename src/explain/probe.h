/* A probe is a run in high precision in which only some lines round as the CPU does. How far it moves from
 * the exact result is the error that those lines bring in. */
#pragma once

#include "analysis/analysis.h"
#include "explain/lines.h"

enum probe_kind {
    PROBE_RESULTS,   /* the lines round what they compute */
    PROBE_OPERANDS,  /* they round what they start from, too */
    PROBE_DECISIONS, /* only their comparisons and roundings to integers see rounded operands */
    /* The same, but the first operand is a few ULPs off, as after some rounding on the way there: */
    PROBE_DECISIONS_ABOVE,
    PROBE_DECISIONS_BELOW,
};

/* A comparison, or a rounding to an integer: its result jumps when a last bit of its operand changes. */
bool is_decision(const struct machine_instruction *instruction);

/* Whether the operation can have a rounding error of its own, unlike a negation or a maximum. */
bool can_round(const struct machine_instruction *instruction);

/* `exact` is the run in high precision. Returns NULL if the case then fails, as by an endless loop. */
struct side_result *run_probe(struct analysis *analysis, struct side_spec exact, enum probe_kind kind,
                              struct line_group lines);

/* The two results that a probe lies between. */
struct probe_bounds {
    const struct side_result *exact;
    const struct side_result *rounded; /* with every line rounding */
    double slack; /* by which a probe's error may exceed that of `rounded`, as a factor */
};

/* A probe mixes two precisions, and so can make an error that no side has: two tests of one value may then
 * contradict each other, or two equal errors no longer cancel. This is the largest error of the probe in an
 * array, among the elements in which `rounded` has such an error too. It is infinite for a NaN or an infinity
 * that they both have and `exact` lacks, or the other way round. */
double reproduced_error(const struct analysis *analysis, struct probe_bounds bounds,
                        const struct side_result *probe, unsigned array);
