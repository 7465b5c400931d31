// Each kernel sends inexact values along one path, so that a reference which loses their further digits there
// differs from MPFR. T is double or float. There are two blocks of 64 threads.
#include <cassert>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cstdio>
#include <cuda_pipeline.h>

using T = REAL;

#define KERNEL(name) extern "C" __global__ void name(T *y, T *scratch, const T *x)
#define I (blockIdx.x * blockDim.x + threadIdx.x)
#define THIRD (x[I] / 3)

__device__ inline long long bits_of(double value) { return __double_as_longlong(value); }
__device__ inline int bits_of(float value) { return __float_as_int(value); }
__device__ inline double value_of(long long bits) { return __longlong_as_double(bits); }
__device__ inline float value_of(int bits) { return __int_as_float(bits); }
using Bits = decltype(bits_of(T()));
using Word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
constexpr Word SIGN = Word(1) << (8 * sizeof(T) - 1);

struct alignas(2 * sizeof(T)) Two { T a, b; };
struct Many { char tag; T values[5]; };

KERNEL(arithmetic)
{
    T a = THIRD, b = sqrt(x[I] + 1) - 2;
    y[I] = fma(a, b, 1 / (a + 1)) + fmin(a, -b) * fmax(fabs(b), a) + copysign(a, b);
}

KERNEL(decisions)
{
    // Only the further digits tell these from x, and from a whole number.
    T tiny = T(sizeof(T) == 8 ? 1e-20 : 1e-10), above = x[I] + tiny, below = T(I) - tiny;
    T sum = (above > x[I]) + 2 * (above == x[I]) + floor(below) + ceil(-below) / 3 + (int)below + trunc(below) +
           rint(T(I) + T(0.5) - tiny) + (T)(long long)(below * 4096) + (T)(unsigned)below;
    y[I] = 1e6f + sum;
}

KERNEL(special_values)
{
    T a = THIRD, zero = a - a, infinite = 1 / zero, minus_zero = -a * zero;
    T far = (infinite * a + a) * 3 - a, lost = far - infinite;
    scratch[I] = far;
    __syncthreads();
    y[I] = a + (far == infinite) + 2 * (1 / (minus_zero + minus_zero * a) < 0) + 4 * (1 / (minus_zero + zero) > 0) +
           8 * (lost != lost) + a / scratch[I ^ 1] + fmin(far, a) + exp(-far);
}

KERNEL(integers)
{
    long long large = (1LL << 60) + 3 * I + 1;
    y[I] = ((T)large - (T)(1LL << 60)) / 64 + (T)(int)(16777217 + I) / 7 + (T)(unsigned long long)-large / T(1e19);
}

KERNEL(rounds_on_purpose)
{
    const T large = sizeof(T) == 8 ? 6755399441055744.0 : 12582912.0f;
    y[I] = ((x[I] * 50 + large) - large) / 3;
}

KERNEL(in_shared)
{
    __shared__ T fixed[64];
    extern __shared__ T given[];
    fixed[threadIdx.x] = THIRD;
    given[63 - threadIdx.x] = x[I] / 7;
    __syncthreads();
    y[I] = fixed[(threadIdx.x + 5) % 64] + given[threadIdx.x];
}

KERNEL(in_local)
{
    T table[9];
    for (int k = 0; k < 9; k++)
        table[k] = x[I] / (k + 3);
    y[I] = table[I % 9] + table[(int)(x[I] * 8)];
}

KERNEL(shuffled)
{
    T sum = THIRD;
    for (int step = 16; step > 0; step /= 2)
        sum += __shfl_xor_sync(~0u, sum, step);
    y[I] = sum + __shfl_up_sync(~0u, THIRD, 1);
}

KERNEL(in_a_tile)
{
    namespace cg = cooperative_groups;
    y[I] = cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), THIRD, cg::plus<T>());
}

KERNEL(as_vectors)
{
    Two *twos = (Two *)scratch + 64 * blockIdx.x;
    twos[threadIdx.x] = {THIRD, x[I] / 7};
    __syncthreads();
    __shared__ Two copies[64];
    copies[threadIdx.x] = twos[63 - threadIdx.x];
    __syncthreads();
    y[I] = copies[threadIdx.x ^ 1].a * copies[threadIdx.x ^ 2].b;
}

