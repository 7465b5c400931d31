// Kernels write an array through a surface, and read it through a texture.
#include "common.h"

__global__ void paint(cudaSurfaceObject_t surface)
{
    int x = threadIdx.x - 1, y = threadIdx.y;
    surf2Dwrite(make_float2(x / 3.0f, y * 0.7f), surface, x * 8, y, cudaBoundaryModeZero);
}

__global__ void look(cudaSurfaceObject_t surface, cudaTextureObject_t texture, float *out)
{
    int x = threadIdx.x - 1, y = threadIdx.y;
    float2 clamped = surf2Dread<float2>(surface, x * 8, y, cudaBoundaryModeClamp);
    float2 zeroed = surf2Dread<float2>(surface, x * 8, y, cudaBoundaryModeZero);
    out[y * blockDim.x + threadIdx.x] = clamped.x - clamped.y + 3 * zeroed.y + tex2D<float2>(texture, x, y).y;
}

__global__ void overstep(cudaSurfaceObject_t surface)
{
    surf2Dwrite(make_float2(0, 0), surface, 0, 100, cudaBoundaryModeTrap);
}

int main()
{
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float2>();
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaTextureDesc how = {};
    cudaSurfaceObject_t surface;
    cudaTextureObject_t texture;
    CHECK(cudaMallocArray(&resource.res.array.array, &format, 10, 6, cudaArraySurfaceLoadStore));
    CHECK(cudaCreateSurfaceObject(&surface, &resource));
    CHECK(cudaCreateTextureObject(&texture, &resource, &how, nullptr));
    float *out = upload(std::vector<float>(96)), host[120];
    paint<<<1, dim3(12, 8)>>>(surface);
    look<<<1, dim3(12, 8)>>>(surface, texture, out);
    show_device("seen", out, 96);
    CHECK(cudaMemcpy2DFromArray(host, 80, resource.res.array.array, 0, 0, 80, 6, cudaMemcpyDeviceToHost));
    show("array", host, 120);
    overstep<<<1, 1>>>(surface);
    SHOW(cudaDeviceSynchronize());
    return 0;
}
