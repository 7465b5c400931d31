// Constant and device variables, a pointer kept in one, and a table of functions.
#include "common.h"

__constant__ double coefficients[4] = {1, 1, 0.5, 0.25};
__device__ double results[16];
static __device__ double *target;

__device__ double doubled(double x)
{
    return 2 * x;
}

__device__ double inverted(double x)
{
    return 1 / x;
}

__device__ double (*chosen)(double) = inverted;
__device__ double (*spare)(double) = doubled;

__global__ void evaluate(double (*given)(double))
{
    double x = 0.1 * threadIdx.x, sum = 0;
    for (int i = 3; i >= 0; i--)
        sum = sum * x + coefficients[i];
    target[threadIdx.x] = given(chosen(sum) + 1);
}

int main()
{
    double sixth = 1.0 / 6, *address, host[16], (*function)(double);
    size_t size;
    CHECK(cudaMemcpyToSymbol(coefficients, &sixth, sizeof sixth, 3 * sizeof sixth));
    CHECK(cudaGetSymbolAddress((void **)&address, results));
    CHECK(cudaGetSymbolSize(&size, results));
    CHECK(cudaMemcpyToSymbol(target, &address, sizeof address));
    CHECK(cudaMemcpyFromSymbol(&function, spare, sizeof function));
    evaluate<<<1, 16>>>(function);
    CHECK(cudaMemcpyFromSymbol(host, results, size));
    show("results", host, 16);
    show_device("by address", address, 16);
    SHOW(cudaMemcpyToSymbol(coefficients, host, 40));
    SHOW(cudaMemcpyToSymbol(sixth, host, 8));
    return 0;
}
