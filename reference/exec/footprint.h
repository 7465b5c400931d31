/* Which bytes of global memory a launch has reached, and how. Work in different streams races only where
 * these overlap. While the launch runs, a region has a bit for each byte and kind of use. */
#pragma once

#include "exec/region.h"

/* Call for the spans of every access, from any worker. */
void footprint_add(const struct instruction *instruction, const struct span *spans, size_t count);
