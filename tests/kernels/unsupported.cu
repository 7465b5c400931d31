// Kernels that the executor refuses. A comment marks the line that the message must give.
#include <cooperative_groups.h>

#define KERNEL(name) __global__ void name(double *out, const double *x)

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
