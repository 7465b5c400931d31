/* The toolkit's assembler, through the cache. A driver older than the toolkit would refuse its PTX.
 * `name` is the source's, for messages. */
#pragma once

#include "compile/toolkit.h"

/* The cubin for the GPU, or with none for the toolkit's `arch`. Each of `options` has a blank before it. */
GBytes *ptxas_assemble(const struct toolkit *toolkit, const char *name, const char *ptx, const char *options,
                       GError **error);
/* The registers that each thread of a kernel gets in that cubin. */
bool ptxas_registers(const struct toolkit *toolkit, const char *name, const char *ptx, const char *options,
                     const char *kernel, unsigned *registers, GError **error);
