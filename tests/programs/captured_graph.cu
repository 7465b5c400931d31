// A time step that is captured from two streams, replayed, and updated.
#include "common.h"

__global__ void logistic(double *x, double rate)
{
    x[threadIdx.x] = rate * x[threadIdx.x] * (1 - x[threadIdx.x]);
}

__global__ void blend(double *x, const double *y)
{
    x[threadIdx.x] = 0.9 * x[threadIdx.x] + 0.1 * y[threadIdx.x];
}

cudaGraph_t capture(cudaStream_t stream, double *x, double *y, double *host, double rate)
{
    cudaStream_t side;
    cudaEvent_t fork, join;
    cudaGraph_t graph;
    CHECK(cudaStreamCreate(&side));
    CHECK(cudaEventCreate(&fork));
    CHECK(cudaEventCreate(&join));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaEventRecord(fork, stream));
    CHECK(cudaStreamWaitEvent(side, fork));
    logistic<<<1, 64, 0, stream>>>(x, rate);
    logistic<<<1, 64, 0, side>>>(y, 3.7);
    CHECK(cudaEventRecord(join, side));
    CHECK(cudaStreamWaitEvent(stream, join));
    blend<<<1, 64, 0, stream>>>(x, y);
    CHECK(cudaMemcpyAsync(host, x, 64 * sizeof(double), cudaMemcpyDeviceToHost, stream));
    CHECK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

int main()
{
    double *x = upload(noise<double>(64, 7)), *y = upload(noise<double>(64, 8)), *host;
    cudaStream_t stream;
    cudaGraphExec_t instance;
    CHECK(cudaMallocHost(&host, 64 * sizeof(double)));
    CHECK(cudaStreamCreate(&stream));
    cudaGraph_t graph = capture(stream, x, y, host, 3.9);
    size_t nodes, roots;
    CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
    CHECK(cudaGraphGetRootNodes(graph, nullptr, &roots));
    printf("%zu nodes, %zu roots\n", nodes, roots);
    show_device("untouched by the capture", x, 64);
    CHECK(cudaGraphInstantiate(&instance, graph, 0));
    CHECK(cudaGraphDestroy(graph));
    for (int step = 0; step < 60; step++) {
        cudaGraphExecUpdateResultInfo info;
        if (step == 40)
            CHECK(cudaGraphExecUpdate(instance, capture(stream, x, y, host, 3.8), &info));
        CHECK(cudaGraphLaunch(instance, stream));
    }
    CHECK(cudaStreamSynchronize(stream));
    show("x", host, 64);

    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cudaStreamSynchronize(stream));
    SHOW(cudaStreamEndCapture(stream, &graph));
    return 0;
}
