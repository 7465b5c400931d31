// A pipeline over three streams, with events and host functions.
#include "common.h"

__global__ void polish(float *x, float target)
{
    float &value = x[blockIdx.x * blockDim.x + threadIdx.x];
    value = 0.5f * (value + target / value);
}

void add_one(void *data)
{
    *(float *)data += 1;
}

void announce(cudaStream_t, cudaError_t error, void *data)
{
    printf("callback: %d %a\n", error, *(float *)data);
}

int main()
{
    const int part = 256, bytes = part * sizeof(float);
    float *host, *device;
    cudaStream_t streams[3];
    cudaEvent_t start, done[3];
    CHECK(cudaMallocHost(&host, 3 * bytes));
    CHECK(cudaMalloc(&device, 3 * bytes));
    memcpy(host, noise<float>(3 * part, 6).data(), 3 * bytes);
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventRecord(start));
    for (int i = 0; i < 3; i++) {
        CHECK(cudaStreamCreateWithFlags(&streams[i], i ? cudaStreamNonBlocking : cudaStreamDefault));
        CHECK(cudaEventCreate(&done[i]));
        CHECK(cudaLaunchHostFunc(streams[i], add_one, host + i * part));
        CHECK(cudaMemcpyAsync(device + i * part, host + i * part, bytes, cudaMemcpyHostToDevice, streams[i]));
        polish<<<2, 128, 0, streams[i]>>>(device + i * part, 2 + i);
        CHECK(cudaEventRecord(done[i], streams[i]));
    }
    CHECK(cudaStreamWaitEvent(streams[0], done[1]));
    CHECK(cudaStreamWaitEvent(streams[0], done[2]));
    polish<<<6, 128, 0, streams[0]>>>(device, 3);
    CHECK(cudaMemcpyAsync(host, device, 3 * bytes, cudaMemcpyDeviceToHost, streams[0]));
    CHECK(cudaStreamAddCallback(streams[0], announce, host + part, 0));
    while (cudaStreamQuery(streams[0]) == cudaErrorNotReady)
        continue;
    float milliseconds;
    CHECK(cudaEventElapsedTime(&milliseconds, start, done[0]));
    printf("time passed: %d\n", milliseconds > 0);
    show("host", host, 3 * part);
    for (cudaStream_t stream : streams)
        CHECK(cudaStreamDestroy(stream));
    return 0;
}
