/* Atomics: made at once or logged (atomic.c), and applied from a log (atomic_flush.c). */
#pragma once

#include "exec/atomic_log.h"

struct batch;

bool execute_atomic(struct batch *batch, const struct instruction *instruction);
/* Whether one whose result is unread would be logged now. If so, packed lanes can log it for their span. */
bool can_defer_atomic(const struct batch *batch);
void defer_packed_atomic(struct batch *batch, const struct instruction *instruction);
/* Each column is one lane. `operands` are the instruction's, after the address. */
void apply_atomic(struct batch *batch, const struct instruction *instruction, struct region *region,
                  size_t offset, const struct column *operands, struct column old);
struct float_op atomic_float_op(const struct batch *batch, const struct instruction *instruction,
                                const struct region *region);
void combine_floats(struct batch *batch, const struct instruction *instruction, const struct region *region,
                    struct lanes lanes, struct column result, struct column old, struct column operand);

void sort_atomics(struct batch *batch);
/* `log` is any batch's, dealt; this one only lends its hands. */
void flush_shard(struct batch *batch, const struct atomic_log *log, unsigned shard);
/* Applies the deferred atomics of the lanes up to this rank. */
void flush_atomics(struct batch *batch, uint32_t last_rank);
