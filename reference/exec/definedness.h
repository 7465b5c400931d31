/* Follows undefined bits (see check/mark.h) through registers and memory, to the place where they have an
 * effect.
 *
 * Reading an unwritten value is no defect in itself. Compilers load ahead of the tests that guard a use,
 * kernels copy whole tiles, and structs are copied with their padding. The value counts once it makes an
 * address, goes into an atomic, or reaches global memory in a computed form or a result as a plain copy. If
 * it only decides a branch, it is a suspect. */
#pragma once

#include "check/mark.h"
#include "exec/region.h"

struct batch;

/* A lane's register, or a value on its way to one. The mark means nothing unless some bit is undefined. */
struct taint {
    uint64_t bits; /* the undefined ones */
    struct mark mark;
};

/* Beside the register file. A slot's column means something only while the slot has the flag HAS_TAINT. */
struct register_taints {
    struct taint *columns;
    size_t tainted_slots;
};

/* definedness.c */
/* The taint of a lane's register. */
struct taint taint_of(const struct batch *batch, slot_index slot, size_t lane);
/* Sets the active lanes of a slot. `taints` is by lane, and NULL means that all bits are defined. */
void set_taints(struct batch *batch, slot_index slot, const struct taint *taints);
/* Call before an integer or floating-point instruction, while its operands are still there. */
void pass_on_taints(struct batch *batch, const struct instruction *instruction);
void execute_undefined(struct batch *batch, const struct instruction *instruction);
/* The mark of a value that this lane reads where nothing was written. */
struct mark mark_unwritten(struct batch *batch, const struct instruction *instruction, size_t lane,
                           struct place place, enum mark_stage stage);
void report_effect(struct batch *batch, const struct instruction *instruction, size_t lane, struct mark mark,
                   enum value_effect effect);
/* The instruction acts on this operand in its active lanes. */
void report_use(struct batch *batch, const struct instruction *instruction, slot_index slot);
/* Whether one of the machine's suspects of this kind stands on the instruction's line. */
bool is_suspect(const struct batch *batch, const struct instruction *instruction, enum finding_kind kind);
/* What the instruction reads where there is no value. */
uint64_t leftover_bits(const struct batch *batch, const struct instruction *instruction, unsigned bits);

/* memory_definedness.c */
bool span_is_written(const struct span *span, size_t size);
void load_taints(struct batch *batch, const struct instruction *instruction, const struct span *spans,
                 size_t count);
void store_taints(struct batch *batch, const struct instruction *instruction, const struct span *span);
void update_taints(struct batch *batch, const struct instruction *instruction, const struct span *span);

/* conversion.c */
/* Whether it is a cast of C++ from a float to an integer. */
bool is_cast_to_integer(const struct instruction *instruction);
/* Runs `convert`, and marks the results of floats that do not fit. */
void execute_checked_cast(struct batch *batch, const struct instruction *instruction,
                          void (*convert)(struct batch *batch, const struct instruction *instruction));
