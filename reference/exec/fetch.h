/* Fills global memory from elsewhere, a page at a time, as a launch first reaches it. A few blocks of a
 * launch then cost what they touch, however large its arrays are. */
#pragma once

#include "exec/region.h"
#include "machine.h"

/* Call before any access to the spans, from any worker. */
void fetch_spans(const struct machine_source *source, const struct span *spans, size_t count);
