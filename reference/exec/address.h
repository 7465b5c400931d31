/* From the addresses that lanes give to places in memory. */
#pragma once

#include "exec/known_spans.h"

struct batch;

enum { RECENT_REGIONS = 64 };

/* The memory that belongs to a batch, and its room to work out where an access goes. */
struct batch_memory {
    struct region shared, local;
    bool shared_is_written;                        /* all of it, so that loads need not look */
    bool passed_barrier;                           /* since that was last looked at */
    struct region *recent_regions[RECENT_REGIONS]; /* by instruction, where it last found global memory */
    struct known_spans known[KNOWN_ADDRESSES];     /* by the slot of the address */
    struct span spans[MAX_LANES];
    size_t offsets[MAX_LANES]; /* of scattered spans */
};

/* Fills the batch's spans for the active lanes, and returns how many there are. */
size_t find_spans(struct batch *batch, const struct instruction *instruction);
/* Makes the batch's first span that of all packed lanes, if their addresses are valid in one array or
 * variable where the race check need not know their threads. */
bool find_packed_span(struct batch *batch, const struct instruction *instruction);
/* The bytes from `address` to the end of its variable, as a lane sees them; NULL if there are none. */
const uint8_t *find_bytes(struct batch *batch, size_t lane, uint64_t address, size_t *available);
struct place describe_place(const struct batch *batch, const struct region *region, size_t offset,
                            size_t size);
/* The largest piece, around this byte of shared memory, in which a struct with padding could be copied. */
size_t shared_alignment(const struct batch *batch, size_t offset, size_t access_size);
bool shared_memory_is_written(const struct batch *batch);
void execute_open_local(struct batch *batch, const struct instruction *instruction);
