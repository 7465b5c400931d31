// Calls that CUDA refuses, after which the device still works.
#include "common.h"

__global__ void __launch_bounds__(128) bounded(int *x)
{
    extern __shared__ int spare_room[];
    spare_room[threadIdx.x] = 3;
    x[threadIdx.x] = spare_room[threadIdx.x];
}

#define LAUNCH(...) bounded<<<__VA_ARGS__>>>(x), printf("<<<%s>>>: %s\n", #__VA_ARGS__, cudaGetErrorName(cudaGetLastError()))

int main()
{
    int *x, *freed, host[200];
    void *none;
    cudaEvent_t unrecorded;
    float milliseconds;
    CHECK(cudaMalloc(&x, 400));
    CHECK(cudaMalloc(&freed, 64 << 20));
    CHECK(cudaFree(freed));
    CHECK(cudaEventCreate(&unrecorded));
    LAUNCH(0, 32, 128);
    LAUNCH(1, 2048, 128);
    LAUNCH(dim3(1, 70000), 32, 128);
    LAUNCH(1, dim3(1, 1, 65), 128);
    LAUNCH(1, 256, 1024);
    LAUNCH(1, 32, 50000);
    CHECK(cudaFuncSetAttribute(bounded, cudaFuncAttributeMaxDynamicSharedMemorySize, 50000));
    LAUNCH(1, 32, 50000);
    SHOW(cudaMalloc(&none, size_t(1) << 50));
    SHOW(cudaPeekAtLastError());
    SHOW(cudaMalloc(&none, 0));
    SHOW(cudaGetLastError());
    SHOW(cudaGetLastError());
    SHOW(cudaFree(freed));
    SHOW(cudaFree(x + 1));
    SHOW(cudaFree(host));
    SHOW(cudaFree(nullptr));
    SHOW(cudaFreeHost(x));
    SHOW(cudaMemcpy(x, host, 800, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(host, x + 99, 8, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(freed, host, 8, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(x, nullptr, 8, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(x, host, 8, cudaMemcpyKind(9)));
    SHOW(cudaMemcpy(host, x, 8, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(x, host, 8, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(x, host, 8, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(x, x + 50, 8, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(host, host + 50, 8, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy2D(x, 8, host, 16, 16, 2, cudaMemcpyHostToDevice));
    SHOW(cudaMemset(x, 0, 800));
    SHOW(cudaMemset(host, 0, 8));
    SHOW(cudaSetDevice(99));
    SHOW(cudaHostUnregister(host));
    SHOW(cudaEventQuery(unrecorded));
    SHOW(cudaEventElapsedTime(&milliseconds, unrecorded, unrecorded));
    SHOW(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
    SHOW(cudaDeviceSynchronize());
    for (int error : {0, 1, 2, 3, 9, 12, 13, 20, 21, 26, 27, 52, 98, 100, 101, 215, 400, 401, 600, 700, 701, 710, 712, 713, 716,
                      719, 720, 801, 900, 901, 902, 903, 904, 905, 906, 907, 910, 999, 12345})
        printf("%s: %s\n", cudaGetErrorName(cudaError_t(error)), cudaGetErrorString(cudaError_t(error)));
    return 0;
}
