// A GPU's texture unit as ordinary device code. lower_textures.c turns each texture or surface instruction into a call of
// one of the functions at the end. They have the same parameters: the object, up to three coordinates and a
// layer as bits, and two constants from the instruction.
//
// The build puts runtime/texture.h before this text.

#define ENTRY extern "C" __device__ __noinline__
#define INLINE static __device__ __forceinline__

struct texel {
    unsigned channel[4];
};

// The texel that an index stands for, or -1 for the border.
INLINE int within(const texture *t, int axis, int index)
{
    int size = t->size[axis], edge = t->edge[axis];
    if (index >= 0 && index < size)
        return index;
    if (edge == EDGE_BORDER)
        return -1;
    if (edge == EDGE_CLAMP)
        return index < 0 ? 0 : size - 1;
    int period = edge == EDGE_WRAP ? size : 2 * size, phase = (index % period + period) % period;
    return phase < size ? phase : period - 1 - phase;
}

// A channel as a 32-bit integer or float.
INLINE unsigned widened(const texture *t, const char *at)
{
    if (t->channel_bytes == 4)
        return *(const unsigned *)at;
    bool is_byte = t->channel_bytes == 1;
    unsigned bits = is_byte ? *(const unsigned char *)at : *(const unsigned short *)at;
    if (t->kind == TEXEL_FLOAT) {
        float value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((unsigned short)bits));
        return __float_as_uint(value);
    }
    if (t->kind == TEXEL_UNSIGNED)
        return bits;
    return is_byte ? int((signed char)bits) : int(short(bits));
}

// The integer of so many bytes that stands for 1.
INLINE int unit_of(const texture *t, int bytes)
{
    return (bytes == 1 ? 0xff : 0xffff) >> (t->kind == TEXEL_SIGNED);
}

// With `is_scaled`, integers that stand for values up to 1 become those values.
INLINE texel read(const texture *t, int x, int y, int z, bool is_scaled = true)
{
    const char *at = (const char *)(t->memory + z * t->slice + y * t->pitch) + (long long)x * t->channels * t->channel_bytes;
    bool is_border = (x | y | z) < 0;
    texel result = {};
#pragma unroll
    for (int i = 0; i < 4; i++) {
        if (i >= t->channels)
            continue;
        unsigned bits = is_border ? __float_as_uint(t->border[i]) : widened(t, at + i * t->channel_bytes);
        if (t->has_unit_values) {
            float unit = unit_of(t, t->channel_bytes), whole = is_border ? t->border[i] * unit : fmaxf(int(bits), -unit);
            bits = __float_as_uint(is_scaled ? whole / unit : whole);
        }
        result.channel[i] = bits;
    }
    return result;
}

INLINE int layer_within(const texture *t, unsigned layer)
{
    return min(layer, t->size[2] - 1u);
}

// The two texels between which a coordinate lies, and the share of the second in 256ths: the hardware keeps eight
// bits of the fraction. Of a coordinate from 0 to 1 it keeps 21 bits.
struct neighbours {
    int first, second, share;
};

INLINE neighbours locate(const texture *t, int axis, float coordinate, bool is_filtered)
{
    double position = coordinate;
    if (t->has_unit_coordinates)
        position = floor(position * 0x1p21) * 0x1p-21 * t->size[axis];
    if (!is_filtered) {
        int index = within(t, axis, __double2int_rd(position));
        return {index, index, 0};
    }
    long long fixed = __double2ll_rd(fmin(fmax(position, -1e9), 1e9) * 256 + 0.5) - 128;
    int index = fixed >> 8;
    return {within(t, axis, index), within(t, axis, index + 1), int(fixed & 255)};
}

INLINE int share_of(int weight, int share)
{
    return (weight * share + 128) >> 8;
}

// The greatest power of two that is not above x, by Rump's method, which needs no look at the bits.
INLINE double leading_power(double x)
{
    double large = x * (0x1p52 + 1);
    return large - large * (1 - 0x1p-53);
}

// Adds four texels of one slice, which together have `weight` in 256ths. Each one's weight is rounded to 256ths too,
// and its value is cut to 27 bits below the first bit of the largest. These rules are fitted to an H100.
INLINE void add_square(double (&sum)[4], const texture *t, neighbours x, neighbours y, int z, int weight)
{
    int right = share_of(weight, x.share), left = weight - right;
    int first = share_of(left, 256 - y.share), last = share_of(right, y.share);
    int weights[4] = {first, right - last, left - first, last};
    texel corners[4] = {};
#pragma unroll
    for (int k = 0; k < 4; k++)
        if (weights[k] > 0)
            corners[k] = read(t, k % 2 ? x.second : x.first, k / 2 ? y.second : y.first, z, false);
#pragma unroll
    for (int i = 0; i < 4; i++) {
        if (i >= t->channels)
            continue;
        float largest = 0;
#pragma unroll
        for (int k = 0; k < 4; k++)
            largest = fmaxf(largest, fabsf(__uint_as_float(corners[k].channel[i])));
        double step = leading_power(largest) * 0x1p-27;
#pragma unroll
        for (int k = 0; k < 4; k++) {
            double value = __uint_as_float(corners[k].channel[i]);
            sum[i] += weights[k] * (step > 0 ? trunc(value / step) * step : value);
        }
    }
}

