/* The main loop (interpret.c), and the instructions that need nothing else from their files. */
#pragma once

#include "decode/instruction.h"
#include "exec/schedule.h"

struct batch;
struct machine;

/* Runs a batch until it is done, or can go no further by itself. */
enum batch_outcome batch_run(struct batch *batch);
/* Adds the batch's counts to the machine's, once no worker runs. Counters that all cores wrote would slow
 * them. */
void hand_in_work(struct batch *batch, struct machine *machine);
/* See struct machine_work. */
void note_precision_to_keep_terms(struct batch *batch, unsigned precision);
/* Applies a floating-point instruction, with the events and the observer that go with it. */
void apply_float(struct batch *batch, const struct instruction *instruction, float_kernel *kernel,
                 const struct float_op *op, struct lanes lanes, struct column result,
                 const struct column *operands);

/* branch.c */
void execute_branch(struct batch *batch, const struct instruction *instruction);
void execute_return(struct batch *batch, const struct instruction *instruction);
/* memory.c. A load or a store; returns false if the lanes were parked instead. */
bool execute_transfer(struct batch *batch, const struct instruction *instruction);
/* Any access by packed lanes. Returns false, with nothing done, if it turns out to need their threads. */
bool access_packed(struct batch *batch, const struct instruction *instruction);
/* collective.c */
void execute_collective(struct batch *batch, const struct instruction *instruction);
/* heap.c */
void execute_heap(struct batch *batch, const struct instruction *instruction);
/* print.c */
void execute_printf(struct batch *batch, const struct instruction *instruction);
void execute_trap(struct batch *batch, const struct instruction *instruction);
