// Kernels that cannot be run to their end. A comment marks the line that the message must give.
#include <assert.h>

#define KERNEL(name) __global__ void name(double *out, const double *x)

__device__ double descend(const double *x, int depth)
{
    return x[0] > 1 ? 0 : x[depth % 128] * descend(x, depth + 1) + 1; // bottomless
}

KERNEL(bottomless)
{
    out[threadIdx.x] = descend(x, 0);
}

KERNEL(deadlock)
{
    while (((volatile double *)out)[blockIdx.x] == 0) // deadlock
        ;
    out[1 - blockIdx.x] = 1;
}

KERNEL(endless)
{
    double v = x[threadIdx.x];
    while (v < 2) // endless
        v = v * v;
    out[threadIdx.x] = v;
}

KERNEL(wandering)
{
    double v = x[threadIdx.x] / 2 + 0.1;
    while (v < 2) // wandering
        v = 3.9 * v * (1 - v);
    out[threadIdx.x] = v;
}

KERNEL(chatters)
{
    while (x[threadIdx.x] < 2) // chatters
        printf("%f\n", x[threadIdx.x]);
}

KERNEL(asserts)
{
    assert(x[threadIdx.x] < 0.9); // asserts
}

KERNEL(asserts_too_early)
{
    __shared__ double tile[64];
    tile[threadIdx.x] = x[threadIdx.x] + 1;
    assert(tile[63 - threadIdx.x] > 0); // asserts_too_early
}

KERNEL(frees_twice)
{
    void *volatile block = malloc(8);
    for (int i = 0; i < blockDim.x; i++)
        free(block); // frees_twice
}
