// Ways to lose accuracy, or to seem to. One kernel chooses among them, so that they share their builds.
#include <cuda_fp16.h>

// An index that the compiler cannot tell from `i`, so that it computes a value twice.
__device__ int again(int i, const double *x) { return i + 64 * (x[i] != x[i]); }

__device__ double series(double x)
{
    double sum = 0, term = 1;
#pragma unroll 1
    for (int k = 1; k < 900; k++) {
        sum += term;
        term *= x / k;
    }
    return sum;
}

// Rump's polynomial: -0.827, from terms of 1e36.
__device__ double rump(double zero)
{
    double a = 77617 + zero, b = 33096 + zero, b2 = b * b, b4 = b2 * b2, a2 = a * a;
    return 333.75 * b4 * b2 + a2 * (11 * a2 * b2 - b4 * b2 - 121 * b4 - 2) + 5.5 * b4 * b4 + a / (2 * b);
}

// Exactly 0. The CPU gives that, and a fused product does not.
__device__ double cross(int i, const double *x) { return x[i] * x[i ^ 1] - x[again(i, x) ^ 1] * x[again(i, x)]; }

// Exactly 0. A fused product gives that, and the CPU does not.
__device__ double residue(int i, const double *x)
{
    double rounded = __dmul_rn(x[i], x[again(i, x) ^ 1]);
    return (x[i] * x[i ^ 1] - rounded) - fma(x[i], x[i ^ 1], -rounded);
}

__device__ double three_sources(int i, double x)
{
    double harmless = 1 / (1 / (x - x));
    double always = sqrt(i == 0 ? -x : x);
    double lost = 1 / ((1e18 + (i == 1 ? x : 4096)) - 1e18);
    return harmless + always + lost;
}

__device__ double outside_domain(double x) { return sqrt(x - 1.5); }

__device__ double half_square(double x)
{
    __half side = __double2half(300 * x);
    __half square = __hmul(side, side);
    return sqrtf(__half2float(square));
}

// Every side finds the two equal, but a run in which only one of them rounds does not.
__device__ double twins(int i, const double *x)
{
    double one = x[i] / 3;
    double other = x[again(i, x)] / 3;
    return one == other ? x[i] * 0.1 : 100;
}

__device__ double exact_steps(double x)
{
    double third = x / 3;
    double scaled = 4 * third;
    double negated = -scaled;
    return fmax(negated, -100.0);
}

// The sum of 30 tenths is a few ULPs from the bound, on the other side than in exact arithmetic.
__device__ double count_steps(double zero)
{
    float time = zero, step = zero + 0.1f;
    int steps = 0;
#pragma unroll 1
    for (; time < 3; steps++)
        time += step;
    return steps;
}

__device__ double fusable(int i, const double *x, double *other)
{
    double doubled = 2 * x[i] + x[i ^ 1];
    double on_purpose = fma(x[i], x[i], doubled);
    double matters = on_purpose * x[i ^ 3] - 3;
    other[i] = x[i] * x[i ^ 2] + 0.3;
    return matters;
}

__device__ double absorbed(double x)
{
    double sum = 1 + x * 1e-20;
    return sum - 1;
}

// Each line's rounding alone leaves the two unequal.
__device__ double tie(double x)
{
    double low = x + 1e-20;
    double high = x + 2e-20;
    return low == high ? 1 : 5;
}

__global__ void choose(double *y, double *other, const double *x, int which)
{
    int i = threadIdx.x;
    switch (which) {
    case 1: y[i] = series(x[i]); break;
    case 2: y[i] = rump(0 * x[i]); break;
    case 3: y[i] = cross(i, x); break;
    case 4: y[i] = residue(i, x); break;
    case 5: y[i] = three_sources(i, x[i]); break;
    case 6: y[i] = outside_domain(x[i]); break;
    case 7: y[i] = half_square(x[i]); break;
    case 8: y[i] = twins(i, x); break;
    case 9: y[i] = exact_steps(x[i]); break;
    case 10: y[i] = count_steps(0 * x[i]); break;
    case 11: y[i] = fusable(i, x, other); break;
    case 12: y[i] = i % 2 ? 1e6 * x[i] : cross(i, x); break;
    case 13: y[i] = absorbed(x[i]); break;
    case 14: y[i] = tie(x[i]); break;
    }
}
