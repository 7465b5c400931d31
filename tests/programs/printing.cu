// Kernels print, and then one fails an assertion.
#include "common.h"

__global__ void greet(int round, float value)
{
    if (threadIdx.x == 3)
        printf("round %d: %5.2f %s %llx\n", round, value / 3, "text", 1ull << 40);
}

__global__ void insist(int value)
{
    assert(value > 0);
}

int main()
{
    for (int round = 0; round < 3; round++) {
        greet<<<1, 8>>>(round, round + 1);
        CHECK(cudaDeviceSynchronize());
        printf("the host is past round %d\n", round);
    }
    insist<<<1, 1>>>(1);
    SHOW(cudaDeviceSynchronize());
    insist<<<1, 1>>>(0);
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaDeviceSynchronize());
    return 0;
}
