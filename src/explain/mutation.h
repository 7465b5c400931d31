/* Runs of the CPU side with a small change to the operations on one line. */
#pragma once

#include "analysis/analysis.h"
#include "result/explanation.h"

bool mutation_applies(enum mutation mutation, const struct machine_instruction *instruction);

struct mutant {
    enum mutation mutation;
    struct location line;
    const struct machine_instruction
        *only;        /* NULL: every instruction on the line to which the mutation applies */
    int kept_operand; /* of a mutation that drops one */
};

/* These return NULL if the change makes the case fail. */
struct side_result *run_mutant(struct analysis *analysis, struct mutant mutant);
/* Changes every floating-point result on the line a little, to show which elements the line reaches. */
struct side_result *run_perturbed(struct analysis *analysis, struct location line);
