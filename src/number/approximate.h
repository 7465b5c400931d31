/* The instructions for which PTX gives only an error bound, as an H100 computes them. */
#pragma once

#include "number/numbers.h"

bool is_approximate(const struct float_op *op);
/* Takes and gives bits. Only a division reads b. */
uint64_t approximate(const struct float_op *op, uint64_t a, uint64_t b);
