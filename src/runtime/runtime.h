/* The stand-in for libcudart. It knows CUDA's rules, and leaves all work on memory to fpcompare.
 *
 * A call enters through entry.c, which holds one lock until it returns. So the rest of the code is written
 * for one thread, and the calls of all host threads reach fpcompare in one order. Work runs in that order
 * too, whatever its stream. That is always an order which a GPU could choose. */
#pragma once

#include "own_names.h"
#include "protocol.h"

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* CUDA 13 added parameters to some calls. */
#if CUDART_VERSION >= 13000
#define SINCE_CUDA_13(...) __VA_ARGS__
#else
#define SINCE_CUDA_13(...)
#endif

/* Returns from the calling function if `call` gives an error. */
#define TRY(call) \
    do { \
        cudaError_t tried = (call); \
        if (tried != cudaSuccess) \
            return tried; \
    } while (0)

static inline cudaError_t require(bool condition, cudaError_t otherwise)
{
    return condition ? cudaSuccess : otherwise;
}

static inline cudaError_t require_value(bool condition)
{
    return require(condition, cudaErrorInvalidValue);
}

static inline size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static inline uint64_t hash_with(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* entry.c */
/* Whether the current call was compiled with --default-stream per-thread. */
bool entry_is_per_thread(void);
/* Names the kernel that the current call launches, for the report of its failure. */
void entry_concerns_kernel(uint32_t kernel);
/* The current call comes from <<< >>>, which drops its result. */
void entry_drops_result(void);
/* For the exports that are written by hand. */
void entry_lock(void);
bool entry_try_lock(void);
void entry_unlock(void);

/* connection.c */
extern struct device_facts device_facts;
/* Connects on the first call. Fails outside fpcompare, and in the child of a process that had connected. */
cudaError_t connection_open(void);
/* The error of the kernel that has faulted, as far as replies have told. */
cudaError_t connection_fault(void);
void connection_send(struct message request, const void *payload, size_t size);
/* The caller must then receive the payload of the reply. */
struct reply connection_ask(struct message request, const void *payload, size_t size);
void connection_receive(void *bytes, size_t size);
/* Ends the session with a message that names `what`. */
_Noreturn void connection_lack(const char *what);
/* realloc, which ends the process if memory is short. */
void *resized(void *memory, size_t size);
void *zeroed(size_t size);
void *duplicated(const void *bytes, size_t size);

/* site.c: where in the program a call comes from. */
size_t site_frames(struct stack_frame frames[MOST_FRAMES]);
uint32_t site_of_stack(void);
/* The site of the current call, or NO_SITE if fpcompare does not want it. */
uint32_t site_current(void);
/* Sets the current call's site. With NO_SITE it will be found when it is needed. */
void site_set(uint32_t site);

/* errors.c */
void error_keep(cudaError_t error, bool is_unseen_launch);
