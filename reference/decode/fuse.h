/* What ptxas does to floating-point results: it contracts a mul and an add that do not name their rounding.
 */
#pragma once

#include "ptx/ptx.h"

/* A new array of the function's statements as the GPU runs them. What they point to is put in `owned`, which
 * frees with g_free. Sets *may_fuse where a product can reach a sum, and so the result rests on this model.
 */
GArray *ptx_fuse(const struct ptx_function *function, GPtrArray *owned, bool *may_fuse);
