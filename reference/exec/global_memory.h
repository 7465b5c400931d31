/* A machine's global and constant memory: regions at any addresses, found by interval.
 *
 * A struct region, once made, stays valid until the memory is cleared, and is reused for later allocations.
 * Batches can therefore remember regions from launch to launch, as long as they check the address each time.
 */
#pragma once

#include "base/error.h"
#include "base/intervals.h"
#include "exec/region.h"

struct global_memory {
    struct interval_map live, freed; /* both hold struct region */
    GQueue quarantine;               /* the regions of `freed`, oldest first */
    GPtrArray *spare;                /* regions in neither map */
    struct region nowhere;           /* what a wild address is near */
    size_t tail_words;
    bool has_source; /* see fetch.h */
};

void global_memory_init(struct global_memory *memory, size_t tail_words);
void global_memory_clear(struct global_memory *memory);
/* `form` gives the name, space, number, address and size. The bytes are zero, and unwritten if
 * `is_unwritten`. */
struct region *global_memory_add(struct global_memory *memory, struct region form, bool is_unwritten,
                                 GError **error);
/* The addresses stay known for a while, under this name and with no bytes, so that a later use is told apart
 * from a wild address. */
void global_memory_remove(struct global_memory *memory, struct region *region, const char *freed_name);
/* The live region that holds all of these bytes, or NULL. */
struct region *global_memory_holding(const struct global_memory *memory, uint64_t address, size_t size);
/* The region that an address lies in, lay in, or was most likely meant for. Never NULL. */
struct region *global_memory_near(struct global_memory *memory, uint64_t address);
