/* The trace's addresses on a GPU.
 *
 * An allocation is mapped at the very address that the trace gives it, so pointers that the host stores in
 * memory need no care. A module's variable lies where the driver puts it, and so does an allocation on a GPU
 * that cannot map that address. Those are *moved*: events, launch parameters and small writes are
 * translated, but other stored pointers are not. */
#pragma once

#include "device/driver.h"

struct gpu_memory {
    struct gpu *gpu;
    struct interval_map ranges; /* by the trace's address */
    GHashTable *chunks; /* the addresses of those that are mapped outside the window; see gpu_memory.c */
    size_t moved_count;
    enum { WINDOW_NOT_TRIED, WINDOW_RESERVED, WINDOW_REFUSED } window; /* of addresses; see gpu_memory.c */
};

struct gpu_memory gpu_memory_new(struct gpu *gpu);
/* Frees what is still allocated, unless the GPU is broken. */
void gpu_memory_clear(struct gpu_memory *memory);
bool gpu_memory_allocate(struct gpu_memory *memory, const struct allocation *allocation, GError **error);
bool gpu_memory_release(struct gpu_memory *memory, uint64_t address, GError **error);
void gpu_memory_add_variable(struct gpu_memory *memory, const struct module_variable *variable,
                             cu_address real);
/* Fails unless the bytes lie within one allocation or variable. */
bool gpu_memory_translate(const struct gpu_memory *memory, uint64_t address, size_t size, cu_address *real,
                          GError **error);
/* A launch's parameters, with every word that points to something moved translated. */
GBytes *gpu_memory_translate_parameters(const struct gpu_memory *memory, GBytes *parameters);
/* Where the GPU has the allocation that holds this address. There must be one. */
struct gpu_range gpu_memory_range_at(const struct gpu_memory *memory, uint64_t address);
