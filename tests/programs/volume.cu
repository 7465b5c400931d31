// Boxes that are copied into, within and out of a pitched volume.
#include "common.h"

__global__ void sweep(cudaPitchedPtr volume, int depth)
{
    auto at = [&](int z) { return (float *)((char *)volume.ptr + (z * volume.ysize + threadIdx.y) * volume.pitch) + threadIdx.x; };
    for (int z = 1; z < depth; z++)
        *at(z) += 0.3f * *at(z - 1);
}

void copy(cudaPitchedPtr to, cudaPos to_at, cudaPitchedPtr from, cudaPos from_at, cudaExtent extent)
{
    cudaMemcpy3DParms box = {nullptr, from_at, from, nullptr, to_at, to, extent, cudaMemcpyDefault};
    CHECK(cudaMemcpy3D(&box));
}

int main()
{
    std::vector<float> host = noise<float>(9 * 7 * 5, 10);
    cudaExtent whole = {9 * sizeof(float), 7, 5};
    cudaPitchedPtr packed = {host.data(), whole.width, whole.width, 7}, a, b;
    CHECK(cudaMalloc3D(&a, whole));
    CHECK(cudaMalloc3D(&b, whole));
    CHECK(cudaMemset3D(b, 0x3c, whole));
    copy(a, {}, packed, {}, whole);
    copy(b, {8, 1, 2}, a, {4, 3, 0}, {20, 4, 3});
    sweep<<<1, dim3(9, 7)>>>(b, 5);
    copy(packed, {0, 0, 1}, b, {0, 0, 1}, {whole.width, 7, 4});
    show("volume", host.data(), host.size());
    return 0;
}
