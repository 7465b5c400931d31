/* Dense copies of columns, for lanes that are scattered. */
#pragma once

#include "ptx/instruction.h"

struct batch;

/* The active lanes one by one. */
struct lane_list {
    uint16_t lanes[MAX_LANES];
    bool is_current;
};

enum { PACKING_COLUMNS = MAX_FLOAT_OPERANDS + 1 };
bool is_fragmented(const struct batch *batch);
/* The lanes of a packed column: the active ones, and copies of the first to fill a vector. */
size_t packed_count(const struct batch *batch);
struct column packing_column(const struct batch *batch, unsigned number, bool has_tail);
struct column pack_column(struct batch *batch, unsigned number, struct column column);
void unpack_column(struct batch *batch, struct column packed, struct column column);
