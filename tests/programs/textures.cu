// Texture objects over plain memory and arrays, in each way of addressing and filtering.
#include "common.h"

const int SAMPLES = 192;

// The coordinates reach beyond both edges.
__global__ void sample(cudaTextureObject_t texture, int dimensions, float scale, float *out)
{
    int i = threadIdx.x;
    float x = scale * (i * 37 % 97 - 30) / 32, y = scale * (i * 11 % 53 - 12) / 16, z = scale * (i % 13 - 2) / 8;
    if (dimensions == 1)
        out[i] = tex1D<float>(texture, x);
    else if (dimensions == 2)
        out[i] = tex2D<float>(texture, x, y);
    else
        out[i] = dimensions == 3 ? tex3D<float>(texture, x, y, z) : tex2DLayered<float>(texture, x, y, i % 4);
}

__global__ void fetch(cudaTextureObject_t pairs, cudaTextureObject_t bytes, cudaTextureObject_t rows, float *out)
{
    int i = threadIdx.x;
    short2 pair = tex1Dfetch<short2>(pairs, i - 3);
    float4 colour = tex1Dfetch<float4>(bytes, i);
    out[3 * i] = pair.x - 2 * pair.y;
    out[3 * i + 1] = colour.x + colour.w;
    out[3 * i + 2] = tex2D<float>(rows, i % 7, i / 7);
}

cudaTextureObject_t texture_of(cudaResourceDesc resource, cudaTextureDesc how)
{
    cudaTextureObject_t texture;
    CHECK(cudaCreateTextureObject(&texture, &resource, &how, nullptr));
    return texture;
}

void sample_array(int dimensions, std::vector<float> &texels, float *out)
{
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaExtent extent = {8, dimensions > 1 ? 4u : 0u, dimensions > 2 ? 4u : 0u};
    CHECK(cudaMalloc3DArray(&resource.res.array.array, &format, extent, dimensions == 4 ? cudaArrayLayered : 0));
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = {texels.data(), 32, 8, 4};
    copy.dstArray = resource.res.array.array;
    copy.extent = {8, dimensions > 1 ? 4u : 1u, dimensions > 2 ? 4u : 1u};
    copy.kind = cudaMemcpyHostToDevice;
    CHECK(cudaMemcpy3D(&copy));
    for (int choice = 0; choice < 16; choice++) {
        cudaTextureDesc how = {};
        how.addressMode[0] = how.addressMode[1] = how.addressMode[2] = cudaTextureAddressMode(choice % 4);
        how.filterMode = cudaTextureFilterMode(choice / 4 % 2);
        how.normalizedCoords = choice / 8;
        how.borderColor[0] = 7;
        cudaTextureObject_t texture = texture_of(resource, how);
        sample<<<1, SAMPLES>>>(texture, dimensions, how.normalizedCoords ? 1 : 4, out);
        printf("dimensions %d, address %d, filter %d, ", dimensions, choice % 4, how.filterMode);
        show_device(how.normalizedCoords ? "normalised" : "in texels", out, SAMPLES);
        CHECK(cudaDestroyTextureObject(texture));
    }
    CHECK(cudaFreeArray(resource.res.array.array));
}

int main()
{
    std::vector<float> texels = noise<float>(512, 14);
    float *out = upload(std::vector<float>(SAMPLES)), *memory = upload(texels);
    for (int dimensions = 1; dimensions <= 4; dimensions++)
        sample_array(dimensions, texels, out);

    cudaResourceDesc pairs = {cudaResourceTypeLinear}, bytes = pairs, rows = {cudaResourceTypePitch2D};
    pairs.res.linear = {memory, cudaCreateChannelDesc<short2>(), 200};
    bytes.res.linear = {memory, cudaCreateChannelDesc<uchar4>(), 400};
    rows.res.pitch2D = {memory, cudaCreateChannelDesc<float>(), 6, 8, 64};
    cudaTextureDesc plain = {}, scaled = {};
    scaled.readMode = cudaReadModeNormalizedFloat;
    fetch<<<1, 64>>>(texture_of(pairs, plain), texture_of(bytes, scaled), texture_of(rows, plain), out);
    show_device("fetched", out, SAMPLES);
    return 0;
}