// Floats are rounded with ties away from zero, and integers to 16 bits.
INLINE texel blend(const texture *t, const neighbours (&at)[3])
{
    double sum[4] = {};
#pragma unroll 1
    for (int side = 0; side < 1 + (at[2].share > 0); side++)
        add_square(sum, t, at[0], at[1], side ? at[2].second : at[2].first, side ? at[2].share : 256 - at[2].share);
    texel result = {};
#pragma unroll
    for (int i = 0; i < 4; i++) {
        if (i >= t->channels)
            continue;
        float value = sum[i] / 256 * (1 + 0x1p-48);
        if (t->has_unit_values)
            value = float(floor(sum[i] * unit_of(t, 2) / unit_of(t, t->channel_bytes) / 256 + 0.5)) / unit_of(t, 2);
        result.channel[i] = __float_as_uint(value);
    }
    return result;
}

// A direction points at one of a cube's six faces, which are layers, and at a place on it.
INLINE void project(float &x, float &y, float z, unsigned &layer)
{
    float major, s, t;
    int face;
    if (fabsf(z) >= fabsf(x) && fabsf(z) >= fabsf(y))
        face = 4 + (z < 0), major = fabsf(z), s = z < 0 ? -x : x, t = -y;
    else if (fabsf(y) >= fabsf(x))
        face = 2 + (y < 0), major = fabsf(y), s = x, t = y < 0 ? -z : z;
    else
        face = x < 0, major = fabsf(x), s = x < 0 ? z : -z, t = -y;
    x = (s / major + 1) / 2;
    y = (t / major + 1) / 2;
    layer = 6 * layer + face;
}

ENTRY texel fpcompare_texture_sample(const texture *t, float x, float y, float z, unsigned layer, int shape, int)
{
    if (shape == SHAPE_CUBE) {
        project(x, y, z, layer);
        x *= t->has_unit_coordinates ? 1 : t->size[0];
        y *= t->has_unit_coordinates ? 1 : t->size[1];
        shape = 2;
    }
    int slice = layer_within(t, layer);
    // One dimension is the lower edge of a single row, so a border shows in it.
    neighbours at[3] = {locate(t, 0, x, t->is_filtered), locate(t, 1, y, t->is_filtered), {slice, slice, 0}};
    if (shape > 2)
        at[2] = locate(t, 2, z, t->is_filtered);
    return t->is_filtered ? blend(t, at) : read(t, at[0].first, at[1].first, at[2].first);
}

ENTRY texel fpcompare_texture_fetch(const texture *t, int x, int y, int z, unsigned layer, int shape, int)
{
    return read(t, within(t, 0, x), shape > 1 ? within(t, 1, y) : 0, shape > 2 ? within(t, 2, z) : layer_within(t, layer));
}

// One channel of the four texels that filtering would blend, against the clock from the lower left.
ENTRY texel fpcompare_texture_gather(const texture *t, float x, float y, float, unsigned layer, int, int channel)
{
    neighbours across = locate(t, 0, x, true), down = locate(t, 1, y, true);
    texel result;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        texel one = read(t, i == 1 || i == 2 ? across.second : across.first, i < 2 ? down.second : down.first, layer_within(t, layer));
#pragma unroll
        for (int j = 0; j < 4; j++)
            if (j == channel)
                result.channel[i] = one.channel[j];
    }
    return result;
}

// The address of `bytes` bytes of a surface, where `x` counts bytes; or 0 for an access that is to have no effect.
ENTRY texel fpcompare_surface_address(const texture *t, int x, int y, int z, unsigned layer, int edge, int bytes)
{
    z += layer;
    int near_x = max(0, min(x, t->size[0] * t->channels * t->channel_bytes - bytes));
    int near_y = max(0, min(y, t->size[1] - 1)), near_z = max(0, min(z, t->size[2] - 1));
    unsigned long long address = t->memory + near_z * t->slice + near_y * t->pitch + near_x;
    // A null pointer would mean "no effect", so a trap is an access to the next best bad address.
    if ((near_x != x || near_y != y || near_z != z) && edge != SURFACE_CLAMP)
        address = edge == SURFACE_ZERO ? 0 : 16;
    return {unsigned(address), unsigned(address >> 32)};
}
