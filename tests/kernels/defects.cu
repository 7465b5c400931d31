// One defect a kernel. A comment names the cause on each line that the report must give.
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
const unsigned ALL = 0xffffffff;
typedef unsigned long long bits;

__global__ void sum_without_atomic(double *out, const double *x)
{
    out[3] += x[THREAD]; // data-race
}

__global__ void unlike_stores(double *out, const double *x)
{
    out[THREAD / 2] = x[THREAD]; // data-race
}

__global__ void shift_in_place(double *out, const double *x)
{
    double next = out[(THREAD + 64) % 256]; // data-race
    __syncthreads();
    out[THREAD] = next + x[THREAD]; // data-race
}

__global__ void missing_barrier(double *out, const double *x)
{
    __shared__ double tile[64];
    tile[threadIdx.x] = x[THREAD];        // data-race
    out[THREAD] = tile[63 - threadIdx.x]; // data-race
}

__global__ void missing_second_barrier(double *out, const double *x)
{
    __shared__ double tile[64];
    for (int round = 0; round < 2; round++) {
        tile[threadIdx.x] = x[THREAD] + round; // data-race
        __syncthreads();
        out[THREAD] += tile[63 - threadIdx.x]; // data-race
    }
}

// The retry loop at its end must not pass for a wait, which would excuse the volatile accesses.
__global__ void lockstep_sum(double *out, const double *x)
{
    __shared__ volatile double tile[64];
    int t = threadIdx.x;
    tile[t] = x[THREAD];
    __syncthreads();
    if (t < 4) {
        tile[t] += tile[t + 4]; // data-race
        tile[t] += tile[t + 2]; // data-race
        tile[t] += tile[t + 1]; // data-race
    }
    if (t == 0)
        for (bits old = 0, seen; (seen = atomicCAS((bits *)out, old, __double_as_longlong(__longlong_as_double(old) + tile[0]))) != old;)
            old = seen;
}

__global__ void narrow_mask(double *out, const double *x)
{
    __shared__ double tile[64];
    tile[threadIdx.x] = x[THREAD]; // data-race
    __syncwarp(threadIdx.x & 16 ? 0xffff0000 : 0xffff);
    out[THREAD] = tile[threadIdx.x ^ 16]; // data-race
}

__device__ unsigned tickets;
__device__ int ready[4], lock;

__global__ void ticket_without_fence(double *out, const double *x)
{
    if (threadIdx.x)
        return;
    out[blockIdx.x] = x[THREAD]; // data-race
    if (atomicInc(&tickets, 4) == 3)
        out[4] = out[0] + out[1] + out[2] + out[3]; // data-race
}

__global__ void flag_without_fence(volatile double *out, const double *x)
{
    if (THREAD == 64) {
        out[0] = x[1]; // data-race
        ((volatile int *)ready)[0] = 1;
    } else if (THREAD == 0) {
        while (!((volatile int *)ready)[0])
            ;
        out[1] = out[0]; // data-race
    }
}

__global__ void outside_the_lock(double *out, const double *x)
{
    if (threadIdx.x)
        return;
    double seen = *(volatile double *)out; // data-race
    while (atomicCAS(&lock, 0, 1))
        ;
    *out = seen + x[THREAD]; // data-race
    __threadfence();
    atomicExch(&lock, 0);
}

__global__ void zeroing_against_atomics(double *out, const double *x)
{
    if (THREAD == 0)
        *out = 0; // data-race
    __syncthreads();
    atomicAdd(out, x[THREAD]); // data-race
}

__global__ void maximum_without_atomic(double *out, const double *x)
{
    if (x[THREAD] > *out) // data-race
        *out = x[THREAD]; // data-race
}

__global__ void maximum_without_barrier(double *out, const double *x)
{
    __shared__ double tile[64];
    tile[threadIdx.x] = x[THREAD];
    __syncthreads();
    for (int step = blockDim.x / 2; step > threadIdx.x; step /= 2)
        tile[threadIdx.x] = fmax(tile[threadIdx.x], tile[threadIdx.x + step]); // data-race
    __syncthreads();
    out[THREAD] = tile[0];
}

__global__ void barrier_in_branch(double *out, const double *x)
{
    if (threadIdx.x < 32) {
        out[THREAD] = x[THREAD];
        __syncthreads(); // divergent-barrier
    }
    out[THREAD] += 1;
    __syncthreads(); // divergent-barrier
}

__global__ void mask_names_absent_lanes(double *out, const double *x)
{
    double value = x[THREAD];
    if (threadIdx.x % 32 < 16)
        value += __shfl_xor_sync(ALL, value, 1); // divergent-barrier
    __syncthreads();                             // divergent-barrier
    out[THREAD] = value;
}

__global__ void sum_never_zeroed(double *out, const double *x)
{
    double sum;
    for (int i = 0; i < blockDim.x; i++)
        sum += x[i]; // uninitialized
    out[THREAD] = sum;
}

// The optimiser takes the one value that the variable can have.
__global__ void set_in_one_branch(double *out, const double *x)
{
    double scale;
    if (x[THREAD] > 0.5)
        scale = x[THREAD / 2] + 1;
    out[THREAD] = scale * x[THREAD]; // uninitialized
}

