/* Integer instructions. */
#pragma once

#include "decode/instruction.h"

struct batch;

/* The set of operands whose bytes it only moves. */
unsigned moved_operands(const struct instruction *instruction);
void copy_slot(struct batch *batch, slot_index to, slot_index from);
uint64_t integer_apply(enum integer_opcode code, struct scalar_type type, uint64_t a, uint64_t b);
/* The result for one lane's operands. */
uint64_t integer_result(const struct instruction *instruction, const uint64_t *operands);
void execute_integer(struct batch *batch, const struct instruction *instruction);
