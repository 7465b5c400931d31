// The heat equation on pitched memory, with a tile in shared memory.
#include "common.h"

__global__ void diffuse(const float *u, float *next, size_t pitch, int nx, int ny)
{
    __shared__ float tile[10][18];
    int x = blockIdx.x * 16 + threadIdx.x - 1, y = blockIdx.y * 8 + threadIdx.y - 1;
    bool inside = x >= 0 && x < nx && y >= 0 && y < ny;
    int i = threadIdx.y, j = threadIdx.x;
    tile[i][j] = inside ? u[y * pitch + x] : 0;
    __syncthreads();
    if (inside && i > 0 && i < 9 && j > 0 && j < 17)
        next[y * pitch + x] =
            tile[i][j] + 0.21f * (tile[i - 1][j] + tile[i + 1][j] + tile[i][j - 1] + tile[i][j + 1] - 4 * tile[i][j]);
}

int main()
{
    const int nx = 50, ny = 37;
    std::vector<float> field = noise<float>(nx * ny, 1);
    float *u, *next;
    size_t pitch, row = nx * sizeof(float);
    CHECK(cudaMallocPitch(&u, &pitch, row, ny));
    CHECK(cudaMallocPitch(&next, &pitch, row, ny));
    CHECK(cudaMemcpy2D(u, pitch, field.data(), row, row, ny, cudaMemcpyHostToDevice));
    CHECK(cudaMemset2D(u + 5, pitch, 0, 40, 3));
    for (int step = 0; step < 30; step++) {
        diffuse<<<dim3(4, 5), dim3(18, 10)>>>(u, next, pitch / sizeof(float), nx, ny);
        std::swap(u, next);
    }
    CHECK(cudaMemcpy2D(field.data(), row, u, pitch, row, ny, cudaMemcpyDeviceToHost));
    printf("pitch %zu\n", pitch);
    show("u", field.data(), field.size());
    return 0;
}
