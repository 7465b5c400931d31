// A search through a graph, for as many levels as a flag from the device says.
#include "common.h"

const int VERTICES = 2000;

__global__ void expand(int *level, int current, bool *grew)
{
    int vertex = blockIdx.x * blockDim.x + threadIdx.x;
    if (vertex >= VERTICES || atomicAdd(&level[vertex], 0) != current)
        return;
    for (int neighbour : {(vertex * 3 + 1) % VERTICES, (vertex + 17) % VERTICES})
        if (atomicCAS(&level[neighbour], -1, current + 1) == -1)
            *grew = true;
}

int main()
{
    int *level, depth = 0;
    bool *flag, grew = true;
    CHECK(cudaMalloc(&level, VERTICES * sizeof(int)));
    CHECK(cudaMalloc(&flag, 1));
    CHECK(cudaMemset(level, 0xff, VERTICES * sizeof(int)));
    CHECK(cudaMemset(level + 5, 0, sizeof(int)));
    for (; grew; depth++) {
        CHECK(cudaMemset(flag, 0, 1));
        expand<<<8, 256>>>(level, depth, flag);
        CHECK(cudaMemcpy(&grew, flag, 1, cudaMemcpyDeviceToHost));
    }
    printf("depth %d\n", depth);
    show_device("level", level, VERTICES);
    return 0;
}
