// Correct ways for threads to work together. None may be called a defect.
#include <cuda/atomic>

#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
const unsigned ALL = 0xffffffff;
typedef unsigned long long bits;

__global__ void equal_stores(int *flag, const double *x)
{
    if (x[THREAD] > 0.5)
        *flag = 1;
}

__global__ void raised_flag(int *flags, const double *x)
{
    if (x[THREAD] > 0.5)
        *flags |= 4;
}

__global__ void cas_guide(double *sum, const double *x)
{
    bits *at = (bits *)sum, old = *at, assumed;
    do {
        assumed = old;
        old = atomicCAS(at, assumed, __double_as_longlong(x[THREAD] + __longlong_as_double(assumed)));
    } while (assumed != old);
}

__global__ void cas_rereading(double *sum, const double *x)
{
    double seen;
    do
        seen = *(volatile double *)sum;
    while (atomicCAS((bits *)sum, __double_as_longlong(seen), __double_as_longlong(seen + x[THREAD])) !=
           __double_as_longlong(seen));
}

__device__ __noinline__ void raise_to(double *best, double value)
{
    double old = *best;
    while (value > old) {
        bits seen = atomicCAS((bits *)best, __double_as_longlong(old), __double_as_longlong(value));
        if (seen == __double_as_longlong(old))
            break;
        old = __longlong_as_double(seen);
    }
}

__global__ void cas_maximum(double *best, const double *x)
{
    if (x[THREAD] > *best)
        raise_to(best, x[THREAD]);
}

__global__ void cas_bytes(unsigned char *counts)
{
    unsigned *word = (unsigned *)counts + THREAD % 8 / 4, shift = THREAD % 4 * 8, old = *word, assumed;
    do {
        assumed = old;
        old = atomicCAS(word, assumed, assumed + (1 << shift));
    } while (old != assumed);
}

__global__ void exchange_add(float *sum)
{
    float rest = THREAD;
    while ((rest = atomicExch(sum, atomicExch(sum, 0.0f) + rest)) != 0.0f)
        ;
}

__global__ void float_maximum(float *best, const double *x)
{
    float value = x[THREAD];
    if (value > *best)
        atomicMax((int *)best, __float_as_int(value));
}

__global__ void hash_insert(int *table, int *distinct)
{
    int key = THREAD % 37 + 1;
    for (int slot = key * 5 % 64;; slot = (slot + 1) % 64) {
        int there = table[slot];
        if (there == 0)
            there = atomicCAS(&table[slot], 0, key);
        if (there == 0)
            atomicAdd(distinct, 1);
        if (there == 0 || there == key)
            return;
    }
}

__global__ void lock_each_thread(int *count, int *lock)
{
    while (atomicCAS(lock, 0, 1) != 0)
        ;
    __threadfence();
    *count += THREAD;
    __threadfence();
    atomicExch(lock, 0);
}

__global__ void lock_opened_plainly(int *count, int *lock)
{
    for (bool done = false; !done;) {
        if (atomicExch(lock, 1) == 0) {
            __threadfence();
            *count += 2;
            __threadfence();
            *lock = 0;
            done = true;
        }
    }
}

__global__ void lock_in_block(int *counts)
{
    __shared__ int lock, count;
    if (threadIdx.x == 0)
        lock = count = 0;
    __syncthreads();
    while (atomicCAS(&lock, 0, 1))
        ;
    __threadfence_block();
    count++;
    __threadfence_block();
    atomicExch(&lock, 0);
    __syncthreads();
    counts[blockIdx.x] = count;
}

// The last warp produces for the first, against the order of threads.
__global__ void spin_in_block(double *out, const double *x)
{
    __shared__ volatile int ready;
    __shared__ double value;
    if (threadIdx.x == 0)
        ready = 0;
    __syncthreads();
    if (threadIdx.x == blockDim.x - 1) {
        value = x[THREAD];
        __threadfence_block();
        ready = 1;
    } else if (threadIdx.x == 0) {
        while (!ready)
            ;
        __threadfence_block();
        out[blockIdx.x] = value;
    }
}

// As in the tree codes of Barnes and Hut: a thread tries its cell again and again, and moves on once that is ready.
__global__ void retry_until_ready(volatile int *depth, int cells)
{
    int cell = cells - 1 - THREAD;
    while (cell >= 0) {
        if (cell == 0) {
            depth[0] = 1;
            cell -= blockDim.x * gridDim.x;
        } else if (int above = depth[cell / 2]) {
            depth[cell] = above + 1;
            cell -= blockDim.x * gridDim.x;
        }
    }
}

__global__ void spin_across_blocks(volatile int *chain, volatile int *ready)
{
    int block = blockIdx.x, before = 0;
    if (threadIdx.x)
        return;
    if (block + 1 < gridDim.x) {
        while (!ready[block + 1])
            ;
        __threadfence();
        before = chain[block + 1];
    }
    chain[block] = before + block;
    __threadfence();
    ready[block] = 1;
}

__device__ unsigned arrived;

