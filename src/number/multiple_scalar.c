/* The MPFR system at the default precision, a lane at a time. Knowing the count of limbs, and working on the
 * tails as they are, it takes a fraction of the time of a call to MPFR. */
#include "number/words_scalar.h"

#include "number/multiple_kernels.h"

STEP bool evaluate(enum float_opcode code, struct reals *r, struct reals *x, size_t n)
{
    add_or_multiply(code, r, x, n);
    return true;
}

static float_kernel *kernel_for_the_rest(const struct number_system *system, const struct float_op *op)
{
    (void)system;
    return multiple_in_mpfr(op);
}

PRECISION_FORMS(DEFINE_FORM, 4, 5, 9)

float_kernel *multiple_in_scalars(const struct number_system *system, const struct float_op *op)
{
    PRECISION_FORMS(MATCH_FORM, 4, 5, 9)
    return NULL;
}
