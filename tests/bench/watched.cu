// A wide smoothing filter, whose launches take about a millisecond on an H100. Usage: watched STEPS
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int N = 1 << 22, BLOCK = 256, TAPS = 1024;

__global__ void smooth(double *next, const double *u)
{
    __shared__ double tile[BLOCK + TAPS];
    for (int i = threadIdx.x; i < BLOCK + TAPS; i += BLOCK)
        tile[i] = u[(blockIdx.x * BLOCK + i) % N];
    __syncthreads();
    double sum = 0;
    for (int tap = 0; tap < TAPS; tap++)
        sum += tile[threadIdx.x + tap];
    next[blockIdx.x * BLOCK + threadIdx.x] = 0.999 * tile[threadIdx.x] + 0.001 / TAPS * sum;
}

int main(int, char **argv)
{
    std::vector<double> host(N);
    for (int i = 0; i < N; i++)
        host[i] = 1.0 / (1 + i % 1001);
    double *u, *next;
    cudaMalloc(&u, N * sizeof *u);
    cudaMalloc(&next, N * sizeof *next);
    cudaMemcpy(u, host.data(), N * sizeof *u, cudaMemcpyHostToDevice);
    for (int step = 0; step < atoi(argv[1]); step++, std::swap(u, next))
        smooth<<<N / BLOCK, BLOCK>>>(next, u);
    cudaMemcpy(host.data(), u, N * sizeof *u, cudaMemcpyDeviceToHost);
    printf("%.17g\n", host[1]);
}
