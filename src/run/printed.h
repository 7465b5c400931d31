/* What the kernels print. It goes to standard error, under a line that says which side it is from. */
#pragma once

#include "runner/side_result.h"

/* Shows the CPU side's lines, and the emulated device's if they are others. Either run may be NULL. */
void show_printed(const struct side_result *cpu, const struct side_result *emulated);
/* A GPU prints its lines itself. This comes before them, unless the CPU side shows that there are none. */
void announce_gpu_printing(const struct side_result *cpu);
