// Each kernel has one mistake if BUG is true, and none otherwise. All run as 2 blocks of 64 threads.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda_pipeline.h>

namespace cg = cooperative_groups;
#define T ((int)threadIdx.x)
#define THREAD ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define TWINS(name) __global__ void name(int *out, const float *x, int *flags, int *unset)
typedef cuda::atomic_ref<int, cuda::thread_scope_device> device_flag;

TWINS(release_of_another_flag)
{
    if (THREAD == 0) {
        out[0] = 1;
        device_flag(flags[0]).store(1, cuda::memory_order_release);
        device_flag(flags[1]).store(1, cuda::memory_order_relaxed);
    } else if (THREAD == 64) {
        while (!device_flag(flags[BUG]).load(cuda::memory_order_acquire))
            ;
        out[1] = out[0];
    }
}

TWINS(block_fence_for_device)
{
    if (THREAD == 0) {
        out[0] = 1;
        BUG ? __threadfence_block() : __threadfence();
        atomicExch(flags, 1);
    } else if (THREAD == 64) {
        while (!atomicAdd(flags, 0))
            ;
        __threadfence();
        out[1] = out[0];
    }
}

TWINS(wait_then_barrier_only)
{
    if (blockIdx.x == 0) {
        out[T] = T;
        __syncthreads();
        if (T == 0) {
            __threadfence();
            atomicExch(flags, 1);
        }
        return;
    }
    if (T == 0) {
        while (!atomicAdd(flags, 0))
            ;
        if (!BUG)
            __threadfence();
    }
    __syncthreads();
    out[64 + T] = out[T];
}

TWINS(lock_without_acquire)
{
    if (T)
        return;
    while (atomicCAS(flags, 0, 1))
        ;
    if (!BUG || blockIdx.x == 1)
        __threadfence();
    *(volatile int *)out += 1;
    __threadfence();
    atomicExch(flags, 0);
}

TWINS(one_adder_skips_the_fence)
{
    atomicAdd(out, T);
    if (!BUG || THREAD != 17)
        __threadfence();
    if (atomicAdd(flags, 1) == 127) {
        __threadfence();
        out[1] = out[0];
    }
}

TWINS(last_block_resets_counter)
{
    __shared__ bool is_last;
    __threadfence();
    if (T == 0)
        is_last = atomicInc((unsigned *)flags, 100) == (BUG ? 0 : 1);
    __syncthreads();
    if (is_last && T == 5)
        *flags = 50;
}

TWINS(reader_outside_the_warp_sync)
{
    __shared__ int value;
    if (T == 0)
        value = blockIdx.x;
    __syncthreads();
    if (T >= 32)
        return;
    out[THREAD] = value;
    unsigned mask = BUG ? ~(1u << 13) : ~0u;
    if (mask >> T & 1)
        __syncwarp(mask);
    if (T == 31)
        *(volatile int *)&value = 7;
}

TWINS(read_then_return)
{
    __shared__ int tile[64];
    tile[T] = T;
    __syncthreads();
    out[THREAD] = tile[0];
    if (BUG && T == 40)
        return;
    __syncthreads();
    tile[T] = 1 + T;
    __syncthreads();
    out[THREAD] += tile[T / 2];
}

TWINS(zeroing_by_everyone)
{
    __shared__ volatile int sum;
    sum = 0;
    if (!BUG)
        __syncthreads();
    if (T == 63)
        sum = 5;
    __syncthreads();
    out[THREAD] = sum;
}

// The values fall, so no step changes anything.
TWINS(maximum_of_falling_values)
{
    __shared__ float tile[64];
    tile[T] = -x[T];
    __syncthreads();
    for (int step = 32; step; step /= 2) {
        if (T < step)
            tile[T] = fmaxf(tile[T], tile[T + step]);
        if (!BUG)
            __syncthreads();
        asm volatile("" ::: "memory");
    }
    __syncthreads();
    out[THREAD] = tile[0];
}

TWINS(minimum_that_nobody_lowers)
{
    int value = x[T] + 1;
    if (BUG)
        *out = min(*out, value);
    else
        atomicMin(out, value);
}

TWINS(shared_histogram)
{
    __shared__ int bins[4];
    if (T < 4)
        bins[T] = 0;
    __syncthreads();
    if (BUG)
        bins[T % 4]++;
    else
        atomicAdd(&bins[T % 4], 1);
    __syncthreads();
    out[THREAD] = bins[T % 4];
}

TWINS(test_then_count)
{
    if (flags[T % 8] == 0) {
        int old = atomicOr(&flags[T % 8], 1);
        if (BUG || old == 0)
            atomicAdd(out, 1);
    }
}

TWINS(waits_for_older_group)
{
    __shared__ float tiles[2][64];
    for (int stage = 0; stage < 2; stage++) {
        __pipeline_memcpy_async(&tiles[stage][T], &x[64 * stage + T], sizeof(float));
        __pipeline_commit();
    }
    __pipeline_wait_prior(1);
    __syncthreads();
    out[THREAD] = tiles[BUG][63 - T];
    __pipeline_wait_prior(0);
}

TWINS(reads_own_pending_copy)
{
    __shared__ float tile[64];
    __pipeline_memcpy_async(&tile[T], &x[T], sizeof(float));
    __pipeline_commit();
    if (!BUG)
        __pipeline_wait_prior(0);
    out[THREAD] = *(volatile float *)&tile[T];
}

TWINS(copy_bound_to_barrier)
{
    __shared__ alignas(16) float tile[64];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (T == 0)
        init(&barrier, 64);
    __syncthreads();
    cuda::memcpy_async(cg::this_thread_block(), tile, x, cuda::aligned_size_t<16>(sizeof tile), barrier);
    if (BUG)
        __syncthreads();
    else
        barrier.arrive_and_wait();
    out[THREAD] = tile[63 - T];
}

