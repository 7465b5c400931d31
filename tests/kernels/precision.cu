// Each kernel takes x / 3 along some path, on which the reference must keep all its digits.
#include <string.h>

#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define KERNEL(name) __global__ void name(double *out, const double *x)
#define THIRD (x[THREAD] / 3)
typedef unsigned long long bits;

KERNEL(shuffled)
{
    out[THREAD ^ 1] = __shfl_xor_sync(~0u, __shfl_xor_sync(~0u, THIRD, 3), 2);
}

KERNEL(as_vector)
{
    __shared__ double2 pairs[32], copies[32];
    ((double *)pairs)[threadIdx.x] = THIRD;
    __syncthreads();
    if (threadIdx.x < 32)
        copies[threadIdx.x] = pairs[threadIdx.x];
    __syncthreads();
    out[THREAD] = ((double *)copies)[threadIdx.x];
}

KERNEL(as_bytes)
{
    __shared__ char bytes[64 * 9];
    double value = THIRD;
    memcpy(bytes + 9 * threadIdx.x, &value, sizeof value);
    __syncthreads();
    memcpy(&value, bytes + 9 * (threadIdx.x ^ 1), sizeof value);
    out[THREAD ^ 1] = value;
}

KERNEL(as_halves)
{
    __shared__ int high[64], low[64];
    high[threadIdx.x] = __double2hiint(THIRD);
    low[threadIdx.x] = __double2loint(THIRD);
    __syncthreads();
    out[THREAD ^ 1] = __hiloint2double(high[threadIdx.x ^ 1], low[threadIdx.x ^ 1]);
}

KERNEL(as_float)
{
    __shared__ float2 pairs[64];
    pairs[threadIdx.x] = make_float2(1, (float)x[THREAD] / 3);
    __syncthreads();
    out[THREAD] = __shfl_xor_sync(~0u, pairs[threadIdx.x ^ 1].y, 1);
}

KERNEL(swapped_in)
{
    for (int part = 0; part < 2; part++) {
        bits *at = (bits *)&out[THREAD], old = *at, assumed;
        do {
            assumed = old;
            old = atomicCAS(at, assumed, __double_as_longlong(THIRD / 2 + __longlong_as_double(assumed)));
        } while (assumed != old);
    }
}

KERNEL(raised_as_integer)
{
    atomicMax((long long *)&out[THREAD], __double_as_longlong(THIRD));
}

struct boxed {
    char tag;
    double value;
};

__device__ __noinline__ boxed pass_down(boxed in)
{
    if (in.tag == 0)
        return in;
    boxed out = pass_down({(char)(in.tag - 1), in.value});
    return {in.tag, in.tag % 2 ? out.value : in.value};
}

KERNEL(through_calls)
{
    out[THREAD] = pass_down({(char)(THREAD % 5), THIRD}).value;
}

KERNEL(sign_flipped)
{
    double negative = __longlong_as_double(__double_as_longlong(THIRD) ^ 1ULL << 63);
    out[THREAD] = __hiloint2double(__double2hiint(negative) & 0x7fffffff, __double2loint(negative));
}

KERNEL(scaled_by_exponent)
{
    double doubled = __longlong_as_double(__double_as_longlong(THIRD) + (1LL << 52));
    double fourfold = __hiloint2double(__double2hiint(doubled) + (1 << 20), __double2loint(doubled));
    out[THREAD] = x[THREAD] ? __int_as_float(__float_as_int(fourfold) - (2 << 23)) : 0;
}

KERNEL(stepped_by_bits)
{
    out[THREAD] = __longlong_as_double(__double_as_longlong(THIRD + 1) + 5); // lost
}

KERNEL(rounded_by_adding)
{
    double wide = 100 * THIRD + 0.001 - 10, shift = copysign(0x1.8p52, wide);
    float narrow = 100 * THIRD + 0.001;
    out[THREAD] = ((wide + shift) - shift) + ((narrow + 0x1.8p23f) - 0x1.8p23f) + ((wide + 0x1.8p52) - 0x1.8p52);
}

// The totals pass through the values of those constants.
KERNEL(long_totals)
{
    __shared__ float atomic[64];
    float plain = 0x1.8p23f - 10;
    atomic[threadIdx.x] = 0x1.8p23f - 10;
    for (int i = 0; i < 2 * blockDim.x; i++) {
        plain += (float)x[32];
        atomicAdd(&atomic[threadIdx.x], x[32]);
    }
    out[THREAD] = (double)plain + atomic[threadIdx.x];
}
