/* A term is absorbed when it is too small to change the sum that it is added to, as in 1 + 1e-100. A function
 * absorbs too, where all but the first term of its series are that small: cos(1e-100), sin(1e-100),
 * tanh(400). That is harmless unless the large part cancels later, and then a higher precision that absorbs
 * the term as well gives the same wrong result.
 *
 * These functions work on a run in the kernel's own types. There a term is tiny only if the problem makes it
 * so, whereas a reference is also full of tiny terms that are nothing but its own rounding noise. */
#pragma once

#include "number/number.h"

/* Quick tests of whether an operation in some lane may lose a term even in the least precise reference. A sum
 * is tested on its operands, so before it overwrites one; a function is tested afterwards. */
bool sum_may_absorb(const struct float_op *op, struct lanes lanes, const struct column *operands);
bool function_may_absorb(const struct float_op *op, struct lanes lanes, struct column result,
                         const struct column *operands);

/* Whether the operation is a sum or a function, the two kinds that can absorb. */
bool operation_can_absorb(const struct float_op *op);

/* In each lane where arithmetic of `precision` bits would absorb a term, moves the result by some ULPs, as if
 * the term were that large. Equal terms move it equally, so what cancels by symmetry still does. Returns
 * whether any lane was moved. `result` must be none of the operands. */
bool magnify_absorbed_terms(const struct float_op *op, unsigned precision, struct lanes lanes,
                            struct column result, const struct column *operands);
/* The most ULPs by which that moves a result. */
uint64_t largest_magnification(struct scalar_type type);
