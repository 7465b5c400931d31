// CUDA's own libraries, launched as the kernels of features.cu are.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <thrust/complex.h>

namespace cg = cooperative_groups;
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define KERNEL(name) __global__ void name(double *out, const double *x)

KERNEL(tiles)
{
    auto tile = cg::tiled_partition<16>(cg::this_thread_block());
    out[THREAD] = cg::reduce(tile, x[THREAD], cg::plus<double>()) + cg::inclusive_scan(tile, x[THREAD]);
}

struct candidate {
    double value;
    int index;
};

__device__ candidate least[4];

// The struct's padding is shuffled and stored with it.
KERNEL(tile_minimum)
{
    auto tile = cg::tiled_partition<32>(cg::this_thread_block());
    auto lesser = [](candidate a, candidate b) { return a.value < b.value ? a : b; };
    candidate found = {x[THREAD], (int)THREAD};
    found = cg::reduce(tile, found, lesser);
    if (threadIdx.x % 32 == 0)
        least[THREAD / 32] = found;
    out[THREAD] = found.value + found.index;
}

KERNEL(large_tile)
{
    __shared__ cg::block_tile_memory<64> memory;
    auto tile = cg::tiled_partition<64>(cg::this_thread_block(memory));
    out[THREAD] = cg::reduce(tile, x[THREAD], cg::plus<double>());
}

KERNEL(coalesced)
{
    if (THREAD % 3 == 0) {
        auto group = cg::coalesced_threads();
        out[THREAD] = cg::reduce(group, x[THREAD], cg::plus<double>()) + group.thread_rank();
    }
}

KERNEL(group_copy)
{
    __shared__ double tile[64];
    auto block = cg::this_thread_block();
    cg::memcpy_async(block, tile, x + 64 * blockIdx.x, sizeof tile);
    cg::wait(block);
    out[THREAD] = tile[63 - threadIdx.x];
}

#pragma nv_diag_suppress static_var_with_dynamic_init
KERNEL(dropping_out)
{
    __shared__ double tile[64];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (threadIdx.x == 0)
        init(&barrier, blockDim.x);
    tile[threadIdx.x] = x[cg::this_grid().thread_rank()];
    __syncthreads();
    for (int step = 32; step; step /= 2) {
        if (threadIdx.x >= step) {
            barrier.arrive_and_drop();
            return;
        }
        barrier.arrive_and_wait();
        tile[threadIdx.x] += tile[threadIdx.x + step];
    }
    out[THREAD] = tile[0];
}

KERNEL(staged)
{
    __shared__ double stages[2][32];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    bool produces = threadIdx.x < 32;
    auto pipeline = cuda::make_pipeline(cg::this_thread_block(), &state,
                                        produces ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer);
    for (int round = 0; round < 4; round++) {
        if (produces) {
            pipeline.producer_acquire();
            cuda::memcpy_async(&stages[round % 2][threadIdx.x], &x[32 * round + threadIdx.x], 8, pipeline);
            pipeline.producer_commit();
        } else {
            pipeline.consumer_wait();
            out[THREAD] += stages[round % 2][threadIdx.x % 32];
            pipeline.consumer_release();
        }
    }
}

KERNEL(split_barrier)
{
    __shared__ double tile[64];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (threadIdx.x == 0)
        init(&barrier, blockDim.x);
    __syncthreads();
    cuda::memcpy_async(&tile[threadIdx.x], &x[THREAD], sizeof(double), barrier);
    barrier.arrive_and_wait();
    double other = tile[63 - threadIdx.x];
    barrier.wait(barrier.arrive());
    tile[threadIdx.x] = 2 * other;
    barrier.arrive_and_wait();
    out[THREAD] = tile[threadIdx.x ^ 32];
}

// With 16 bytes' alignment, the copy is one instruction from sm_90 on.
KERNEL(bulk_copy)
{
    __shared__ alignas(16) double tile[64];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    auto block = cg::this_thread_block();
    if (threadIdx.x == 0)
        init(&barrier, blockDim.x);
    block.sync();
    cuda::memcpy_async(block, tile, x + 64 * blockIdx.x, cuda::aligned_size_t<16>(sizeof tile), barrier);
    barrier.arrive_and_wait();
    out[THREAD] = tile[63 - threadIdx.x];
}

KERNEL(atomic_refs)
{
    cuda::atomic_ref<double, cuda::thread_scope_device>(out[0]).fetch_add(x[THREAD]);
    cuda::atomic_ref<double, cuda::thread_scope_device>(out[1]).fetch_max(x[THREAD]);
}

struct larger {
    __device__ double operator()(double a, double b) const { return a < b ? b : a; }
};

// As CUB's manual has it, the threads past the end hold no value.
KERNEL(block_maximum)
{
    __shared__ cub::BlockReduce<double, 64>::TempStorage room;
    double own;
    if (threadIdx.x < 41)
        own = x[THREAD];
    own = cub::BlockReduce<double, 64>(room).Reduce(own, larger(), 41);
    if (threadIdx.x == 0)
        out[THREAD] = own;
}

KERNEL(block_scan)
{
    __shared__ cub::BlockScan<double, 64>::TempStorage room;
    cub::BlockScan<double, 64>(room).ExclusiveSum(x[THREAD], out[THREAD]);
}

KERNEL(block_sort)
{
    __shared__ cub::BlockRadixSort<float, 64, 1>::TempStorage room;
    float keys[] = {(float)x[THREAD]};
    cub::BlockRadixSort<float, 64, 1>(room).Sort(keys);
    out[THREAD] = keys[0];
}

KERNEL(complex_numbers)
{
    thrust::complex<double> z(x[THREAD], 0.5);
    out[THREAD] = (z * z * conj(z)).imag();
}
