/* Which registers may hold inexact floats. Tails begin at arithmetic and at loads, and go wherever bytes are
 * moved. All other results are exact, so indices, counters and parameters cost nothing. */
#include "pairs/rewriter.h"

#include "base/floats.h"

enum { FIRST = 1 << 1, BOTH = FIRST | 1 << 2 };

static bool is_off_bytes(const struct ptx_statement *statement, size_t count_operand)
{
    const struct ptx_operand *count = &statement->operands[count_operand];
    return count_operand < statement->operand_count && count->kind == OPERAND_INTEGER && count->value % 8;
}

/* The set of operands whose bytes an instruction only moves. A shift by part of a byte makes a new number. */
static unsigned moved_operands_of(const struct ptx_statement *statement)
{
    static const struct {
        const char *mnemonic;
        unsigned moved;
        size_t first_count, last_count; /* the operands that count bits */
    } moves[] = {{"mov", FIRST, 1, 0}, {"selp", BOTH, 1, 0}, {"slct", BOTH, 1, 0}, {"cvt", FIRST, 1, 0},
                 {"shl", FIRST, 2, 2}, {"shr", FIRST, 2, 2}, {"shf", BOTH, 3, 3},  {"prmt", BOTH, 1, 0},
                 {"bfe", FIRST, 2, 3}, {"bfi", BOTH, 3, 4},  {"shfl", FIRST, 1, 0}};
    const char *opcode = statement->opcode;
    if (ptx_has_modifier(opcode, "sat") || opcode_type(opcode).bits < 8)
        return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(moves); i++) {
        if (!ptx_is(opcode, moves[i].mnemonic))
            continue;
        for (size_t count = moves[i].first_count; count <= moves[i].last_count; count++)
            if (is_off_bytes(statement, count))
                return 0;
        return moves[i].moved;
    }
    return 0;
}

/* Whether an operation gives the same bits in its own type as in any other, with no tail. */
static bool is_exact_as_it_is(const struct rewriter *rewriter, const struct float_op *op)
{
    bool widens_integer = op->code == FLOAT_FROM_INTEGER && op->result.bits == 64 && op->source.bits <= 32;
    bool has_narrow_result = type_is_float(op->result) && op->result.bits < 32;
    bool has_no_room = type_is_float(op->source) && op->source.bits * rewriter->recipe.words < 64;
    bool reads_bits = op->code == FLOAT_CLASSIFY || (has_no_room && !has_narrow_result);
    return widens_integer || reads_bits;
}

static enum role role_of_float(const struct rewriter *rewriter, const struct step *step)
{
    const struct float_op *op = &step->instruction->real;
    if (op->code == FLOAT_MATH)
        return ROLE_FLOAT;
    if (rewriter->recipe.words == 0 || is_exact_as_it_is(rewriter, op))
        return ROLE_PLAIN;
    return op->code == FLOAT_COMPARE ? ROLE_COMPARE : ROLE_FLOAT;
}

static bool reaches_tails(const struct rewriter *rewriter, const struct ptx_statement *statement,
                          size_t address)
{
    enum ptx_space space = space_of_access(statement->opcode, &statement->operands[address]);
    if (space == SPACE_PARAM)
        return g_hash_table_contains(rewriter->parameters, statement->operands[address].variable);
    return space != SPACE_CONST;
}

static enum role role_in_memory(const struct rewriter *rewriter, const struct ptx_statement *statement)
{
    const char *opcode = statement->opcode;
    if (ptx_is(opcode, "ld") || ptx_is(opcode, "ldu"))
        return reaches_tails(rewriter, statement, 1) ? ROLE_LOAD : ROLE_PLAIN;
    if (ptx_is(opcode, "st"))
        return reaches_tails(rewriter, statement, 0) ? ROLE_STORE : ROLE_PLAIN;
    if (ptx_is(opcode, "atom") || ptx_is(opcode, "red"))
        return ROLE_ATOMIC;
    bool copies = ptx_is(opcode, "cp") && statement->operand_count >= 3;
    return copies ? ROLE_COPY : ROLE_PLAIN;
}

static bool converts_float(const char *opcode)
{
    static const char *const types[] = {"f64", "f32", "f16", "bf16", "f16x2", "bf16x2"};
    for (size_t i = 0; ptx_is(opcode, "cvt") && i < G_N_ELEMENTS(types); i++)
        if (ptx_has_modifier(opcode, types[i]))
            return true;
    return false;
}