__global__ void grid_barrier(int *out, int *scratch)
{
    int threads = gridDim.x * blockDim.x, value = THREAD;
    for (unsigned round = 1; round <= 4; round++) {
        if (round % 2)
            scratch[THREAD] = value;
        else
            value += scratch[threads - 1 - THREAD] * round;
        __syncthreads();
        if (threadIdx.x == 0) {
            __threadfence();
            atomicAdd(&arrived, 1);
            while (*(volatile unsigned *)&arrived < round * gridDim.x)
                ;
            __threadfence();
        }
        __syncthreads();
    }
    out[THREAD] = value;
}

__global__ void ticket(double *total, double *parts, unsigned *tickets, const double *x)
{
    __shared__ bool is_last;
    parts[THREAD] = x[THREAD];
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0)
        is_last = atomicInc(tickets, gridDim.x) == gridDim.x - 1;
    __syncthreads();
    if (is_last && threadIdx.x == 5)
        for (int i = 0; i < gridDim.x * blockDim.x; i++)
            *total += parts[i];
}

// A warp looks back at the blocks before its own, which offer their own sum (1) or all up to it (2).
__global__ void look_back(volatile int *inclusive, volatile int *own, volatile int *status)
{
    int block = blockIdx.x, other = block - 1 - (int)threadIdx.x, state = 2, sum = 0;
    if (threadIdx.x == 0) {
        own[block] = block + 1;
        __threadfence();
        status[block] = 1;
    }
    do
        state = other < 0 ? 2 : status[other];
    while (__any_sync(ALL, state == 0));
    __threadfence();
    if (other >= 0)
        sum = own[other];
    for (int step = 16; step; step /= 2)
        sum += __shfl_xor_sync(ALL, sum, step);
    if (threadIdx.x == 0) {
        inclusive[block] = sum + block + 1;
        __threadfence();
        status[block] = 2;
    }
}

__global__ void release_and_acquire(int *chain, int *ready)
{
    typedef cuda::atomic_ref<int, cuda::thread_scope_device> flag;
    int i = THREAD, before = 0;
    if (i % 16)
        return;
    i /= 16;
    if (i < 15) {
        flag(ready[i + 1]).wait(0, cuda::memory_order_acquire);
        before = chain[i + 1];
    }
    chain[i] = before + 1;
    flag(ready[i]).store(1, cuda::memory_order_release);
}

__global__ void work_queue(int *squares, int *next)
{
    for (int job; (job = atomicAdd(next, 1)) < 1000;)
        squares[job] = job * job;
}

// A GPU keeps the warp together after an atomic.
__global__ void count_after_atomic(int *lanes, int *next)
{
    if (atomicAdd(next, 1) >= 0)
        lanes[THREAD] = __popc(__activemask());
}

__global__ void early_return(double *out, const double *x, int n)
{
    __shared__ double tile[64];
    if (THREAD >= n)
        return;
    tile[threadIdx.x] = x[THREAD];
    __syncthreads();
    out[THREAD] = tile[threadIdx.x / 2];
}

__global__ void half_warps(int *out)
{
    __shared__ int tile[64];
    unsigned half = threadIdx.x & 16 ? 0xffff0000 : 0xffff;
    tile[threadIdx.x] = THREAD;
    for (int step = 8; step; step /= 2) {
        __syncwarp(half);
        int other = tile[threadIdx.x ^ step];
        __syncwarp(half);
        tile[threadIdx.x] += other;
    }
    out[THREAD] = tile[threadIdx.x];
}

__global__ void partial_warp(int *sums, int n)
{
    unsigned mask = __ballot_sync(ALL, THREAD < n);
    if (THREAD >= n)
        return;
    int sum = THREAD, lane = threadIdx.x % 32;
    for (int step = 16; step; step /= 2) {
        int other = __shfl_down_sync(mask, sum, step);
        if (lane + step < __popc(mask))
            sum += other;
    }
    if (lane == 0)
        sums[THREAD / 32] = sum;
}

__global__ void unused_halo(double *out, const double *x)
{
    __shared__ double tile[66];
    int t = threadIdx.x;
    tile[t + 1] = x[THREAD];
    __syncthreads();
    double left = tile[t], right = tile[t + 2], mean = (left + right) / 2;
    out[THREAD] = t > 0 && t < 63 ? mean : 0;
}

__global__ void branch_on_halo(double *out, const double *x)
{
    __shared__ double tile[65];
    tile[threadIdx.x] = x[THREAD];
    __syncthreads();
    double next = tile[threadIdx.x + 1];
    for (int i = 0; i < 20 && next > 0.25; i++)
        next /= 2;
    out[THREAD] = __shfl_up_sync(ALL, next, 1);
}

struct particle {
    double x;
    char kind;
};

__global__ void padded_struct(particle *out, const double *x)
{
    __shared__ particle tile[64];
    particle own;
    own.x = x[THREAD];
    own.kind = 7;
    tile[threadIdx.x] = own;
    __syncthreads();
    out[THREAD] = tile[63 - threadIdx.x];
}