KERNEL(as_bytes)
{
    T value = THIRD;
    volatile char *bytes = (volatile char *)(scratch + I);
    for (unsigned k = 0; k < sizeof value; k++)
        bytes[k] = ((char *)&value)[k];
    memcpy(y + I, scratch + I, sizeof value);
}

KERNEL(by_sign_bits)
{
    Word bits = bits_of(THIRD - T(0.1)), flips = Word(I & 1) * SIGN;
    y[I] = value_of(Bits(bits ^ flips)) + 2 * value_of(Bits(bits & ~SIGN)) + 5 * value_of(Bits(bits | flips));
}

__device__ __noinline__ T through_pointer(T *place, T term) { return *place += term; }
__device__ __noinline__ Many spread(T value) { return {1, {value, value / 5, value / 7, value / 9, value / 11}}; }
__device__ __noinline__ T pick(Many many, int k) { return many.values[k] * many.tag; }
__device__ __noinline__ T power(T base, int n) { return n ? base * power(base, n - 1) + power(base, n / 2) / 9 : 1; }

KERNEL(in_calls)
{
    __shared__ T shared[64];
    T local = x[I] / 11;
    shared[threadIdx.x] = x[I] / 7;
    scratch[I] = x[I] / 13;
    T *places[] = {&local, shared + threadIdx.x, scratch + I};
    through_pointer(places[I % 3], THIRD);
    y[I] = local + shared[threadIdx.x] + scratch[I] + pick(spread(THIRD), I % 5) + power(THIRD, I % 4);
}

__device__ T halve(T value) { return value / 2; }
__device__ T square(T value) { return value * value; }
__device__ T (*chosen[])(T) = {halve, square};

KERNEL(by_function_pointer)
{
    y[I] = chosen[I % 2](THIRD);
}

__device__ T kept[128];
__constant__ T weights[2] = {0.25, 0.7};

KERNEL(to_variable)
{
    y[I] = kept[I] = THIRD;
}

KERNEL(from_variable)
{
    y[I] = kept[127 - I] * weights[I % 2];
}

KERNEL(atomic_sums)
{
    __shared__ T partial[4];
    if (threadIdx.x < 4)
        partial[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&partial[I % 4], THIRD - T(0.16));
    __syncthreads();
    atomicAdd(&y[I % 7], partial[I % 4] / 7);
    atomicAdd(&y[7 + I % 3], T(I % 2 ? 1e3 : -1e3) + x[I]);
}

KERNEL(sum_by_swaps)
{
    Word *place = (Word *)&y[I % 3], old = *place, assumed;
    do {
        assumed = old;
        old = atomicCAS(place, assumed, (Word)bits_of(value_of((Bits)assumed) + THIRD));
    } while (old != assumed);
}

KERNEL(largest_by_swaps)
{
    Word *place = (Word *)&y[I % 3], old = *place, assumed;
    do {
        assumed = old;
        old = atomicCAS(place, assumed, (Word)bits_of(fmax(value_of((Bits)assumed), THIRD)));
    } while (old != assumed);
}

KERNEL(largest_by_bits)
{
    atomicMax((Bits *)&y[I % 3], bits_of(THIRD));
    atomicExch((Word *)&y[3 + I % 125], (Word)bits_of(x[I % 125] / 7));
}

__device__ unsigned finished;

KERNEL(last_block)
{
    scratch[I] = THIRD;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0 && atomicAdd(&finished, 1) == gridDim.x - 1)
        for (int k = 0; k < 128; k++)
            y[0] += ((volatile T *)scratch)[k];
}

KERNEL(copied_asynchronously)
{
    __shared__ T tile[64];
    scratch[I] = THIRD;
    __syncthreads();
    __pipeline_memcpy_async(&tile[threadIdx.x], &scratch[I ^ 1], sizeof(T));
    __pipeline_commit();
    __pipeline_wait_prior(0);
    y[I] = tile[threadIdx.x];
}

KERNEL(math)
{
    T a = THIRD, sine, cosine;
    int exponent;
    sincos(a, &sine, &cosine);
    y[I] = exp(a) * log(a + 2) + pow(a, T(1.7)) + atan2(sine, cosine) + rsqrt(a + 1) + erf(a) + frexp(a, &exponent) +
           exponent + fmod(100 * a, T(0.7));
}

KERNEL(checks_and_prints)
{
    if (x[I] > 2)
        printf("%g\n", (double)x[I]);
    assert(x[I] < 2);
    y[I] = THIRD;
}
