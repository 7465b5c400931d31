// What the test programs share. Each prints only what any GPU must print under -fmad=false.
#pragma once

#include <atomic>
#include <cassert>
#include <cooperative_groups.h>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#define CHECK(call) check(call, __LINE__)
#define SHOW(call) printf("%s: %s\n", #call, cudaGetErrorName(call))

inline void check(cudaError_t error, int line)
{
    if (error != cudaSuccess) {
        printf("line %d: %s\n", line, cudaGetErrorString(error));
        exit(1);
    }
}

// The same numbers in [0, 1) everywhere.
template <class T> std::vector<T> noise(size_t count, uint32_t seed)
{
    std::vector<T> values(count);
    for (T &value : values)
        value = T((seed = seed * 1664525 + 1013904223) >> 8) / T(16777259);
    return values;
}

template <class T> T *upload(const std::vector<T> &values)
{
    T *pointer;
    CHECK(cudaMalloc(&pointer, values.size() * sizeof(T)));
    CHECK(cudaMemcpy(pointer, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    return pointer;
}

template <class T> std::vector<T> download(const T *pointer, size_t count)
{
    std::vector<T> values(count);
    CHECK(cudaMemcpy(values.data(), pointer, count * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
}

// Prints the middle value, and a hash of every bit.
template <class T> void show(const char *name, const T *values, size_t count)
{
    uint64_t hash = 14695981039346656037u;
    for (size_t i = 0; i < count * sizeof(T); i++)
        hash = (hash ^ ((const unsigned char *)values)[i]) * 1099511628211u;
    printf("%s: %.17g %016llx\n", name, double(values[count / 2]), (unsigned long long)hash);
}

template <class T> void show_device(const char *name, const T *pointer, size_t count)
{
    show(name, download(pointer, count).data(), count);
}
