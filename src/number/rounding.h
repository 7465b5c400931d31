/* Rounding on purpose. A system with tails rounds only at its own precision, except in the operations that
 * code uses for the sake of their rounding. The decoder marks the operations that may be such, in the last
 * fields of struct float_op; the values of their operands decide the rest, here. */
#pragma once

#include "number/operation.h"

/* Whether adding a constant with these bits is a known way to round. Most such constants show that purpose
 * only if the code takes them off again. */
bool is_rounding_constant(struct scalar_type type, uint64_t bits, bool is_taken_off);

/* The kernel of an operation that may round on purpose. It runs `rounding_kernel`, which must heed
 * rounds_on_purpose, if some lane does round, and else the system's kernel for the unmarked operation. */
unsigned run_marked_operation(float_kernel *rounding_kernel, const struct number_system *system,
                              const struct float_op *op, struct lanes lanes, struct column result,
                              const struct column *operands);
