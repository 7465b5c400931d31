// Conversions of 8-bit floats, at every pattern and around each of them.
#include <cuda_fp8.h>

#include "common.h"

__global__ void convert(unsigned *out, __nv_fp8_interpretation_t format)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    __half2_raw wide = __nv_cvt_fp8x2_to_halfraw2(i * 257 + i / 256, format), any;
    any.x = i * 17;
    any.y = ~i * 128;
    float2 floats = {__uint_as_float(i << 20), -__uint_as_float((i << 19) + 0x38000000 + i % 3 - 1)};
    out[2 * i] = wide.x | wide.y << 16;
    out[2 * i + 1] =
        __nv_cvt_halfraw2_to_fp8x2(any, __NV_SATFINITE, format) << 16 | __nv_cvt_float2_to_fp8x2(floats, __NV_SATFINITE, format);
}

int main()
{
    unsigned *out = upload(std::vector<unsigned>(8192));
    for (__nv_fp8_interpretation_t format : {__NV_E4M3, __NV_E5M2}) {
        convert<<<16, 256>>>(out, format);
        show_device("converted", out, 8192);
    }
    return 0;
}
