// Tensor cores in each type and shape, on mild numbers, on numbers of very different size, and on any bits at all.
#include <cuda_bf16.h>
#include <mma.h>

#include "common.h"

using namespace nvcuda::wmma;
namespace narrow = experimental::precision;

enum { WARPS = 32, WORDS = 1024 }; // each warp has so many words of A, of B, of C and of D

struct matrices {
    unsigned *a, *b, *c, *d;
    __device__ matrices own() const
    {
        unsigned start = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * WORDS;
        return {a + start, b + start, c + start, d + start};
    }
};

template <int M, int N, int K, class Factor, class Sum, class LayoutA, class LayoutB, layout_t LayoutC, class Stored = Factor>
__global__ void fragments(matrices all)
{
    matrices own = all.own();
    fragment<matrix_a, M, N, K, Factor, LayoutA> a;
    fragment<matrix_b, M, N, K, Factor, LayoutB> b;
    fragment<accumulator, M, N, K, Sum> c;
    load_matrix_sync(a, (const Stored *)own.a, K > 32 ? K : 32);
    load_matrix_sync(b, (const Stored *)own.b, K > 32 ? K : 64);
    load_matrix_sync(c, (const Sum *)own.c, 32, LayoutC);
    if constexpr (K == 128)
        bmma_sync(c, a, b, c);
    else if constexpr (std::is_same_v<Factor, signed char>)
        mma_sync(c, a, b, c, true);
    else
        mma_sync(c, a, b, c);
    store_matrix_sync((Sum *)own.d, c, 32, LayoutC);
}

#define REGISTERS(name, Word, letter, instruction) \
    __global__ void name(matrices all) \
    { \
        matrices own = all.own(); \
        unsigned lane = threadIdx.x % 32; \
        Word *a = (Word *)own.a + 8 * lane, *b = (Word *)own.b + 4 * lane, *c = (Word *)own.c + 4 * lane; \
        Word d[4] = {c[0], c[1], c[2], c[3]}; \
        asm volatile(instruction \
                     : "+" letter(d[0]), "+" letter(d[1]), "+" letter(d[2]), "+" letter(d[3]) \
                     : letter(a[0]), letter(a[1]), letter(a[2]), letter(a[3]), letter(b[0]), letter(b[1])); \
        memcpy((Word *)own.d + 4 * lane, d, sizeof d); \
    }
#define WHOLE(name, Word, letter, type) \
    REGISTERS(name, Word, letter, "mma.sync.aligned." type " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};")
#define SHORT(name, type) \
    REGISTERS(name, unsigned, "r", "mma.sync.aligned." type " {%0,%1,%2,%3}, {%4,%5}, {%8}, {%0,%1,%2,%3};")
WHOLE(mma_f16, unsigned, "r", "m16n8k16.row.col.f32.f16.f16.f32")
WHOLE(mma_bf16, unsigned, "r", "m16n8k16.row.col.f32.bf16.bf16.f32")
WHOLE(mma_tf32, unsigned, "r", "m16n8k8.row.col.f32.tf32.tf32.f32")
WHOLE(mma_f64, double, "d", "m16n8k8.row.col.f64.f64.f64.f64")
WHOLE(mma_8, unsigned, "r", "m16n8k32.row.col.s32.u8.s8.s32")
WHOLE(mma_4, unsigned, "r", "m16n8k64.row.col.s32.s4.u4.s32")
WHOLE(mma_1, unsigned, "r", "m16n8k256.row.col.s32.b1.b1.s32.and.popc")
SHORT(short_f16, "m16n8k8.row.col.f32.f16.f16.f32")
SHORT(short_tf32, "m16n8k4.row.col.f32.tf32.tf32.f32")
REGISTERS(mma_half_sum, unsigned, "r", "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0,%1}, {%4,%5,%6,%7}, {%8,%9}, {%2,%3};")
REGISTERS(ties_away, unsigned, "r", "cvt.rna.tf32.f32 %0, %4; cvt.rna.tf32.f32 %1, %5;")
// These two leave the lowest bits unspecified.
REGISTERS(ties_even, unsigned, "r", "cvt.rn.tf32.f32 %0, %4; cvt.rz.tf32.f32 %1, %5; shr.b32 %0, %0, 13; shr.b32 %1, %1, 13;")
REGISTERS(transposed, unsigned, "r", "movmatrix.sync.aligned.m8n8.trans.b16 %0, %4;")