__global__ void three_of_four(float4 *out)
{
    float4 v;
    v.x = THREAD;
    v.y = 2;
    v.z = 3;
    out[THREAD] = v;
}

__device__ __noinline__ float4 three_members(float x)
{
    float4 v;
    v.x = x;
    v.y = v.z = 2;
    return v;
}

__global__ void three_returned(float4 *out)
{
    out[THREAD] = three_members(THREAD);
}

struct candidate {
    double value;
    int index;
};

// Its padding is copied byte by byte, and chosen along with the members.
__global__ void least_in_block(unsigned *words, const double *x)
{
    candidate *out = (candidate *)words;
    __shared__ candidate tile[64];
    tile[threadIdx.x] = {x[THREAD], (int)THREAD};
    for (int step = 32; step; step /= 2) {
        __syncthreads();
        if (threadIdx.x < step) {
            candidate a = tile[threadIdx.x], b = tile[threadIdx.x + step];
            tile[threadIdx.x] = a.value < b.value ? a : b;
        }
    }
    if (threadIdx.x == 0)
        out[blockIdx.x] = tile[0];
}

__global__ void bit_fields(int *out)
{
    __shared__ struct {
        unsigned low : 6, high : 9;
    } tile[64];
    tile[threadIdx.x].low = threadIdx.x;
    tile[threadIdx.x].high = THREAD;
    __syncthreads();
    out[THREAD] = tile[63 - threadIdx.x].low + tile[threadIdx.x].high;
}

// Each thread writes back the members that the others are reading, as they were.
__global__ void whole_particle(float4 *particles)
{
    float4 own = particles[THREAD], other = particles[255 - THREAD];
    own.w = own.x + other.x + other.y + other.z;
    particles[THREAD] = own;
}

__global__ void vote_on_halo(int *counts, const double *x)
{
    __shared__ double tile[64];
    if (threadIdx.x < 50)
        tile[threadIdx.x] = x[THREAD];
    __syncthreads();
    counts[THREAD] = __popc(__ballot_sync(ALL, tile[threadIdx.x] > 0.5) & __ballot_sync(ALL, threadIdx.x < 50));
}

__global__ void all_fill_table(double *out, const double *x)
{
    __shared__ double table[3];
    for (int i = 0; i < 3; i++)
        table[i] = x[i];
    out[THREAD] = table[THREAD % 3];
}

// The compiler reads the three as one vector of four, while another thread writes the fourth.
__global__ void widened_load(float *out)
{
    __shared__ __align__(16) float v[4], last[3];
    if (threadIdx.x < 3)
        v[threadIdx.x] = last[threadIdx.x] = threadIdx.x + 1;
    __syncthreads();
    if (threadIdx.x == 40)
        v[3] = 10;
    float sum = v[0] + v[1] + v[2] + last[0] + last[1] + last[2];
    __syncthreads();
    out[THREAD] = sum + v[threadIdx.x % 4];
}

// Without the optimiser, these arrays lie wherever the others leave room.
__global__ void arrays_as_vectors(double *out, const double *x)
{
    char flags[3] = {1, 2, 3};
    double pair[2], scale[1] = {2}, doubled[2];
    *(double2 *)pair = ((const double2 *)x)[THREAD / 2];
    for (int i = 0; i < 2; i++)
        doubled[i] = scale[0] * flags[0] * pair[i];
    if (THREAD % 2 == 0)
        ((double2 *)out)[THREAD / 2] = *(double2 *)doubled;
}

__global__ void neighbouring_bytes(unsigned char *out)
{
    __shared__ __align__(4) unsigned char tile[64];
    tile[threadIdx.x] = THREAD;
    __syncthreads();
    out[THREAD] = ((unsigned *)tile)[threadIdx.x / 4] >> threadIdx.x % 4 * 8;
}

__global__ void set_where_used(double *out, const double *x)
{
    double value, spare[4];
    bool is_large = x[THREAD] > 0.5;
    if (is_large)
        value = spare[THREAD % 4] = 2 * x[THREAD];
    __syncthreads();
    out[THREAD] = is_large ? value + spare[THREAD % 4] : 0;
}

// Row and column k are read by all and written by their owners, but never change.
__global__ void shortest_paths(double *lengths, int k)
{
    int i = THREAD / 16, j = THREAD % 16;
    lengths[THREAD] = fmin(lengths[THREAD], lengths[16 * i + k] + lengths[16 * k + j]);
}

__device__ int neighbour(int node, int k)
{
    return (2 * node + k) % 256;
}

__global__ void search_level(int *levels, int level)
{
    if (levels[THREAD] != level)
        return;
    for (int k = 0; k < 3; k++)
        if (levels[neighbour(THREAD, k)] < 0)
            levels[neighbour(THREAD, k)] = level + 1;
}

__global__ void relax_edges(int *distances)
{
    for (int k = 0; k < 3; k++)
        atomicMin(&distances[neighbour(THREAD, k)], distances[THREAD] + 1);
}
