// A tiled product as a template, launched in each of the runtime's ways.
#include "common.h"

template <class T, int TILE> __global__ void multiply(const T *a, const T *b, T *c, int n)
{
    __shared__ T left[TILE][TILE], right[TILE][TILE];
    int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    T sum = 0;
    for (int start = 0; start < n; start += TILE) {
        left[threadIdx.y][threadIdx.x] = a[row * n + start + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * n + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += left[threadIdx.y][k] * right[k][threadIdx.x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

template <class T> void cube(const char *name)
{
    int n = 32;
    T *a = upload(noise<T>(n * n, 4)), *square = upload(std::vector<T>(n * n)), *c = upload(std::vector<T>(n * n));
    void *arguments[] = {&a, &a, &square, &n};
    CHECK(cudaLaunchKernel((void *)multiply<T, 8>, dim3(4, 4), dim3(8, 8), arguments));
    cudaLaunchConfig_t how = {dim3(4, 4), dim3(8, 8)};
    CHECK(cudaLaunchKernelEx(&how, multiply<T, 8>, square, a, c, n));
    show_device(name, c, n * n);
}

int main()
{
    cube<float>("float");
    cube<double>("double");
    return 0;
}