__global__ void rows(matrices all)
{
    __shared__ uint4 tiles[4][32];
    matrices own = all.own();
    unsigned lane = threadIdx.x % 32;
    uint4 *tile = tiles[threadIdx.x / 32], *out = (uint4 *)own.d, r;
    tile[lane] = ((uint4 *)own.a)[lane];
    __syncwarp();
    unsigned row = __cvta_generic_to_shared(tile + (lane * 5 + 3) % 32);
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];" : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w) : "r"(row));
    out[lane] = r;
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];" : "=r"(r.x), "=r"(r.y) : "r"(row));
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.b16 {%0}, [%1];" : "=r"(r.z) : "l"(tile + lane));
    out[32 + lane] = r;
    __syncwarp();
    asm volatile("stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%0], {%1,%2};" ::"r"(row), "r"(r.w), "r"(r.x) : "memory");
    __syncwarp();
    out[64 + lane] = tile[lane];
}

// With `spread` 0 the bits are random. Otherwise the numbers have either sign, and sizes over so many powers of two.
template <class T> unsigned *numbers(uint32_t seed, int spread)
{
    std::vector<unsigned> words(WARPS * WORDS);
    auto next = [&] { return seed ^= seed << 13, seed ^= seed >> 17, seed ^= seed << 5; };
    for (unsigned &word : words)
        word = next();
    for (size_t i = 0; spread > 0 && i < words.size() * 4 / sizeof(T); i++) {
        double fraction = int(next()) / 2147483659.0;
        T value = T(next() % 16 ? ldexp(fraction, 2 - int(next() % spread)) : 0);
        memcpy((T *)words.data() + i, &value, sizeof value);
    }
    return upload(words);
}

template <class Factor, class Sum> void try_out(const char *name, void (*kernel)(matrices), std::vector<int> spreads = {1, 24, 150, 0})
{
    printf("%s:", name);
    for (int spread : spreads) {
        matrices all = {numbers<Factor>(11, spread), numbers<Factor>(12, spread), numbers<Sum>(13, spread), numbers<Sum>(14, 0)};
        kernel<<<WARPS / 4, 128>>>(all);
        CHECK(cudaGetLastError());
        uint64_t hash = 0;
        std::vector<unsigned> words = download(all.d, WARPS * WORDS);
        for (unsigned word : words)
            hash = (hash ^ hash >> 29 ^ word) * 1099511628211u;
        printf(" %016llx", (unsigned long long)hash);
    }
    printf("\n");
}

int main()
{
    typedef __nv_bfloat16 bf16;
    try_out<half, float>("wmma f16", fragments<16, 16, 16, half, float, row_major, col_major, mem_row_major>);
    try_out<half, half>("wmma f16 sums", fragments<32, 8, 16, half, half, col_major, row_major, mem_col_major>);
    try_out<bf16, float>("wmma bf16", fragments<8, 32, 16, bf16, float, row_major, row_major, mem_col_major>);
    try_out<float, float>("wmma tf32", fragments<16, 16, 8, precision::tf32, float, col_major, col_major, mem_row_major, float>);
    try_out<double, double>("wmma f64", fragments<8, 8, 4, double, double, row_major, col_major, mem_row_major>, {1, 24});
    try_out<int, int>("wmma s8", fragments<32, 8, 16, signed char, int, col_major, row_major, mem_row_major>, {0});
    try_out<int, int>("wmma u8", fragments<16, 16, 16, unsigned char, int, row_major, col_major, mem_col_major>, {0});
    try_out<int, int>("wmma s4", fragments<8, 8, 32, narrow::s4, int, row_major, col_major, mem_row_major, void>, {0});
    try_out<int, int>("wmma b1", fragments<8, 8, 128, narrow::b1, int, row_major, col_major, mem_row_major, void>, {0});
    try_out<half, float>("mma f16", mma_f16);
    try_out<half, float>("mma short f16", short_f16);
    try_out<half, half>("mma f16 sums", mma_half_sum);
    try_out<bf16, float>("mma bf16", mma_bf16);
    try_out<float, float>("mma tf32", mma_tf32);
    try_out<float, float>("mma short tf32", short_tf32);
    try_out<double, double>("mma f64", mma_f64, {1, 24});
    try_out<int, int>("mma 8 bits", mma_8, {0});
    try_out<int, int>("mma 4 bits", mma_4, {0});
    try_out<int, int>("mma 1 bit", mma_1, {0});
    try_out<float, float>("tf32 ties away", ties_away, {150, 0});
    try_out<float, float>("tf32 ties even", ties_even, {150, 0});
    try_out<int, int>("movmatrix", transposed, {0});
    try_out<int, int>("ldmatrix and stmatrix", rows, {0});
    return 0;
}
