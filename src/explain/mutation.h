/* Runs of the CPU side with a small change to the operations on one line. */
#pragma once

#include "result/explanation.h"
#include "run/study.h"

bool mutation_applies(enum mutation mutation, const struct machine_instruction *instruction);

struct mutant {
    enum mutation mutation;
    struct location line;
    const struct machine_instruction
        *only;        /* NULL: every instruction on the line to which the mutation applies */
    int kept_operand; /* of a mutation that drops one */
};

/* These return NULL if the change makes the case fail. */
struct trial *run_mutant(struct study *study, struct mutant mutant);
/* Changes every floating-point result on the line a little, to show which elements the line reaches. */
struct trial *run_perturbed(struct study *study, struct location line);
