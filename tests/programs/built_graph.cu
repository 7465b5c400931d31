// A graph that is built node by node, in an order that its edges overrule.
#include "common.h"

__global__ void affine(unsigned *x, unsigned factor)
{
    x[threadIdx.x] = x[threadIdx.x] * factor + threadIdx.x;
}

void report(void *data)
{
    show("from the host node", (unsigned *)data, 32);
}

int main()
{
    unsigned *x, *host, factor = 3;
    CHECK(cudaMalloc(&x, 128));
    CHECK(cudaMallocHost(&host, 128));
    cudaGraph_t graph, child;
    cudaGraphNode_t fill, kernel, inner, nested, copy, print;
    void *arguments[] = {&x, &factor};
    cudaKernelNodeParams launch = {(void *)affine, dim3(1), dim3(32), 0, arguments, nullptr};
    cudaMemsetParams pattern = {x, 0, 0x0102, 2, 64, 1};
    cudaHostNodeParams function = {report, host};
    CHECK(cudaGraphCreate(&child, 0));
    CHECK(cudaGraphAddKernelNode(&inner, child, nullptr, 0, &launch));
    CHECK(cudaGraphCreate(&graph, 0));
    factor = 5;
    CHECK(cudaGraphAddKernelNode(&kernel, graph, nullptr, 0, &launch));
    CHECK(cudaGraphAddChildGraphNode(&nested, graph, &kernel, 1, child));
    CHECK(cudaGraphAddMemcpyNode1D(&copy, graph, &nested, 1, host, x, 128, cudaMemcpyDeviceToHost));
    CHECK(cudaGraphAddHostNode(&print, graph, &copy, 1, &function));
    CHECK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &pattern));
#if CUDART_VERSION >= 13000
    CHECK(cudaGraphAddDependencies(graph, &fill, &kernel, nullptr, 1));
#else
    CHECK(cudaGraphAddDependencies(graph, &fill, &kernel, 1));
#endif

    cudaGraphExec_t instance;
    CHECK(cudaGraphInstantiate(&instance, graph, 0));
    CHECK(cudaGraphLaunch(instance, 0));
    factor = 11;
    CHECK(cudaGraphExecKernelNodeSetParams(instance, kernel, &launch));
    CHECK(cudaGraphLaunch(instance, 0));
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaGraphNodeSetEnabled(instance, fill, 0));
    CHECK(cudaGraphLaunch(instance, 0));
    CHECK(cudaDeviceSynchronize());
    return 0;
}
