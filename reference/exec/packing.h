/* After threads diverge, the active lanes can be many short runs, and then going from run to run costs more
 * than the work. So a batch has a second register file, in which the active lanes stand side by side as one
 * run. An instruction that does not care which thread a lane is runs there, *packed*. The others run in the
 * batch's own file, *spread*.
 *
 * A slot is moved only when an instruction needs it in the other file, so a stretch of packed instructions
 * pays once for the values that enter it and once for those that outlive it.
 *
 * Where packed lanes part, as at the end of each round of a loop, those that go on stay packed.
 *
 * Invariant: the batch's own file has all that a lane still needs, unless the lane is active. */
#pragma once

#include "decode/instruction.h"
#include "exec/schedule.h"

struct batch;

/* A column of lanes for each slot. */
struct register_columns {
    uint64_t *bits, *tails;
    uint8_t *flags; /* by slot: a set of enum slot_flag */
};

/* Where the active lanes of a slot are up to date. */
enum slot_home { SPREAD_ONLY, PACKED_ONLY, IN_BOTH };

struct packing {
    bool is_on;            /* for the lanes that are active now */
    bool is_entered;       /* the packed file stands in for the batch's own */
    uint8_t *homes;        /* by slot: an enum slot_home */
    uint32_t *lives_until; /* by slot that is PACKED_ONLY: as its instruction says */
    /* The file that the batch is not using, and its lanes. The packed one is allocated when first needed. */
    struct register_columns other_columns;
    struct lanes other_lanes;
    struct lane_run run; /* of the packed lanes: the active ones, and copies of the last to fill a vector */
    uint64_t *numbers;   /* see packed_lane_numbers */
    bool has_numbers;
};

/* Call when lanes have become active. It turns packing on if they are fragmented. */
void packing_begin(struct batch *batch);
/* Call before the active lanes are taken off. */
void packing_end(struct batch *batch);
void packing_clear(struct packing *packing);

/* The rest is for a batch whose packing is on. */
bool can_run_packed(const struct batch *batch, const struct instruction *instruction);
/* Between these two, the batch's registers and active lanes are the packed ones, with the instruction's
 * operands among them. `has_run` says whether its result was written there. */
void enter_packed(struct batch *batch, const struct instruction *instruction);
void leave_packed(struct batch *batch, const struct instruction *instruction, bool has_run);
/* A value that has been read for the last time need never be spread. */
void drop_last_reads(struct batch *batch, const struct instruction *instruction);
/* By packed lane: which lane it is. */
const uint64_t *packed_lane_numbers(struct batch *batch);
/* The packed lanes of a branch's predicate, or NULL if the batch's own file has it. */
const uint64_t *packed_predicate(struct batch *batch, const struct instruction *branch);
/* At a branch, the packed lanes that `stays` marks with 1 go on packed, and the others are left behind. */
void narrow_packed(struct batch *batch, const uint8_t *stays, enum lane_state state, uint32_t pc);
/* Call before an instruction runs spread. */
void spread_operands(struct batch *batch, const struct instruction *instruction);
/* Brings all of the batch's own file up to date. */
void spread_all(struct batch *batch);
