/* Floats that travel as integers. Each tail word goes first, since the head may overwrite an operand. */
#include "pairs/rewriter.h"

enum { MOST_OPERANDS = 5 };

/* An operand with a tail word in place of each of its registers. */
static const char *tails_text(struct rewriter *rewriter, const struct ptx_operand *operand, unsigned word,
                              unsigned bits, bool is_result)
{
    g_autoptr(GString) all = g_string_new(NULL);
    unsigned count = (unsigned)element_count(operand);
    for (unsigned i = 0; i < count; i++) {
        const struct ptx_operand *element = element_at(operand, i);
        bool is_sink = is_result && !has_tail(rewriter, element);
        g_string_append_printf(all, "%s%s", i ? ", " : "",
                               is_sink ? "_" : tail_text(rewriter, element, word, bits / count));
    }
    return PART(rewriter, count > 1 ? "{%s}" : "%s", all->str);
}

/* A tail word has no sign to extend. */
static const char *unsigned_opcode(struct rewriter *rewriter, const char *opcode)
{
    g_autoptr(GString) changed = g_string_new(opcode);
    for (unsigned bits = 8; bits <= 64 && !ptx_is(opcode, "slct"); bits *= 2)
        g_string_replace(changed, PART(rewriter, ".s%u", bits), PART(rewriter, ".u%u", bits), 0);
    return PART(rewriter, "%s", changed->str);
}

static void move_tails(struct rewriter *rewriter, const struct step *step)
{
    const struct ptx_statement *statement = &step->statement;
    const struct ptx_operand *result = statement->operands;
    if (ptx_is(statement->opcode, "shfl"))
        result = element_at(result, 0);
    unsigned bits =
        ptx_is(statement->opcode, "slct") ? width_of(result, 0) : opcode_type(statement->opcode).bits;
    for (unsigned word = 0; word < rewriter->recipe.words; word++) {
        const char *replacements[MOST_OPERANDS] = {tails_text(rewriter, result, word, bits, true)};
        for (size_t i = 1; i < statement->operand_count; i++)
            if (step->moved >> i & 1)
                replacements[i] = tails_text(rewriter, &statement->operands[i], word, bits, false);
        print_instruction(&rewriter->printer, unsigned_opcode(rewriter, statement->opcode), statement,
                          replacements);
    }
}

static void move_pair(struct rewriter *rewriter, const struct step *step)
{
    const struct ptx_statement *statement = &step->statement;
    struct scalar_type type = {SCALAR_FLOAT, opcode_type(statement->opcode).bits};
    struct pair_text result = pair_registers(rewriter, statement->operands);
    const char *high[MOST_OPERANDS] = {result.hi}, *low[MOST_OPERANDS] = {result.lo};
    for (size_t i = 1; i < statement->operand_count; i++) {
        if (!(step->moved >> i & 1))
            continue;
        /* A literal has the bits that the instruction's own type gives it. */
        struct ptx_operand operand = statement->operands[i];
        if (operand.kind != OPERAND_VARIABLE && operand.kind != OPERAND_NAME)
            operand =
                (struct ptx_operand){.kind = type.bits == 64 ? OPERAND_F64 : OPERAND_F32,
                                     .value = ptx_literal_bits(&operand, opcode_type(statement->opcode))};
        struct pair_text source = read_pair(rewriter, &operand, type);
        high[i] = source.hi;
        low[i] = source.lo;
    }
    const char *opcode = opcode_retyped(&rewriter->text, statement->opcode, "f64", NULL);
    print_instruction(&rewriter->printer, opcode, statement, high);
    print_instruction(&rewriter->printer, opcode, statement, low);
}

void rewrite_move(struct rewriter *rewriter, const struct step *step)
{
    const struct ptx_statement *statement = &step->statement;
    g_assert(statement->operand_count <= MOST_OPERANDS);
    if (statement->operands[0].kind != OPERAND_LIST && has_pair(rewriter, statement->operands))
        move_pair(rewriter, step);
    if (has_tail(rewriter, statement->operands))
        move_tails(rewriter, step);
    print_instruction(&rewriter->printer, statement->opcode, statement, NULL);
}

static enum pair_logic logic_of(const char *opcode)
{
    static const char *const mnemonics[] = {[LOGIC_AND] = "and",
                                            [LOGIC_OR] = "or",
                                            [LOGIC_XOR] = "xor",
                                            [LOGIC_ADD] = "add",
                                            [LOGIC_SUB] = "sub"};
    enum pair_logic code = LOGIC_AND;
    while (code < LOGIC_SUB && !ptx_is(opcode, mnemonics[code]))
        code++;
    return code;
}

/* What happens to a tail depends on the other operand, which may be known only when the kernel runs. */
void rewrite_logic(struct rewriter *rewriter, const struct step *step)
{
    const struct ptx_statement *statement = &step->statement;
    struct scalar_type type = opcode_type(statement->opcode);
    unsigned words = rewriter->recipe.words, bits = type.bits;
    const char *x[2][3];
    for (size_t i = 0; i < 2; i++) {
        const struct ptx_operand *operand = &statement->operands[1 + i];
        x[i][0] = resized(rewriter, resized(rewriter, bits_text(rewriter, operand, type), 0, bits), bits, 64);
        x[i][1] = words == 2 ? resized(rewriter, tail_text(rewriter, operand, 0, bits), bits, 64) : "0";
        x[i][2] = resized(rewriter, tail_text(rewriter, operand, words - 1, bits), bits, 64);
    }
    bool is_f32 = words == 2 && bits == 32 && !(content_of(rewriter, statement->operands) & IS_FROM_F64);
    const char *results[] = {new_temporary(rewriter, 64), new_temporary(rewriter, 64), NULL};
    emit_operation(rewriter, "logic",
                   TEXTS(PART(rewriter, "%d", logic_of(statement->opcode)), PART(rewriter, "%u", bits),
                         x[0][0], x[0][1], x[0][2], x[1][0], x[1][1], x[1][2], is_f32 ? "1" : "0"),
                   results);
    for (unsigned word = 0; word < words; word++)
        emit_resize(rewriter, tail_text(rewriter, statement->operands, word, bits), bits,
                    results[word + 2 - words], 64);
    print_instruction(&rewriter->printer, statement->opcode, statement, NULL);
}
