/* What the float kernels share with the executor that calls them. */
#pragma once

#include "number/numbers.h"

/* What a kernel reports back, as a set. */
enum float_event {
    FLOAT_LOST_TAIL = 1,    /* an operand's tail did not fit its bits */
    FLOAT_OUT_OF_RANGE = 2, /* double-double cannot hold a result */
};

/* The head of a float_kernel's definition. */
#define FLOAT_KERNEL(name) \
    unsigned name(__attribute__((unused)) const struct number_system *system, const struct float_op *op, \
                  struct lanes lanes, struct column result, const struct column *operands)

FOLDED bool operation_is_sum(const struct float_op *op)
{
    return op->code == FLOAT_ADD || op->code == FLOAT_SUB || op->code == FLOAT_FMA;
}

/* Whether the operand is a term of a sum. */
FOLDED bool operation_adds(const struct float_op *op, size_t index)
{
    return op->code == FLOAT_ADD || op->code == FLOAT_SUB || (op->code == FLOAT_FMA && index == 2);
}

/* Whether its result is a predicate. */
FOLDED bool operation_is_test(const struct float_op *op)
{
    return op->code == FLOAT_COMPARE || op->code == FLOAT_CLASSIFY;
}