TWINS(noncoherent_read_of_own_write)
{
    flags[THREAD] = T;
    asm volatile("" ::: "memory");
    out[THREAD] = BUG ? __ldg(&flags[THREAD ^ (int)x[0]]) : flags[THREAD ^ (int)x[0]];
}

TWINS(loop_left_early)
{
    __shared__ int tile[64];
    int sum = 0, rounds = BUG ? 1 + T / 32 + flags[0] : 2;
    for (int round = 0; round < rounds; round++) {
        tile[T] = round;
        __syncthreads();
        sum += tile[T ^ 1];
        __syncthreads();
    }
    out[THREAD] = sum;
}

__device__ __noinline__ void meet_if(bool meets)
{
    if (meets)
        __syncthreads();
}

TWINS(barrier_in_function)
{
    meet_if(!BUG || T < 40);
    out[THREAD] = 1;
}

TWINS(work_before_early_return)
{
    __shared__ int tile[64];
    if (T >= 40) {
        out[THREAD] = -1;
        if (!BUG)
            return;
    } else {
        tile[T] = T;
        __syncthreads();
        out[THREAD] = tile[39 - T];
    }
    flags[THREAD] = 1;
}

// The compiler may give both ways one store.
TWINS(early_return_with_like_store)
{
    __shared__ int tile[64];
    int value = flags[T] + 3;
    if (T >= 40 && !BUG) {
        out[THREAD] = value;
        return;
    }
    if (T < 40) {
        tile[T] = value;
        __syncthreads();
        value = tile[39 - T];
    }
    out[THREAD] = value;
}

__device__ void smooth(int *out, int *tile, int count)
{
    if (T < count || !BUG) {
        tile[T] = T;
        __syncthreads();
    }
    out[THREAD] = 1;
}

TWINS(way_round_inside_function)
{
    __shared__ int tile[64];
    smooth(out, tile, 40 + flags[0]);
}

TWINS(vote_outside_mask)
{
    out[THREAD] = __ballot_sync(BUG ? 0xfffffffe : 0xffffffff, x[T] > 3);
}

TWINS(bytes_as_doubles)
{
    __shared__ char tag[3];
    __shared__ __align__(BUG ? 1 : 8) char room[512];
    if (T < 3)
        tag[T] = T;
    ((double *)room)[T] = x[T];
    __syncthreads();
    out[THREAD] = ((double *)room)[63 - T] + tag[T % 3];
}

__device__ __align__(BUG ? 4 : 16) float table[256];
__device__ float table_scale = 2;

TWINS(device_variable_as_vectors)
{
    float4 four = ((const float4 *)table)[T];
    out[THREAD] = (four.x + four.y + four.z + four.w) * table_scale;
}

TWINS(half_written_word)
{
    __shared__ __align__(4) short halves[128];
    halves[2 * T] = T;
    if (!BUG)
        halves[2 * T + 1] = 0;
    __syncthreads();
    out[THREAD] = ((int *)halves)[63 - T] + 1;
}

TWINS(last_of_four_elements)
{
    __shared__ int tile[256];
    for (int c = 0; c < (BUG ? 3 : 4); c++)
        tile[4 * T + c] = c;
    __syncthreads();
    for (int c = 0; blockIdx.x == 0 && c < 4; c++)
        out[4 * T + c] = tile[4 * (63 - T) + c];
}

TWINS(copy_of_unset_bytes)
{
    ((char *)unset)[2 * THREAD] = 1;
    ((char *)out)[THREAD] = ((volatile char *)unset)[2 * THREAD + BUG];
}

struct neighbours {
    int count, index[3];
};

TWINS(unused_list_entries)
{
    neighbours list;
    list.count = T % 4;
    for (int i = 0; i < list.count; i++)
        list.index[i] = i;
    ((neighbours *)unset)[THREAD] = list;
    __syncthreads();
    neighbours other = ((neighbours *)unset)[THREAD ^ 1];
    for (int i = 0; i < (BUG ? 3 : other.count); i++)
        out[THREAD] += other.index[i];
}

struct ray {
    float distance, weight, hit;
};

// With the mistake, one struct is not written at all.
TWINS(struct_with_unset_member)
{
    __shared__ ray rays[64];
    if (T != 9 || !BUG) {
        rays[T].weight = x[T];
        rays[T].hit = T % 2;
    }
    if (T % 2 && T != 9)
        rays[T].distance = x[T];
    __syncthreads();
    if (blockIdx.x == 0)
        ((ray *)out)[T] = rays[63 - T];
}

TWINS(nan_picks_a_bin)
{
    float value = T == 5 ? sqrtf(-x[T]) : x[T];
    int bin = (int)value;
    if (BUG ? bin >= 0 && bin < 256 : value >= 0 && value < 256)
        atomicAdd(&out[bin], 1);
}

TWINS(clamped_after_cast)
{
    float value = x[T] * 1e9f;
    out[THREAD] = BUG ? min(max((int)value, 0), 255) : (int)fminf(fmaxf(value, 0), 255);
}

TWINS(huge_value_is_rejected)
{
    long long cell = (long long)(x[T] * (T == 5 ? 1e30 : 1.0));
    if (BUG || (cell >= 0 && cell < 256))
        out[THREAD] = cell;
}

TWINS(heap_runs_out)
{
    int *block = (int *)malloc(BUG ? 100000 : 1000);
    *block = T;
    __syncthreads();
    out[THREAD] = *(volatile int *)block;
}
