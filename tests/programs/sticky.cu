// A kernel that writes through a null pointer spoils the device for good.
#include "common.h"

__global__ void store(int *x)
{
    x[threadIdx.x] = 1;
}

int main()
{
    int *x, host = 5, count;
    CHECK(cudaMalloc(&x, 128));
    store<<<1, 32>>>(nullptr);
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaGetLastError());
    SHOW(cudaMemcpy(&host, x, sizeof host, cudaMemcpyDeviceToHost));
    store<<<1, 32>>>(x);
    SHOW(cudaGetLastError());
    SHOW(cudaMalloc(&x, 128));
    SHOW(cudaFree(x));
    SHOW(cudaGetDeviceCount(&count));
    printf("%d\n", host);
    return 0;
}
