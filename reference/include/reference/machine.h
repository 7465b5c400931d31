/* Temporary: this becomes the executor's public header once no user needs the private ones. */
#pragma once

#include "exec/machine.h"

#define machine_instruction instruction
#define machine_kernel program
#define machine_can_run program_check
#define machine_computes_floats computes_floats
#define FOR_EACH_KERNEL_CODE(name, kernel) FOR_EACH_INSTRUCTION(name, (kernel)->instructions)

static inline void machine_expect_polling(struct program *kernel)
{
    kernel->has_polling = true;
}
