// Stream-ordered allocation, outside a graph and in one.
#include "common.h"

__global__ void differences(const double *x, double *d, int n)
{
    d[threadIdx.x] = x[(threadIdx.x + 1) % n] - x[threadIdx.x] / 3;
}

void step(double *x, cudaStream_t stream)
{
    double *scratch;
    CHECK(cudaMallocAsync(&scratch, 77 * sizeof(double), stream));
    differences<<<1, 77, 0, stream>>>(x, scratch, 77);
    CHECK(cudaMemcpyAsync(x, scratch, 77 * sizeof(double), cudaMemcpyDefault, stream));
    CHECK(cudaFreeAsync(scratch, stream));
}

int main()
{
    cudaStream_t stream;
    cudaMemPool_t pool;
    uint64_t threshold = 1 << 20, kept = 0;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
    CHECK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
    printf("threshold %llu\n", (unsigned long long)kept);
    double *x = upload(noise<double>(77, 9));
    for (int i = 0; i < 5; i++)
        step(x, stream);

    cudaGraph_t graph;
    cudaGraphExec_t instance;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    step(x, stream);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&instance, graph, 0));
    for (int i = 0; i < 5; i++)
        CHECK(cudaGraphLaunch(instance, stream));
    show_device("x", x, 77);
    return 0;
}
