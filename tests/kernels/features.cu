// The CUDA C++ that people write. Every kernel runs as 2 blocks of 64 threads, on x[i] = (37 i mod 128) / 128.
#include <assert.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <stdio.h>

#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define KERNEL(name) __global__ void name(double *out, const double *x)
const unsigned ALL = 0xffffffff;

__device__ unsigned word(const double *x, int salt)
{
    return (unsigned)(x[THREAD] * 128 + salt) * 2654435761u;
}

KERNEL(vectors)
{
    double2 pair = ((const double2 *)x)[THREAD / 2];
    float4 four = make_float4(pair.x, pair.y, 1, 2);
    uchar4 bytes = make_uchar4(THREAD, 200, 3, 4);
    __shared__ float4 fours[64];
    __shared__ uchar4 packed[64];
    fours[threadIdx.x] = four;
    packed[threadIdx.x] = bytes;
    __syncthreads();
    four = fours[threadIdx.x ^ 2];
    out[THREAD] = four.x - four.y * four.w + packed[threadIdx.x ^ 1].x + packed[0].y;
}

KERNEL(halves)
{
    __half2 pair = __floats2half2_rn(x[THREAD], 0.5f);
    pair = __hfma2(pair, __float2half2_rn(2), __hgt2(pair, __float2half2_rn(0.25f)));
    out[THREAD] = __low2float(pair) + __high2float(pair);
}

struct settings {
    char mode;
    double weights[3];
    const double *x;
    int shift;
};

__global__ void by_value(double *out, settings s)
{
    out[THREAD] = s.weights[THREAD % 3] * s.x[THREAD] + s.mode + s.shift;
}

struct interval {
    double low, high;
    int count;
};

__device__ __noinline__ interval widen(interval in, double by, int *calls)
{
    ++*calls;
    return {in.low - by, in.high + by, in.count + 1};
}

KERNEL(calls)
{
    int made = 0;
    interval range = {0, 1, 0};
    for (int i = 0; i < THREAD % 4; i++)
        range = widen(range, x[THREAD], &made);
    out[THREAD] = range.high - range.low + range.count + made;
}

__device__ double fibonacci(int n, double first)
{
    return n < 2 ? first : fibonacci(n - 1, first) + fibonacci(n - 2, first);
}

KERNEL(recursion)
{
    out[THREAD] = fibonacci(THREAD % 9, x[THREAD]);
}

__device__ double twice(double v) { return 2 * v; }
__device__ double square(double v) { return v * v; }
__device__ double negate(double v) { return -v; }
__device__ double (*table[])(double) = {twice, square, negate};

KERNEL(pointers)
{
    out[THREAD] = table[THREAD % 3](x[THREAD]);
}

struct shape {
    double size;
    __device__ virtual double area() const = 0;
};
struct box : shape {
    __device__ double area() const override { return size * size; }
};
struct wedge : shape {
    __device__ double area() const override { return size * size / 2; }
};

KERNEL(virtuals)
{
    shape *made = THREAD % 2 ? (shape *)new box : new wedge;
    made->size = x[THREAD];
    out[THREAD] = made->area();
    free(made);
}

KERNEL(switches)
{
    double v = x[THREAD];
    switch (THREAD % 10) {
    case 0: v += x[1]; break;
    case 1: v *= x[2];
    case 2: v -= x[3]; break;
    case 3: v = x[4]; break;
    case 4: v = -v; break;
    case 5: v *= v; break;
    case 6: v /= 4; break;
    case 8: return;
    default: v = 9;
    }
    out[THREAD] = v;
}

KERNEL(local_sort)
{
    double values[8], copy[8];
    memset(copy, 0, sizeof copy);
    for (int i = 0; i < 8; i++) {
        int at = i;
        for (; at > 0 && values[at - 1] > x[(THREAD + i) % 128]; at--)
            values[at] = values[at - 1];
        values[at] = x[(THREAD + i) % 128];
    }
    memcpy(copy, values, THREAD % 8 * sizeof(double));
    out[THREAD] = copy[2] + values[7];
}

KERNEL(dynamic_shared)
{
    extern __shared__ double room[];
    int *order = (int *)(room + blockDim.x);
    room[threadIdx.x] = x[THREAD];
    order[threadIdx.x] = threadIdx.x * 5 % 64;
    __syncthreads();
    out[THREAD] = room[order[63 - threadIdx.x]];
}

