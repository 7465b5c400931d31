/* Random rounding at a GPU's own speed. It has instructions that round up and down, so an inexact result goes
 * one way or the other by a random bit, and an exact one never moves. The bits depend on the seed, the thread
 * and the data, so a run can be repeated. */
#include "pairs/rewriter.h"

#include "base/floats.h"

#include <inttypes.h>

#define MULTIPLIER "0x2c9277b5"

void seed_random_rounding(struct rewriter *rewriter)
{
    static const char *const places[] = {"%tid.x", "%tid.y", "%tid.z", "%ctaid.x", "%ctaid.y", "%ctaid.z"};
    declare_register(&rewriter->printer, "%random", 32);
    rewriter->random_bits_left = 0;
    const char *seed = PART(rewriter, "0x%" PRIx64, PAIR_STATUS_ADDRESS + offsetof(struct pair_status, seed));
    EMIT(rewriter, "ld.global.nc.b32 %%random, [%s];", resized(rewriter, seed, 0, 64));
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        EMIT(rewriter, "mad.lo.u32 %%random, %%random, " MULTIPLIER ", %s;",
             resized(rewriter, places[i], 0, 32));
    /* Neighbouring threads differ in their low bits, and the high bits are the ones that are used. */
    const char *high = new_temporary(rewriter, 32);
    EMIT(rewriter, "mul.lo.u32 %%random, %%random, " MULTIPLIER ";");
    EMIT(rewriter, "shr.u32 %s, %%random, 15;", high);
    EMIT(rewriter, "xor.b32 %%random, %%random, %s;", high);
}

const char *next_random(struct rewriter *rewriter, const struct ptx_operand *operand)
{
    const char *data = is_register_operand(operand) ? bits_text(rewriter, operand, TYPE_U32) : "1";
    EMIT(rewriter, "add.u32 %%random, %%random, %s;", data);
    EMIT(rewriter, "mad.lo.u32 %%random, %%random, " MULTIPLIER ", 1;");
    return "%random";
}

/* A predicate that is true at random. Each number gives its eight highest bits to operations in a row. */
static const char *next_bit(struct rewriter *rewriter, const struct ptx_operand *operand)
{
    enum { BITS = 8 };
    if (rewriter->random_bits_left == 0) {
        next_random(rewriter, operand);
        rewriter->random_bits_left = BITS;
    }
    const char *bit = new_temporary(rewriter, 32), *is_set = new_temporary(rewriter, 1);
    EMIT(rewriter, "and.b32 %s, %%random, %u;", bit, 1U << (32 - rewriter->random_bits_left--));
    EMIT(rewriter, "setp.ne.b32 %s, %s, 0;", is_set, bit);
    return is_set;
}

static bool can_round_either_way(const struct step *step)
{
    const struct float_op *op = step->instruction ? &step->instruction->real : NULL;
    if (!op || step->instruction->kind != INSTRUCTION_FLOAT || op->result.bits < 32 || op->always_rounds)
        return false;
    bool has_rounding_constant = false;
    for (size_t i = 1; i < step->statement.operand_count; i++)
        has_rounding_constant |=
            (op->constant_terms >> (i - 1) & 1) && !is_register_operand(&step->statement.operands[i]);
    return is_correctly_rounded(op->code) && ptx_has_modifier(step->statement.opcode, "rn") &&
           !has_rounding_constant;
}

void print_with_random_rounding(struct rewriter *rewriter, const struct step *step)
{
    const struct ptx_statement *statement = &step->statement;
    if (!can_round_either_way(step)) {
        print_instruction(&rewriter->printer, statement->opcode, statement, NULL);
        return;
    }
    const char *goes_up = next_bit(rewriter, &statement->operands[1]);
    for (int up = 0; up < 2; up++) {
        g_autoptr(GString) opcode =
            g_string_new(PART(rewriter, "@%s%s %s", up ? "" : "!", goes_up, statement->opcode));
        g_string_replace(opcode, ".rn", up ? ".rp" : ".rm", 1);
        print_instruction(&rewriter->printer, opcode->str, statement, NULL);
    }
}
