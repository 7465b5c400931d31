// Thrust and CUB, which choose their kernels by what the runtime says of the device.
#include <cub/device/device_scan.cuh>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

#include "common.h"

int main()
{
    std::vector<float> values = noise<float>(20000, 15);
    thrust::device_vector<float> x(values.begin(), values.end());
    thrust::sort(x.begin(), x.end());
    show_device("sorted", x.data().get(), x.size());
    printf("sum %a\n", thrust::reduce(x.begin(), x.end()));

    unsigned *bits = (unsigned *)x.data().get();
    size_t bytes = 0;
    CHECK(cub::DeviceScan::InclusiveSum(nullptr, bytes, bits, bits, 20000));
    CHECK(cub::DeviceScan::InclusiveSum(upload(std::vector<char>(bytes)), bytes, bits, bits, 20000));
    show_device("running sum", bits, 20000);
    return 0;
}
