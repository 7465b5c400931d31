/* Reads and hashes the program's device memory for fpcompare. */
#include "injection/injection.h"

#include <stdlib.h>

extern const char digest_ptx[];

enum { PIECES_FOR_A_GPU = 1024, FEWEST_WORDS = 1 << 13, THREADS = 256 };

/* The words [first, end) of a range, for one block of digest.ptx. */
struct hashed_words {
    uint64_t address, size;
    uint64_t first, end;
    struct digest digest;
};

/* What hashing needs in one context. */
static struct hasher {
    CUcontext context;
    CUfunction kernel;
    CUdeviceptr pieces;
    size_t capacity;
    struct hasher *next;
} * hashers;

void inspect_forget_context(CUcontext context)
{
    for (struct hasher *hasher = hashers; hasher; hasher = hasher->next)
        if (hasher->context == context)
            *hasher = (struct hasher){context, .next = hasher->next};
}

static struct hasher *hasher_of(CUcontext context)
{
    struct hasher *hasher = hashers;
    while (hasher && hasher->context != context)
        hasher = hasher->next;
    if (hasher)
        return hasher;
    hasher = must_have(malloc(sizeof *hasher));
    *hasher = (struct hasher){context, .next = hashers};
    return hashers = hasher;
}

static CUresult prepare(struct hasher *hasher, size_t piece_count)
{
    CUresult result = CUDA_SUCCESS;
    CUmodule module = NULL;
    if (!hasher->kernel && ((result = driver.cuModuleLoadData(&module, digest_ptx)) ||
                            (result = driver.cuModuleGetFunction(&hasher->kernel, module, "digest_pieces"))))
        return result;
    if (piece_count <= hasher->capacity)
        return CUDA_SUCCESS;
    if (hasher->capacity)
        driver.cuMemFree(hasher->pieces);
    hasher->capacity = piece_count + PIECES_FOR_A_GPU;
    return driver.cuMemAlloc(&hasher->pieces, hasher->capacity * sizeof(struct hashed_words));
}

static CUresult hash_pieces(struct hasher *hasher, struct hashed_words *pieces, size_t count)
{
    void *arguments[] = {&hasher->pieces};
    CUresult result = prepare(hasher, count);
    if (!result)
        result = driver.cuMemcpyHtoD(hasher->pieces, pieces, count * sizeof *pieces);
    if (!result)
        result = driver.cuLaunchKernel(hasher->kernel, (unsigned)count, 1, 1, THREADS, 1, 1, 0, NULL,
                                       arguments, NULL);
    return result ? result : driver.cuMemcpyDtoH(pieces, hasher->pieces, count * sizeof *pieces);
}

/* One launch hashes all ranges, which are cut into enough pieces to fill a GPU. */
static CUresult hash_ranges(const struct device_range *ranges, size_t count, struct digest *digests)
{
    uint64_t all_words = 0;
    for (size_t i = 0; i < count; i++)
        all_words += ranges[i].size / 8 + 1;
    uint64_t step = (all_words / PIECES_FOR_A_GPU / FEWEST_WORDS + 1) * FEWEST_WORDS;
    struct hashed_words *pieces = must_have(calloc(count + PIECES_FOR_A_GPU, sizeof *pieces)),
                        *piece = pieces;
    for (size_t i = 0; i < count; i++)
        for (uint64_t first = 0, words = (ranges[i].size + 7) / 8; first < words; first += step)
            *piece++ = (struct hashed_words){
                ranges[i].address, ranges[i].size, first, first + step < words ? first + step : words, {0}};
    CUresult result = hash_pieces(hasher_of((CUcontext)ranges->context), pieces, (size_t)(piece - pieces));
    piece = pieces;
    for (size_t i = 0; i < count; i++)
        for (uint64_t first = 0; 8 * first < ranges[i].size; first += step, piece++) {
            digests[i].sum += piece->digest.sum;
            digests[i].sum_without_addresses += piece->digest.sum_without_addresses;
            if (piece->digest.used_words)
                digests[i].used_words = piece->digest.used_words;
        }
    free(pieces);
    return result;
}

static void look_at_memory(enum command_kind command, const struct device_range *ranges, size_t count)
{
    size_t size = command == COMMAND_READ ? ranges->size : count * sizeof(struct digest);
    void *answer = must_have(calloc(size + 1, 1));
    CUresult result = driver.cuCtxPushCurrent((CUcontext)ranges->context);
    if (!result) {
        result = command == COMMAND_READ ? driver.cuMemcpyDtoH(answer, ranges->address, size)
                                         : hash_ranges(ranges, count, answer);
        driver.cuCtxPopCurrent(&(CUcontext){0});
    }
    channel_send((struct message){.kind = result}, &(struct iovec){answer, size}, 1);
    free(answer);
}

void inspect_obey(enum command_kind command, const void *payload, size_t size)
{
    if (command != COMMAND_VARIABLE) {
        look_at_memory(command, payload, size / sizeof(struct device_range));
        return;
    }
    const struct variable_command *wanted = payload;
    CUdeviceptr address = 0;
    CUresult result =
        wanted->is_library
            ? driver.cuLibraryGetGlobal(&address, &(size_t){0}, (CUlibrary)wanted->owner, wanted->symbol)
            : driver.cuModuleGetGlobal(&address, &(size_t){0}, (CUmodule)wanted->owner, wanted->symbol);
    channel_send((struct message){.address = result ? 0 : address}, NULL, 0);
}
