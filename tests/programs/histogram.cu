// Counts with atomics, their running sum by shuffles, and a grid that the occupancy chooses.
#include "common.h"

__global__ void count(const float *x, int n, unsigned *bins)
{
    __shared__ unsigned own[32];
    if (threadIdx.x < 32)
        own[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&own[int(32 * x[i] * x[i])], 1);
    __syncthreads();
    if (threadIdx.x < 32)
        atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

__global__ void accumulate(unsigned *bins)
{
    unsigned sum = bins[threadIdx.x];
    for (int gap = 1; gap < 32; gap *= 2) {
        unsigned below = __shfl_up_sync(~0u, sum, gap);
        sum += threadIdx.x >= gap ? below : 0;
    }
    bins[threadIdx.x] = sum;
}

int main()
{
    int grid, block, resident;
    cudaFuncAttributes attributes;
    cudaDeviceProp device;
    CHECK(cudaGetDeviceProperties(&device, 0));
    CHECK(cudaFuncGetAttributes(&attributes, count));
    CHECK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, count));
    printf("warp %d, block %d, grid of %d a multiprocessor, %zu shared bytes\n", device.warpSize, block,
           grid / device.multiProcessorCount, attributes.sharedSizeBytes);
    for (int threads : {32, 100, 700})
        for (int bytes : {0, 20000}) {
            CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, count, threads, bytes));
            printf("%d threads and %d bytes: %d blocks\n", threads, bytes, resident);
        }
    unsigned *bins = upload(std::vector<unsigned>(32));
    count<<<3, block>>>(upload(noise<float>(10000, 11)), 10000, bins);
    accumulate<<<1, 32>>>(bins);
    show_device("bins", bins, 32);
    return 0;
}
