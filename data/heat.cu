#include <cmath>
#include <cstdio>
#include <cstdlib>

__global__ void diffuse(float *next, const float *T, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) next[i] = T[i] + 0.2f * (T[(i + 1) % n] - 2 * T[i] + T[(i + n - 1) % n]);
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 256;
    float *T, *spare;
    cudaMallocManaged(&T, n * sizeof *T);
    cudaMalloc(&spare, n * sizeof *T);
    for (int i = 0; i < n; i++) T[i] = sinf(6.2831853f * i / n);
    for (int step = 0; step < 50; step++) {
        diffuse<<<(n + 63) / 64, 64>>>(spare, T, n);
        diffuse<<<(n + 63) / 64, 64>>>(T, spare, n);
    }
    cudaDeviceSynchronize();
    printf("T[0] = %.7f\n", T[0]);
}
