// Four host threads, each with its own stream and its own last error.
#include "common.h"

__global__ void iterate(float *z, float c)
{
    z[threadIdx.x] = z[threadIdx.x] * z[threadIdx.x] - c;
}

int main()
{
    std::vector<float> results[4];
    cudaError_t errors[4];
    std::vector<std::thread> threads;
    for (int t = 0; t < 4; t++)
        threads.emplace_back([&, t] {
            float *z = upload(noise<float>(48, t));
            for (int step = 0; step < 50; step++)
                iterate<<<1, 48, 0, cudaStreamPerThread>>>(z, 1.1f + 0.1f * t);
            CHECK(cudaStreamSynchronize(cudaStreamPerThread));
            results[t] = download(z, 48);
            cudaFree(t == 2 ? z + 1 : z);
            errors[t] = cudaGetLastError();
        });
    for (int t = 0; t < 4; t++) {
        threads[t].join();
        show(cudaGetErrorName(errors[t]), results[t].data(), 48);
    }
    SHOW(cudaGetLastError());
    return 0;
}