static void give_role(const struct rewriter *rewriter, struct step *step)
{
    static const char *const logical[] = {"and", "or", "xor", "add", "sub", NULL};
    const char *opcode = step->statement.opcode;
    struct scalar_type type = opcode_type(opcode);
    bool is_logical = ptx_is_any(opcode, logical) && type.bits >= 16 && !type_is_float(type) &&
                      !ptx_has_modifier(opcode, "sat");
    step->moved = converts_float(opcode) ? 0 : moved_operands_of(&step->statement);
    if (ptx_is(opcode, "ret") || ptx_is(opcode, "exit"))
        step->role = ROLE_RETURN;
    else if (step->instruction && step->instruction->kind == INSTRUCTION_FLOAT && !step->moved)
        step->role = role_of_float(rewriter, step);
    else if (ptx_is(opcode, "call"))
        step->role = ROLE_CALL;
    else if (rewriter->recipe.words == 0)
        step->role = ROLE_PLAIN;
    else if (step->moved)
        step->role = ROLE_MOVE;
    else
        step->role = is_logical ? ROLE_LOGIC : role_in_memory(rewriter, &step->statement);
}

static unsigned content_of_operands(const struct rewriter *rewriter, const struct step *step,
                                    unsigned operands)
{
    unsigned all = 0;
    for (size_t i = 0; i < step->statement.operand_count; i++) {
        unsigned content = operands >> i & 1 ? content_of(rewriter, &step->statement.operands[i]) : 0;
        all |= content & HAS_TAIL ? content : 0;
    }
    return all;
}

static unsigned content_of_float(const struct rewriter *rewriter, const struct float_op *op)
{
    if (!type_is_float(op->result) || rewriter->recipe.words == 0)
        return LACKS_PAIR;
    bool is_sum = op->code == FLOAT_ADD || op->code == FLOAT_SUB || op->code == FLOAT_FMA;
    return HAS_TAIL | IS_COMPUTED | (is_sum ? IS_SUM : 0) | (op->result.bits == 64 ? IS_FROM_F64 : 0);
}

static unsigned content_of_move(const struct rewriter *rewriter, const struct step *step)
{
    const struct ptx_statement *statement = &step->statement;
    bool is_whole = (ptx_is(statement->opcode, "mov") || ptx_is(statement->opcode, "selp")) &&
                    opcode_type(statement->opcode).bits >= 32 &&
                    statement->operands[0].kind != OPERAND_LIST &&
                    statement->operands[1].kind != OPERAND_LIST;
    return content_of_operands(rewriter, step, step->moved) | (is_whole ? 0 : LACKS_PAIR);
}

/* An integer sum keeps a tail only where it scales a float that was just computed, as math libraries do. */
static unsigned content_of_logic(const struct rewriter *rewriter, const struct step *step)
{
    unsigned content = content_of_operands(rewriter, step, BOTH);
    bool is_sum = ptx_is(step->statement.opcode, "add") || ptx_is(step->statement.opcode, "sub");
    return (is_sum && !(content & IS_COMPUTED) ? 0 : content) | LACKS_PAIR;
}

static unsigned content_of_result(const struct rewriter *rewriter, const struct step *step)
{
    switch (step->role) {
    case ROLE_FLOAT: return content_of_float(rewriter, &step->instruction->real);
    case ROLE_MOVE: return content_of_move(rewriter, step);
    case ROLE_LOGIC: return content_of_logic(rewriter, step);
    case ROLE_LOAD:
    case ROLE_ATOMIC: return HAS_TAIL | LACKS_PAIR;
    default: return LACKS_PAIR;
    }
}

/* Returns whether any register's content grew. */
static bool add_content(struct rewriter *rewriter, const struct ptx_operand *result, unsigned content)
{
    bool grew = false;
    for (size_t i = 0; i < element_count(result); i++) {
        const struct ptx_operand *element = element_at(result, i);
        unsigned known = content_of(rewriter, element);
        if (width_of(element, 0) >= 8 && (content & ~known)) {
            g_hash_table_insert(rewriter->contents, (void *)element->variable,
                                GUINT_TO_POINTER(known | content));
            grew = true;
        }
    }
    return grew;
}

/* Loops carry values backward, so the contents spread until none grows. */
void follow_tails(struct rewriter *rewriter)
{
    FOR_EACH_STEP(step, rewriter->steps)
        give_role(rewriter, step);
    for (bool grew = true; grew;) {
        grew = false;
        FOR_EACH_STEP(step, rewriter->steps)
            if (step->statement.operand_count)
                grew |= add_content(rewriter, step->statement.operands, content_of_result(rewriter, step));
    }
    FOR_EACH_STEP(step, rewriter->steps)
        if (step->role == ROLE_LOGIC && !(content_of_logic(rewriter, step) & HAS_TAIL))
            step->role = ROLE_PLAIN;
}
