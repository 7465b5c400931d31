// Kernels that cannot be run to their end. A comment marks the line that the message must give.
#include <assert.h>
#include <cooperative_groups.h>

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

KERNEL(texture)
{
    out[0] = tex1Dfetch<float>((cudaTextureObject_t)x, 0); // texture
}

KERNEL(tensor)
{
    unsigned *words = (unsigned *)out;
    asm("mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f16 {%0, %1, %2, %3}, {%4, %4}, {%4, %4}, {%0, %1, %2, %3};"
        : "+r"(words[0]), "+r"(words[1]), "+r"(words[2]), "+r"(words[3])
        : "r"(unsigned(x[0]))); // tensor
}

KERNEL(grid_sync)
{
    cooperative_groups::this_grid().sync(); // grid_sync
}
