// A solver whose host feeds sums back, and stops when they are small.
#include "common.h"

const int N = 300;

__global__ void laplacian(const double *x, double *y)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N)
        y[i] = 2.05 * x[i] - (i > 0 ? x[i - 1] : 0) - (i < N - 1 ? x[i + 1] : 0);
}

__global__ void combine(double *z, const double *x, double a, const double *y)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N)
        z[i] = x[i] + a * y[i];
}

__global__ void dot_product(const double *x, const double *y, double *result)
{
    extern __shared__ double partial[];
    double sum = 0;
    for (int i = threadIdx.x; i < N; i += blockDim.x)
        sum += x[i] * y[i];
    partial[threadIdx.x] = sum;
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        *result = partial[0];
}

double dot(const double *x, const double *y)
{
    static double *result = upload(std::vector<double>(1));
    dot_product<<<1, 64, 64 * sizeof(double)>>>(x, y, result);
    return download(result, 1)[0];
}

int main()
{
    std::vector<double> b = noise<double>(N, 2), zeros(N);
    double *x = upload(zeros), *r = upload(b), *p = upload(b), *q = upload(zeros), residual = dot(r, r);
    int rounds = 0;
    for (; residual > 1e-24; rounds++) {
        laplacian<<<3, 128>>>(p, q);
        double alpha = residual / dot(p, q), before = residual;
        combine<<<3, 128>>>(x, x, alpha, p);
        combine<<<3, 128>>>(r, r, -alpha, q);
        residual = dot(r, r);
        combine<<<3, 128>>>(p, r, residual / before, p);
    }
    printf("%d rounds, residual %a\n", rounds, residual);
    show_device("x", x, N);
    return 0;
}
