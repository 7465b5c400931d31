/* Questions about the ways through one function of a linked program. A call counts as one step. */
#pragma once

#include "decode/program.h"

/* Three instructions of one function. */
struct barrier_bypass {
    uint32_t entry, barrier, work;
};

/* Whether a thread that ran `work`, and left without reaching `barrier`, went round that barrier. The other
 * possibility is that it returned early, by code that the waiting threads need not run. */
bool lies_past_barrier(const struct program *program, struct barrier_bypass bypass);

/* A linked call is a branch, after which the caller steps back to its own frame. */
static inline bool is_call(const struct instruction *instruction)
{
    return instruction->code == OP_BRANCH && instruction[1].result == SLOT_FRAME &&
           instruction[1].integer == INTEGER_SUB;
}
