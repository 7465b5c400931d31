// Kernels that launch kernels: a recursive sum, a tail launch, and more of the heap than there is by default.
#include "common.h"

__global__ void join(float *x, int half)
{
    x[0] += x[half];
}

__global__ void sum(float *x, int count)
{
    if (count == 1)
        return;
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    sum<<<1, 1, 0, stream>>>(x + threadIdx.x * (count / 2), count / 2);
    sum<<<1, 1, 0, cudaStreamFireAndForget>>>(x + count / 2, count - count / 2);
    cudaStreamDestroy(stream);
    join<<<1, 1, 0, cudaStreamTailLaunch>>>(x, count / 2);
}

__global__ void copy_through_heap(float *to, const float *from)
{
    void *large = malloc(20 << 20);
    if (large)
        cudaMemcpyAsync(to, from, 4 * sizeof(float), cudaMemcpyDeviceToDevice);
    free(large);
}

int main()
{
    CHECK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 64 << 20));
    float *x = upload(noise<float>(23, 16));
    sum<<<1, 1>>>(x, 23);
    copy_through_heap<<<1, 1>>>(x + 10, x);
    show_device("x", x, 23);
    return 0;
}
