// Heat in a rod. Its argument plants a fault: race, cancel, overrun or atomic. With graph or threads it is sound.
#include <cstdio>
#include <cstring>
#include <thread>
#include <vector>

__constant__ double rate;

__global__ void diffuse(double *next, const double *u, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        next[i] = i > 0 && i < n - 1 ? u[i] + rate * (u[i - 1] - 2 * u[i] + u[i + 1]) : u[i]; // RACE
}

__global__ void spread(double *out, const double *u, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double big = u[i] + 1e7;
    out[i] = big * big - (big - 1) * (big + 1); // CANCEL
}

__global__ void shift(double *out, const double *u)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = u[i + 1]; // OVERRUN
}

__global__ void total(double *sums, const double *u)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&sums[i % 4], u[i] / (i + 1));
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    const int n = 2048, blocks = n / 128;
    std::vector<double> host(n);
    for (int i = 0; i < n; i++)
        host[i] = 1.0 / (1 + i % 37);
    double *u, *next, chosen_rate = 0.23;
    cudaMalloc(&u, n * sizeof *u);
    cudaMalloc(&next, n * sizeof *next);
    cudaMemcpyToSymbol(rate, &chosen_rate, sizeof chosen_rate);
    cudaMemcpy(u, host.data(), n * sizeof *u, cudaMemcpyHostToDevice);
    cudaMemset(next, 0, n * sizeof *next);
    auto two_steps = [&](cudaStream_t stream) {
        diffuse<<<blocks, 128, 0, stream>>>(strcmp(mode, "race") ? next : u, u, n);
        diffuse<<<blocks, 128, 0, stream>>>(u, strcmp(mode, "race") ? next : u, n);
    };
    two_steps(0);
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    if (!strcmp(mode, "graph")) {
        cudaGraph_t graph;
        cudaGraphExec_t steps;
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        two_steps(stream);
        cudaStreamEndCapture(stream, &graph);
        cudaGraphInstantiate(&steps, graph, 0);
        cudaGraphLaunch(steps, stream);
    }
    if (!strcmp(mode, "threads"))
        std::thread(two_steps, stream).join();
    two_steps(0);
    if (!strcmp(mode, "cancel"))
        spread<<<blocks, 128>>>(next, u, n);
    if (!strcmp(mode, "overrun"))
        shift<<<blocks, 128>>>(next, u);
    if (!strcmp(mode, "atomic"))
        total<<<blocks, 128>>>(next, u); // ATOMIC
    cudaMemcpy(host.data(), strcmp(mode, "race") ? next : u, n * sizeof *u, cudaMemcpyDeviceToHost);
    printf("%.17g\n", host[1]);
    return cudaDeviceSynchronize() != cudaSuccess;
}