__global__ void unwritten_global(double *out, const double *unset)
{
    out[THREAD] = 0 * unset[THREAD]; // uninitialized
}

__global__ void unwritten_shared(double *out, const double *x)
{
    __shared__ double tile[65];
    tile[threadIdx.x] = x[THREAD];
    __syncthreads();
    out[THREAD] = tile[threadIdx.x + 1]; // uninitialized
}

__global__ void branch_on_unwritten(double *out, const double *unset)
{
    if (unset[THREAD] < 0) // uninitialized
        out[THREAD] = 1;
}

__global__ void unwritten_pairs(double2 *out, const double2 *x)
{
    __shared__ double2 tile[64];
    if (threadIdx.x < 60)
        tile[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    if (blockIdx.x == 0)
        out[threadIdx.x] = tile[63 - threadIdx.x]; // uninitialized
}

__global__ void unwritten_member(double *out, const double *x)
{
    __shared__ float tile[65];
    tile[threadIdx.x] = x[THREAD];
    __syncthreads();
    ((float2 *)out)[THREAD] = make_float2(tile[threadIdx.x], tile[threadIdx.x + 1]); // uninitialized
}

__global__ void unwritten_flags(double *out, const double *x)
{
    __shared__ int flags[64];
    flags[threadIdx.x] |= 1 << THREAD % 7; // uninitialized
    __syncthreads();
    out[THREAD] = flags[63 - threadIdx.x];
}

__global__ void different_barriers(double *out, const double *x)
{
    if (threadIdx.x < 32)
        asm volatile("barrier.sync 1;"); // divergent-barrier
    else
        asm volatile("barrier.sync 2;"); // divergent-barrier
    out[THREAD] = 1;
}

// The second branch decides nothing that is kept.
__global__ void flag_never_set(double *out, const double *x)
{
    __shared__ int flags[65];
    __shared__ double tile[65];
    flags[threadIdx.x] = 1;
    tile[threadIdx.x] = x[THREAD];
    __syncthreads();
    if (flags[threadIdx.x + 1] == 1) // uninitialized
        out[THREAD] = x[THREAD];
    double next = tile[threadIdx.x + 1];
    for (int i = 0; i < 20 && next > 0.25; i++)
        next /= 2;
    out[THREAD] += __shfl_up_sync(ALL, next, 1);
}

__global__ void unwritten_bins(double *out, const double *x)
{
    __shared__ double bins[64];
    atomicAdd(&bins[THREAD % 7], x[THREAD]); // uninitialized
    __syncthreads();
    out[THREAD] = bins[threadIdx.x % 7];
}

__global__ void unwritten_local(double *out, const double *x)
{
    double terms[4], sum = 0;
    for (int i = 0; i < 3; i++)
        terms[i] = x[THREAD] * i;
    for (int i = 0; i < 4; i++)
        sum += terms[i]; // uninitialized
    out[THREAD] = sum;
}

__global__ void shuffle_from_exited(double *out, const double *x)
{
    if (threadIdx.x < 50)
        out[THREAD] = __shfl_down_sync(ALL, x[THREAD], 1); // uninitialized
}

__global__ void past_global(double *out, const double *x)
{
    out[THREAD] = x[THREAD + 1]; // out-of-bounds
}

__global__ void before_global(double *out, const double *x)
{
    out[(int)THREAD - 1] = x[THREAD]; // out-of-bounds
}

__global__ void past_shared(double *out, const double *x)
{
    __shared__ double first[63], second[64];
    second[threadIdx.x] = 1;
    first[threadIdx.x] = x[THREAD]; // out-of-bounds
    __syncthreads();
    out[THREAD] = first[threadIdx.x / 2] + second[63 - threadIdx.x];
}

__global__ void past_dynamic_shared(double *out, const double *x)
{
    extern __shared__ double room[];
    room[threadIdx.x] = x[THREAD]; // out-of-bounds
    __syncthreads();
    out[THREAD] = room[0];
}

__constant__ double weights[3] = {1, 2, 3};

__global__ void past_constant(double *out, const double *x)
{
    out[THREAD] = weights[THREAD % 4]; // out-of-bounds
}

// The optimiser erases this, and without it the next array lies where the overrun lands.
__global__ void past_local(double *out, const double *x)
{
    double a[4], b[4], sum = 0;
    for (int i = 0; i < 4; i++)
        a[i] = b[i] = x[THREAD] * i;
    for (int i = 0; i <= 4; i++)
        sum += a[i] + b[i % 4]; // out-of-bounds
    out[THREAD] = sum;
}

__global__ void misaligned(double *out, const double *x)
{
    double2 pair = *(const double2 *)(x + 1); // out-of-bounds
    out[THREAD] = pair.x + pair.y;
}

__global__ void past_heap(double *out, const double *x)
{
    double *block = (double *)malloc(3 * sizeof(double));
    block[0] = 1;
    block[THREAD % 4] = x[THREAD]; // out-of-bounds
    out[THREAD] = block[0];
    free(block);
}

__global__ void after_free(double *out, const double *x)
{
    volatile double *block = (double *)malloc(sizeof(double));
    *block = x[THREAD];
    free((void *)block);
    out[THREAD] = *block; // out-of-bounds
}
