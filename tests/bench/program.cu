// The benchmark's kernels as a whole program. Usage: program KIND N STEPS
//
// nvcc builds it for `exec`. A C++ compiler builds the baseline, in which a launch is a plain loop over the
// threads, and the two kernels with barriers are the loops that one would write for a CPU.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#ifdef __CUDACC__
#define EACH(threads, kernel, ...) kernel<<<((threads) + 255) / 256, 256>>>(__VA_ARGS__)
#else
#define __global__ static inline
#define __device__
#define __forceinline__ inline
#define __shared__ static
#define __syncthreads()
#define atomicAdd(place, value) (*(place) += (value))
#define EACH(threads, kernel, ...) for (threadIdx.x = 0; threadIdx.x < (threads); threadIdx.x++) kernel(__VA_ARGS__)
struct double2 { double x, y; };
static struct { int x, y; } threadIdx;
static const struct { int x, y; } blockIdx = {}, blockDim = {}, gridDim = {};
#endif

#include "../../kernels/lbm.cu"
#include "kernels/kernels.cu"

template <class T, class Formula> static T *array(size_t count, Formula formula)
{
    T *host = new T[count];
    for (size_t i = 0; i < count; i++)
        host[i] = formula(i);
#ifdef __CUDACC__
    T *device;
    cudaMalloc(&device, count * sizeof(T));
    cudaMemcpy(device, host, count * sizeof(T), cudaMemcpyHostToDevice);
    return device;
#else
    return host;
#endif
}

static double *random(size_t count, double high, double low = 0)
{
    return array<double>(count, [=](size_t) { return low + (high - low) * drand48(); });
}

static int report(const double *out, size_t count)
{
#ifdef __CUDACC__
    std::vector<double> host(count);
    cudaMemcpy(host.data(), out, count * sizeof *out, cudaMemcpyDeviceToHost);
    out = host.data();
#endif
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += fabs(out[i]);
    return printf("%.17g\n", sum) < 0;
}

static void add_distance(double *out, const double *x, const double *y, double scale, int n)
{
#ifdef __CUDACC__
    distance<<<64, 256>>>(out, x, y, scale, n);
#else
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += (x[i] - scale * y[i]) * (x[i] - scale * y[i]);
    *out += sum;
#endif
}

static void multiply_matrices(double *c, const double *a, const double *b, int n)
{
#ifdef __CUDACC__
    multiply<<<dim3(n / 16, n / 16), dim3(16, 16)>>>(c, a, b, n);
#else
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++) {
            double sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[row * n + k] * b[k * n + column];
            c[row * n + column] = sum;
        }
#endif
}

int main(int, char **argv)
{
    std::string kind = argv[1];
    int n = atoi(argv[2]), steps = atoi(argv[3]);
    if (kind == "stencil") {
        double *f = random(Q * n * n, 0.11, 0.1), *next = random(Q * n * n, 0);
        for (; steps-- > 0; std::swap(f, next))
            EACH(n * n, stream_and_collide, next, f, 1.2, n);
        return report(f, Q * n * n);
    }
    if (kind == "scatter") {
        double *out = random(256 * 256, 0), *x = random(n, 255), *y = random(n, 255), *charge = random(n, 1);
        while (steps-- > 0)
            EACH(n, deposit, out, x, y, charge, 256, n);
        return report(out, 256 * 256);
    }
    if (kind == "reduction") {
        double *out = random(64, 0), *x = random(n, 1), *y = random(n, 1);
        for (int step = 1; step <= steps; step++)
            add_distance(out, x, y, 1.0 / step, n);
        return report(out, 64);
    }
    if (kind == "n-body") {
        double *out = random(3 * n, 0), *r = random(3 * n, 1), *mass = random(n, 1);
        while (steps-- > 0)
            EACH(n, attract, out, r, mass, n);
        return report(out, 3 * n);
    }
    if (kind == "matrix") {
        double *out = random(n * n, 0), *a = random(n * n, 1), *b = random(n * n, 1);
        while (steps-- > 0)
            multiply_matrices(out, a, b, n);
        return report(out, n * n);
    }
    double *out = random(n, 0), *x = random(n, 10);
    if (kind == "sparse") {
        int count = 0;
        int *starts = array<int>(n + 1, [&](size_t row) { return count += row ? 3 + (row - 1) * 7919 % 20 : 0; });
        int *columns = array<int>(count, [=](size_t k) { return k * 104729 % n; });
        double *values = random(count, 1);
        while (steps-- > 0)
            EACH(n, apply_sparse, out, starts, columns, values, x, n);
    }
    while (kind == "math" && steps-- > 0)
        EACH(n, wave, out, x, n);
    return report(out, n);
}
