// A stencil whose launches take about a millisecond on an H100. Usage: watched STEPS
#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void relax(double *next, const double *u, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double sides = u[(i + n - 1) % n] + u[(i + 1) % n], value = u[i];
    for (int sweep = 0; sweep < 3500; sweep++)
        value = 0.999 * value + 0.0005 * sides;
    next[i] = value;
}

int main(int, char **argv)
{
    const int n = 1 << 22;
    std::vector<double> host(n);
    for (int i = 0; i < n; i++)
        host[i] = 1.0 / (1 + i % 1001);
    double *u, *next;
    cudaMalloc(&u, n * sizeof *u);
    cudaMalloc(&next, n * sizeof *next);
    cudaMemcpy(u, host.data(), n * sizeof *u, cudaMemcpyHostToDevice);
    for (int step = 0; step < atoi(argv[1]); step++, std::swap(u, next))
        relax<<<n / 256, 256>>>(next, u, n);
    cudaMemcpy(host.data(), u, n * sizeof *u, cudaMemcpyDeviceToHost);
    printf("%.17g\n", host[1]);
}
