// The first argument chooses a part, and the second is 1 for its mistake or 0 for the mended form.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

const int N = 256;

__global__ void fill(float *a, int first, int step, float value)
{
    a[first + step * threadIdx.x] = value;
}

__global__ void twice(float *b, const float *a)
{
    b[threadIdx.x] = 2 * a[threadIdx.x];
}

__global__ void count(float *total)
{
    atomicAdd(total, 1);
}

struct particle {
    double x;
    char kind;
};

__global__ void reverse(particle *to, const particle *from)
{
    to[threadIdx.x] = from[blockDim.x - 1 - threadIdx.x];
}

int main(int, char **argv)
{
    auto is = [&](const char *part) { return strcmp(argv[1], part) == 0; };
    bool bug = atoi(argv[2]);
    std::vector<float> host(N, 1);
    float *a, *b;
    cudaMalloc(&a, N * sizeof(float));
    cudaMalloc(&b, N * sizeof(float));
    cudaMemset(b, 0, N * sizeof(float));
    cudaDeviceSynchronize();
    cudaStream_t one, two;
    cudaStreamCreateWithFlags(&one, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&two, cudaStreamNonBlocking);

    if (is("event")) {
        cudaEvent_t filled;
        cudaEventCreate(&filled);
        fill<<<1, N, 0, one>>>(a, 0, 1, 3); // event
        cudaEventRecord(filled, one);
        if (!bug)
            cudaStreamWaitEvent(two, filled);
        twice<<<1, N, 0, two>>>(b, a); // event
    } else if (is("chunks")) {
        fill<<<1, N / 2 + bug, 0, one>>>(b, 0, 1, 3); // chunks
        fill<<<1, N / 2, 0, two>>>(b, N / 2, 1, 4);   // chunks
    } else if (is("interleaved")) {
        fill<<<1, N / 2, 0, one>>>(b, 0, 2, 3);    // interleaved
        fill<<<1, N / 2, 0, two>>>(b, !bug, 2, 4); // interleaved
    } else if (is("atomics")) {
        count<<<1, N, 0, one>>>(b); // atomics
        if (bug)
            cudaMemsetAsync(b, 0, sizeof(float), two); // atomics
        else
            count<<<1, N, 0, two>>>(b);
    } else if (is("download")) {
        fill<<<1, N, 0, one>>>(b, 0, 1, 3); // download
        if (!bug)
            cudaStreamSynchronize(one);
        cudaMemcpy(host.data(), b, N * sizeof(float), cudaMemcpyDeviceToHost); // download
    } else if (is("upload")) {
        cudaMemcpy(a, host.data(), bug ? N : N * sizeof(float), cudaMemcpyHostToDevice);
        twice<<<1, N>>>(b, a); // upload
    } else if (is("freed")) {
        cudaMemset(a, 0, N * sizeof(float));
        if (bug)
            cudaFree(a);
        twice<<<1, N>>>(b, a); // freed
    } else if (is("refused")) {
        fill<<<1, N>>>(a, 0, 1, 3);
        twice<<<1, bug ? 2048 : N>>>(b, a); // refused
    } else if (is("harmless")) {
        particle *from, *to, particles[4];
        for (int i = 0; i < 4; i++)
            particles[i].x = particles[i].kind = i;
        cudaMalloc(&from, sizeof particles);
        cudaMalloc(&to, 2 * sizeof particles);
        cudaMemcpy(from, particles, sizeof particles, cudaMemcpyHostToDevice);
        reverse<<<1, 4>>>(to, from);
        cudaMemcpy(particles, to + 2, sizeof particles, cudaMemcpyDeviceToHost);
        fill<<<1, N / 2>>>(a, 0, 1, 3);
        cudaMemcpy(host.data(), a, N * sizeof(float), cudaMemcpyDeviceToHost);
    }
    cudaDeviceSynchronize();
    cudaMemcpy(host.data(), b, N * sizeof(float), cudaMemcpyDeviceToHost);
    printf("%g\n", host[0]);
}
