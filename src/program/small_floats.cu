// Conversions between pairs of 8-bit floats and wider types. For an architecture without these instructions, CUDA's
// header has them in ordinary code. lower.c calls that, with one function for each instruction.
#include <cuda_fp8.h>

#define ENTRY extern "C" __device__ __noinline__

#define CONVERSIONS(type, format) \
    ENTRY unsigned fpcompare_##type##_f32(float high, float low) \
    { \
        return __nv_cvt_float2_to_fp8x2({low, high}, __NV_SATFINITE, format); \
    } \
    ENTRY unsigned fpcompare_##type##_f16x2(unsigned pair, unsigned) \
    { \
        __half2_raw halves; \
        halves.x = pair; \
        halves.y = pair >> 16; \
        return __nv_cvt_halfraw2_to_fp8x2(halves, __NV_SATFINITE, format); \
    } \
    ENTRY unsigned fpcompare_f16x2_##type(unsigned pair, unsigned) \
    { \
        __half2_raw halves = __nv_cvt_fp8x2_to_halfraw2(pair, format); \
        return halves.x | halves.y << 16; \
    }
CONVERSIONS(e4m3x2, __NV_E4M3)
CONVERSIONS(e5m2x2, __NV_E5M2)
