// Kernels on the host's own memory: mapped, merely pinned, and registered.
#include "common.h"

__global__ void square(float *to, const float *from)
{
    to[threadIdx.x] = from[threadIdx.x] * from[threadIdx.x];
}

__global__ void square_through(float **pointers)
{
    pointers[0][threadIdx.x] *= pointers[0][threadIdx.x];
}

__global__ void raise_flag(volatile int *flag)
{
    *flag = 42;
    __threadfence_system();
}

int main()
{
    std::vector<float> own = noise<float>(100, 5);
    float *mapped, *pinned, *hidden, *mapped_there, *own_there;
    CHECK(cudaHostAlloc(&mapped, 400, cudaHostAllocMapped));
    CHECK(cudaMallocHost(&pinned, 400));
    CHECK(cudaMallocHost(&hidden, 400));
    CHECK(cudaHostRegister(own.data(), 400, cudaHostRegisterMapped));
    CHECK(cudaHostGetDevicePointer(&mapped_there, mapped, 0));
    CHECK(cudaHostGetDevicePointer(&own_there, own.data(), 0));
    memcpy(hidden, own.data(), 400);
    square<<<1, 100>>>(mapped_there, own_there);
    square<<<1, 100>>>(pinned, mapped_there);
    square<<<1, 50>>>(own_there + 50, pinned);
    square_through<<<1, 100>>>(upload(std::vector<float *>{hidden}));
    CHECK(cudaDeviceSynchronize());
    show("mapped", mapped, 100);
    show("pinned", pinned, 100);
    show("hidden", hidden, 100);
    show("registered", own.data(), 100);

    volatile int *flag;
    CHECK(cudaHostAlloc((void **)&flag, sizeof(int), cudaHostAllocMapped));
    *flag = 0;
    raise_flag<<<1, 1>>>(flag);
    while (*flag == 0)
        continue;
    printf("flag %d\n", *flag);

    for (const void *pointer : {(void *)(pinned + 1), (void *)own.data(), (void *)upload(own), (void *)&own}) {
        cudaPointerAttributes attributes;
        CHECK(cudaPointerGetAttributes(&attributes, pointer));
        printf("type %d\n", attributes.type);
    }
    CHECK(cudaHostUnregister(own.data()));
    CHECK(cudaFreeHost(pinned));
    return 0;
}
