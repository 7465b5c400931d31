// Kernels that try the reference itself. Each writes one element a thread, from a value t.
#define KERNEL(name, real) __global__ void name(real *out, real t)
#define I (blockIdx.x * blockDim.x + threadIdx.x)
#define FORMULA(name, real, value) KERNEL(name, real) { out[I] = value; }

// With a tiny t, these lose a term at every ordinary precision.
FORMULA(versine, double, 3 + (1 - cos(t)) / (t * t))
FORMULA(two_cosines, double, (cos(t) - cos(2 * t)) / (t * t))
FORMULA(sine_rest, double, (t - sin(t)) / t / t / t)
FORMULA(root, double, (sqrt(1 + t) - 1) / t)
FORMULA(difference, double, (exp(0.3 + t) - exp(0.3 - t)) / (2 * t))
FORMULA(fused, double, (fma(t, t, 1.0) - 1) / t)
FORMULA(saturated, double, 1 - tanh(t))
FORMULA(softplus, double, log(1 + exp(t)))
FORMULA(ratio, double, log(1 + exp(t)) / exp(t))
FORMULA(branch, double, 1 + t > 1 ? 2 : 5)
FORMULA(narrow, float, (1 - cosf(t)) / t / t)
FORMULA(one_element, double, log(1 + exp(I == 5 ? t : 0.1 * I)))

KERNEL(atomic, double)
{
    atomicAdd(out, 1 / 3.0);
    atomicAdd(out, t);
    atomicAdd(out, -1 / 3.0);
}

// The series of exp(t) cancels by 580 bits at t = -200.
KERNEL(series, double)
{
    double sum = 1, term = 1;
    for (int k = 1; t != 0 && k < 900; k++)
        sum += term *= t / k;
    out[I] = sum;
}

// These measure the precision.
KERNEL(epsilon, double)
{
    while (1 + t > 1)
        t /= 2;
    out[I] = I ? 1 / 3.0 : t;
}

KERNEL(epsilon_after_long_loop, float)
{
    float total = 0;
    for (int k = 1; t != 0 && k < 30000; k++)
        total += t / k;
    while (total + t != total)
        t /= 2;
    out[I] = t;
}

KERNEL(epsilon_in_fixed_steps, double)
{
    for (int k = 0; t != 0 && k < 3000; k++)
        t *= 1 + t == 1 ? 1 : 0.5;
    out[I] = t;
}

KERNEL(epsilon_by_difference, double)
{
    while ((1 + t) - 1 > 0)
        t /= 2;
    out[I] = t;
}

KERNEL(largest_whole, float)
{
    while (t != 0 && (t + 1) - t == 1)
        t *= 2;
    out[I] = t;
}

// These are sound: what they absorb does not matter, or cancels by symmetry, or nothing is absorbed.
FORMULA(background, double, 300 + exp(-t * I * I))
FORMULA(symmetric, double, (1 + exp(-t * I)) - (exp(-t * I) + 1))
FORMULA(identity, double, sin(t * I) * sin(t * I) + cos(t * I) * cos(t * I) - 1)
FORMULA(exact_values, double, (pow(4 * t, t / 2) - 2) + (log2(4 * t) - 2) + (sinpi(t / 2) - 1) + (hypot(t, 0.0 * I) - 1))

KERNEL(converging, double)
{
    double sum = 0, term = t;
    for (int k = 1; sum + term != sum; term *= t / ++k)
        sum += term;
    out[I] = I % 2 ? sum : sin(t * I) * sin(t * I) + cos(t * I) * cos(t * I) - 1;
}

// Rounding on purpose, and sums that carry their own errors along.
#define X(real) ((real)0.37 * (I + 1) + (real)0.011)
FORMULA(by_parameter, double, (X(double) + t) - t)
FORMULA(by_narrow_parameter, float, (X(float) + t) - t)
FORMULA(by_literal, float, (X(float) + 0x1p23f) - 0x1p23f)
FORMULA(by_sign, double, (X(double) * t + copysign(0x1p52, t * (I + 1))) - copysign(0x1p52, t * (I + 1)))
FORMULA(by_branch, float, t * (I + 1) < 0 ? (X(float) * t - 0x1p23f) + 0x1p23f : (X(float) * t + 0x1p23f) - 0x1p23f)
FORMULA(to_sixteenths, double, (X(double) + 0x1.8p48) - 0x1.8p48)
FORMULA(from_bits, double, __double2loint(X(double) + 0x1p52))
FORMULA(downward, float, __fadd_rd(X(float), 12582913.0f) - 12582913.0f)

KERNEL(split_high, double)
{
    double x = t / (I + 3), c = __dmul_rn(134217729.0, x);
    out[I] = __dsub_rn(c, __dsub_rn(c, x));
}

KERNEL(dekker_square, double)
{
    double x = t / (I + 3), c = __dmul_rn(134217729.0, x), high = __dsub_rn(c, __dsub_rn(c, x)), low = x - high;
    double square = __dmul_rn(x, x);
    out[I] = square + (((high * high - square) + 2 * high * low) + low * low);
}

KERNEL(two_sum, float)
{
    float high = 0, low = 0;
    for (int k = 1; k <= 200; k++) {
        float term = t / (k + I), sum = high + term, part = sum - high;
        low += (high - (sum - part)) + (term - part);
        high = sum;
    }
    out[I] = high + low;
}

KERNEL(kahan, float)
{
    float sum = 0, lost = 0;
    for (int k = 1; k <= 200; k++) {
        float term = t / (k + I) - lost, next = sum + term;
        lost = (next - sum) - term;
        sum = next;
    }
    out[I] = sum;
}
