/* Questions about the ways through a linked program's kernel. A call counts as one step of the kernel. */
#pragma once

#include "ptx/program.h"

/* Whether a thread that ran `work`, and exited without reaching `barrier`, went round that barrier. The other
 * possibility is that it left the kernel early, by code that the waiting threads need not run. */
bool lies_past_barrier(const struct program *program, uint32_t barrier, uint32_t work);

/* Callees come before the kernel in a linked program. */
static inline bool is_in_callee(const struct program *program, uint32_t at)
{
    return at < program->entry;
}
