/* Floating-point numbers of a few limbs, WIDTH of them at a time. Include it after the words of one kind of
 * processor: words_avx512.h or words_scalar.h. Those give `vector`, which is one limb of each of the lanes,
 * and `subset`, which is a set of the lanes. Every count of limbs is a constant, so the loops unroll.
 *
 * An operation first computes enough limbs to round correctly, and `shorten` then rounds once. Invariant: a
 * result that is not exact has its lowest bit set, the sticky bit, so that it never passes for a tie. */
#pragma once

#define TOP_BIT (UINT64_C(1) << 63)

/* +-0.limb * 2^exponent, low limb first. The top limb has its top bit set, unless the value is zero. */
struct reals {
    vector limb[MOST_WORDS];
    vector exponent; /* signed; far below all others for zero */
    vector sign;     /* in the top bit */
};
#define EXPONENT_OF_ZERO ((uint64_t)INT32_MIN)

STEP subset zero(vector a)
{
    return nonzero(a) ^ ALL;
}

/* Adds one to some lanes, and returns those that carry out. A carry past the first limb is rare. */
STEP subset increment(vector *limb, size_t count, subset carry)
{
    UNROLLED
    for (size_t i = 0; i < count; i++) {
        limb[i] = choose(carry, limb[i] + 1, limb[i]);
        carry &= zero(limb[i]);
        if (__builtin_expect(!carry, 1))
            break;
    }
    return carry;
}

/* Rounds a value of `count` limbs to n, to nearest and ties to even. A carry out of the top leaves a power of
 * two. */
STEP void shorten(struct reals *x, size_t count, size_t n)
{
    vector lower = ZERO;
    UNROLLED
    for (size_t i = 0; i + 1 < count - n; i++)
        lower |= x->limb[i];
    vector rest = x->limb[count - n - 1] | one_if_nonzero(lower);
    UNROLLED
    for (size_t i = 0; i < n; i++)
        x->limb[i] = x->limb[count - n + i];
    subset carry = increment(x->limb, n, below(TOP_BIT - (x->limb[0] & 1), rest));
    x->limb[n - 1] = choose(carry, ZERO + TOP_BIT, x->limb[n - 1]);
    x->exponent = choose(carry, x->exponent + 1, x->exponent);
}

/* Shifts left by less than a limb, to set the top bit. */
STEP void normalise(struct reals *x, size_t count)
{
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it supposes a number of no limbs
    vector zeros = leading_zeros(x->limb[count - 1]);
    UNROLLED
    for (size_t i = count; i-- > 0;)
        x->limb[i] = shifted_left(x->limb[i], i ? x->limb[i - 1] : ZERO, zeros);
    x->exponent -= zeros;
}

/* The exact product, in 2n limbs. */
STEP void multiply(struct reals *r, const struct reals *a, const struct reals *b, size_t n)
{
    multiply_limbs(r->limb, a->limb, b->limb, n);
    r->sign = a->sign ^ b->sign;
    r->exponent = a->exponent + b->exponent;
    normalise(r, 2 * n);
}

/* x >> shift in n + 1 limbs. Whatever falls off the end sets the lowest bit. All lanes first shift by their
 * part of a limb. Those that go further, which is rare, then move down a whole limb at a time. */
STEP void align(vector *limb, const struct reals *x, size_t n, vector shift)
{
    UNROLLED
    for (size_t i = 0; i <= n; i++)
        limb[i] = shifted_right(i < n ? x->limb[i] : ZERO, i ? x->limb[i - 1] : ZERO, shift);
    subset far = below(ZERO + 63, shift) & nonzero(x->limb[n - 1]);
    for (size_t moved = 1; far && moved <= n + 1; moved++) {
        vector sticky = one_if_nonzero(limb[0]);
        UNROLLED
        for (size_t i = 0; i <= n; i++)
            limb[i] = choose(far, (i < n ? limb[i + 1] : ZERO) | (i ? ZERO : sticky), limb[i]);
        far &= below(ZERO + 64 * moved + 63, shift);
    }
}

/* Moves whole limbs up where a difference has cancelled them. Returns the lanes that are zero. */
STEP subset drop_cancelled(struct reals *x, size_t count)
{
    subset short_lanes = zero(x->limb[count - 1]);
    if (!short_lanes)
        return 0;
    vector any = ZERO;
    UNROLLED
    for (size_t i = 0; i < count; i++)
        any |= x->limb[i];
    for (short_lanes &= nonzero(any); short_lanes; short_lanes &= zero(x->limb[count - 1])) {
        UNROLLED
        for (size_t i = count; i-- > 0;)
            x->limb[i] = choose(short_lanes, i ? x->limb[i - 1] : ZERO, x->limb[i]);
        x->exponent = choose(short_lanes, x->exponent - 64, x->exponent);
    }
    return zero(any);
}

/* The sum in n + 1 limbs, which round to n or fewer as the exact sum does. One guard limb is enough: a term
 * loses bits only when it is a limb below the other, and then the sum cancels at most one place. */
STEP void add(struct reals *r, const struct reals *a, const struct reals *b, size_t n)
{
    /* One place more than either has leaves the top bit to the carry, or to the sign of a difference. */
    r->exponent = signed_maximum(a->exponent, b->exponent) + 1;
    vector x[MOST_WORDS], y[MOST_WORDS];
    align(x, a, n, r->exponent - a->exponent);
    align(y, b, n, r->exponent - b->exponent);
    /* With y inverted the sum is x - y - 1: add the one if that is not negative, and invert it if it is. */
    vector subtracts = -((a->sign ^ b->sign) >> 63), carry = ZERO;
    UNROLLED
    for (size_t i = 0; i <= n; i++)
        x[i] = add_with_carry(x[i], y[i] ^ subtracts, &carry);
    vector inverted = subtracts & (carry - 1);
    UNROLLED
    for (size_t i = 0; i <= n; i++)
        r->limb[i] = x[i] ^ inverted;
    increment(r->limb, n + 1, nonzero(subtracts & carry));
    /* A zero is negative only if both terms are. */
    subset is_zero = drop_cancelled(r, n + 1);
    r->sign = choose(is_zero, a->sign & b->sign, a->sign ^ (inverted & TOP_BIT));
    normalise(r, n + 1);
}

/* Cuts off low limbs, or puts zeros there. */
STEP void resize(struct reals *r, const struct reals *x, size_t from, size_t to)
{
    struct reals resized;
    UNROLLED
    for (size_t i = 0; i < to; i++)
        resized.limb[i] = i + from < to ? ZERO : x->limb[i + from - to];
    UNROLLED
    for (size_t i = 0; i < to; i++)
        r->limb[i] = resized.limb[i];
    r->exponent = x->exponent;
    r->sign = x->sign;
}