KERNEL(atomics)
{
    __shared__ unsigned u[8];
    __shared__ long long least;
    __shared__ float sum;
    int t = threadIdx.x;
    if (t < 8)
        u[t] = t == 3 ? ALL : least = sum = 0;
    __syncthreads();
    atomicSub(&u[0], t);
    atomicMax(&u[1], t * 7 % 50);
    atomicOr(&u[2], 1 << t % 20);
    atomicAnd(&u[3], ~(1 << t % 20));
    atomicXor(&u[4], t * t);
    atomicInc(&u[5], 9);
    atomicDec(&u[6], 9);
    atomicCAS(&u[7], 0, 5);
    atomicMin(&least, -(1LL << 40) * t);
    atomicAdd(&sum, t);
    __syncthreads();
    out[THREAD] = t < 8 ? u[t] : t == 8 ? (double)least : sum;
}

KERNEL(votes)
{
    bool large = x[THREAD] > 0.5;
    int same;
    __match_all_sync(ALL, THREAD / 32, &same);
    out[THREAD] = (double)__ballot_sync(ALL, large) + __any_sync(ALL, large) + 2 * __all_sync(ALL, large) +
                  __match_any_sync(ALL, THREAD % 5) + 4 * same + __syncthreads_count(large) + __syncthreads_or(large);
}

KERNEL(shuffles)
{
    double v = x[THREAD];
    out[THREAD] = __shfl_up_sync(ALL, v, 3, 8) + 2 * __shfl_down_sync(ALL, v, 5, 16) +
                  4 * __shfl_xor_sync(ALL, v, 9) + 8 * __shfl_sync(ALL, v, 6, 4);
}

KERNEL(warp_sum)
{
    int sum = THREAD;
#if __CUDA_ARCH__ >= 800
    sum = __reduce_add_sync(ALL, sum);
#else
    for (int step = 16; step; step /= 2)
        sum += __shfl_xor_sync(ALL, sum, step);
#endif
    out[THREAD] = sum;
}

KERNEL(packed_bytes)
{
    unsigned a = word(x, 1), b = word(x, 500);
    out[THREAD] = (double)__vsadu4(a, b) + __vabsdiffu4(a, b) + __vaddus4(a, b) + __vmaxu2(a, b);
}

KERNEL(video)
{
    unsigned a = word(x, 1), b = word(x, 500), average, least, less, sum, shifted;
    asm("vavrg4.s32.s32.s32 %0, %1, %2, %3;" : "=r"(average) : "r"(a), "r"(b), "r"(0));
    asm("vmin2.s32.s32.s32 %0.h1, %1.h01, %2, %3;" : "=r"(least) : "r"(a), "r"(b), "r"(7));
    asm("vset4.u32.u32.lt.add %0, %1, %2, %3;" : "=r"(less) : "r"(a), "r"(b), "r"(10));
    asm("vadd.u32.u32.u32.add %0, %1.b2, %2.h1, %3;" : "=r"(sum) : "r"(a), "r"(b), "r"(3));
    asm("vshr.u32.u32.u32.clamp.add %0, %1, %2, %3;" : "=r"(shifted) : "r"(a), "r"(THREAD % 40), "r"(0));
    out[THREAD] = (double)average + least + less + sum + shifted;
}

KERNEL(wide_integers)
{
    unsigned __int128 big = (unsigned __int128)word(x, 1) << 70 | word(x, 2);
    out[THREAD] = (double)(unsigned)(big * 12345 / (word(x, 3) | 1) % 1000003);
}

// The second warp produces for the first, twice, through barriers of their own.
KERNEL(named_barriers)
{
    __shared__ double handed[32];
    double sum = 0;
    for (int round = 1; round <= 2; round++) {
        if (threadIdx.x >= 32) {
            handed[63 - threadIdx.x] = round * x[THREAD];
            asm volatile("bar.arrive 1, 64;" ::: "memory");
            asm volatile("bar.sync 2, 64;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            sum += handed[threadIdx.x];
            asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
    }
    out[THREAD] = sum;
}

KERNEL(pipeline)
{
    __shared__ double2 tile[64];
    __pipeline_memcpy_async(&tile[threadIdx.x], &x[2 * threadIdx.x], 16, 8);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    out[THREAD] = tile[63 - threadIdx.x].x + tile[threadIdx.x].y;
}

KERNEL(waits_for_clock)
{
    long long start = clock64();
    while (clock64() - start < 20000)
        ;
    out[THREAD] = clock64() > start;
}

KERNEL(prints)
{
    assert(x[THREAD] < 1);
    if (THREAD == 65)
        printf("%s %-4d|%5.2f|%llx|%c|%*d|%hd|%%\n", "thread", THREAD, x[THREAD], 1ULL << 40, 'z', -3, 1, 65535);
    out[THREAD] = 1;
}
