/* The registers that carry tails, and the copying of operations into the function. */
#include "pairs/rewriter.h"

#include <inttypes.h>

void refuse_rewrite(struct rewriter *rewriter, const char *what)
{
    g_autofree char *place = location_text(rewriter->location, rewriter->function->name);
    if (!rewriter->refusal)
        fail(&rewriter->refusal,
             "%s: the reference on the GPU does not support %s; --reference mpfr does, without --budget",
             place, what);
}

const char *new_temporary(struct rewriter *rewriter, unsigned bits)
{
    const char *name = PART(rewriter, "%%t%u", rewriter->printer.name_count++);
    declare_register(&rewriter->printer, name, bits);
    return name;
}

const char *zero_register(struct rewriter *rewriter, unsigned bits)
{
    return PART(rewriter, "%%zero%u", MAX(bits, 16));
}

void emit_resize(struct rewriter *rewriter, const char *to, unsigned to_bits, const char *from,
                 unsigned from_bits)
{
    if (from_bits == to_bits || from_bits == 0)
        EMIT(rewriter, "mov.b%u %s, %s;", to_bits, to, from);
    else
        EMIT(rewriter, "cvt.u%u.u%u %s, %s;", to_bits, from_bits, to, from);
}

const char *resized(struct rewriter *rewriter, const char *from, unsigned from_bits, unsigned to_bits)
{
    const char *to = new_temporary(rewriter, to_bits);
    emit_resize(rewriter, to, to_bits, from, from_bits);
    return to;
}

bool is_register_operand(const struct ptx_operand *operand)
{
    return operand->kind == OPERAND_VARIABLE && operand->variable->space == SPACE_REG && !operand->is_address;
}

unsigned width_of(const struct ptx_operand *operand, unsigned otherwise)
{
    return is_register_operand(operand) ? operand->variable->type.bits : otherwise;
}

size_t element_count(const struct ptx_operand *operand)
{
    return operand->kind == OPERAND_LIST ? operand->count : 1;
}

const struct ptx_operand *element_at(const struct ptx_operand *operand, size_t index)
{
    g_assert(index < element_count(operand));
    return operand->kind == OPERAND_LIST ? &operand->elements[index] : operand;
}

unsigned content_of(const struct rewriter *rewriter, const struct ptx_operand *operand)
{
    unsigned content = 0;
    for (size_t i = 0; i < element_count(operand); i++)
        if (is_register_operand(element_at(operand, i)))
            content |=
                GPOINTER_TO_UINT(g_hash_table_lookup(rewriter->contents, element_at(operand, i)->variable));
    return content;
}

bool has_tail(const struct rewriter *rewriter, const struct ptx_operand *operand)
{
    return content_of(rewriter, operand) & HAS_TAIL;
}

bool has_pair(const struct rewriter *rewriter, const struct ptx_operand *operand)
{
    return (content_of(rewriter, operand) & (HAS_TAIL | LACKS_PAIR)) == HAS_TAIL;
}

const char *bits_text(struct rewriter *rewriter, const struct ptx_operand *operand, struct scalar_type type)
{
    bool is_literal =
        operand->kind == OPERAND_INTEGER || operand->kind == OPERAND_F32 || operand->kind == OPERAND_F64;
    if (is_literal)
        return PART(rewriter, "0x%" PRIx64, ptx_literal_bits(operand, type));
    const char *text = operand_text(&rewriter->printer, operand);
    unsigned bits = width_of(operand, type.bits);
    return bits == type.bits ? text : resized(rewriter, text, bits, type.bits);
}

const char *tail_text(struct rewriter *rewriter, const struct ptx_operand *operand, unsigned word,
                      unsigned bits)
{
    if (!has_tail(rewriter, operand))
        return zero_register(rewriter, width_of(operand, bits));
    return PART(rewriter, "%s_%u", variable_text(&rewriter->printer, operand->variable), word);
}

struct pair_text pair_registers(struct rewriter *rewriter, const struct ptx_operand *operand)
{
    g_assert(has_pair(rewriter, operand));
    const char *name = variable_text(&rewriter->printer, operand->variable);
    return (struct pair_text){.hi = PART(rewriter, "%s_hi", name), .lo = PART(rewriter, "%s_lo", name)};
}

static void declare_tails_of(struct rewriter *rewriter, const struct ptx_operand *operand,
                             GHashTable *declared)
{
    if (!has_tail(rewriter, operand) || !g_hash_table_add(declared, (void *)operand->variable))
        return;
    for (unsigned word = 0; word < rewriter->recipe.words; word++)
        declare_register(&rewriter->printer, tail_text(rewriter, operand, word, 0), width_of(operand, 0));
    if (has_pair(rewriter, operand)) {
        declare_register(&rewriter->printer, pair_registers(rewriter, operand).hi, 64);
        declare_register(&rewriter->printer, pair_registers(rewriter, operand).lo, 64);
    }
}

/* In the order of the statements, so that the same source gives the same text, which the cache can then find.
 */
void declare_tails(struct rewriter *rewriter)
{
    g_autoptr(GHashTable) declared = g_hash_table_new(NULL, NULL);
    FOR_EACH_STEP(step, rewriter->steps)
        for (size_t i = 0; step->statement.operand_count && i < element_count(step->statement.operands); i++)
            declare_tails_of(rewriter, element_at(step->statement.operands, i), declared);
    for (unsigned bits = 16; bits <= 64; bits *= 2) {
        declare_register(&rewriter->printer, zero_register(rewriter, bits), bits);
        emit_resize(rewriter, zero_register(rewriter, bits), bits, "0", 0);
    }
}

void clear_tails(struct rewriter *rewriter, const struct ptx_operand *result)
{
    for (size_t i = 0; i < element_count(result); i++) {
        const struct ptx_operand *element = element_at(result, i);
        unsigned bits = width_of(element, 0);
        for (unsigned word = 0; has_tail(rewriter, element) && word < rewriter->recipe.words; word++)
            emit_resize(rewriter, tail_text(rewriter, element, word, 0), bits, zero_register(rewriter, bits),
                        MAX(bits, 16));
    }
}

const char *read_residual(struct rewriter *rewriter, const struct ptx_operand *operand, unsigned bits,
                          bool of_low_half)
{
    unsigned words = rewriter->recipe.words, needed = of_low_half ? 128 : 64;
    if (!has_tail(rewriter, operand) || words * bits < needed)
        return ZERO_DOUBLE;
    if (words == 1)
        return tail_text(rewriter, operand, 0, bits);
    const char *halves[2], *residual = new_temporary(rewriter, 64);
    for (unsigned word = 0; word < 2; word++) {
        const char *tail = tail_text(rewriter, operand, word, bits);
        halves[word] = resized(rewriter, tail, width_of(operand, bits), 32);
        if (bits == 64 && !of_low_half)
            EMIT(rewriter, "mov.b64 {%s, %s}, %s;", new_temporary(rewriter, 32), halves[word], tail);
    }
    EMIT(rewriter, "mov.b64 %s, {%s, %s};", residual, halves[0], halves[1]);
    return residual;
}

void write_residuals(struct rewriter *rewriter, const struct ptx_operand *result, unsigned bits,
                     const char *residual, const char *low)
{
    unsigned words = rewriter->recipe.words;
    if (!has_tail(rewriter, result) || words * bits < 64) {
        clear_tails(rewriter, result);
        return;
    }
    if (words == 1) {
        emit_resize(rewriter, tail_text(rewriter, result, 0, bits), 64, residual, 0);
        return;
    }
    const char *high_halves[] = {new_temporary(rewriter, 32), new_temporary(rewriter, 32)};
    const char *low_halves[] = {new_temporary(rewriter, 32), new_temporary(rewriter, 32)};
    EMIT(rewriter, "mov.b64 {%s, %s}, %s;", high_halves[0], high_halves[1],
         resized(rewriter, residual, 0, 64));
    EMIT(rewriter, "mov.b64 {%s, %s}, %s;", low_halves[0], low_halves[1],
         low ? low : zero_register(rewriter, 64));
    for (unsigned word = 0; word < 2; word++) {
        const char *tail = tail_text(rewriter, result, word, bits);
        if (bits == 64)
            EMIT(rewriter, "mov.b64 %s, {%s, %s};", tail, low_halves[word], high_halves[word]);
        else
            emit_resize(rewriter, tail, width_of(result, bits), high_halves[word], 32);
    }
}

/* What stands in the copy of an operation for an address of its own; NULL for a real address. */
static const char *stand_in(const struct ptx_operand *address, const char *const *operands,
                            const char *const *results)
{
    const char *name = address->variable ? address->variable->name : "";
    if (g_str_equal(name, "fpc_range"))
        return "%range";
    if (!g_str_equal(name, "fpc_in") && !g_str_equal(name, "fpc_out"))
        return NULL;
    const char *const *texts = g_str_equal(name, "fpc_in") ? operands : results;
    size_t slot = address->value / sizeof(uint64_t);
    g_assert(slot < g_strv_length((char **)texts));
    return texts[slot];
}

static void print_copied(struct printer *copy, const struct ptx_statement *statement, size_t end,
                         const char *const *operands, const char *const *results)
{
    bool loads = ptx_is(statement->opcode, "ld"), stores = ptx_is(statement->opcode, "st");
    const char *outside = loads || stores ? stand_in(&statement->operands[loads], operands, results) : NULL;
    if (outside) {
        const char *inside = operand_text(copy, &statement->operands[stores]);
        print(copy, "mov.b%u %s, %s;", opcode_type(statement->opcode).bits, loads ? inside : outside,
              loads ? outside : inside);
    } else if (ptx_is(statement->opcode, "ret")) {
        print(copy, "bra %s;", label_text(copy, end));
    } else {
        print_statement(copy, statement);
    }
}

/* The copy stands in braces, which keep its names to it. */
void emit_operation(struct rewriter *rewriter, const char *name, const char *const *operands,
                    const char *const *results)
{
    const struct ptx_module *library = rewriter->source->operations;
    const struct ptx_function *operation = ptx_find_function(library, PART(rewriter, "fpc_%s", name));
    g_assert(operation);
    const GArray *statements = operation->statements;
    g_autofree bool *has_label = find_labels(operation);
    struct printer copy = printer_new(&rewriter->text, library, "k", "fpc_");
    printer_open(&copy);
    for (size_t at = 0; at < statements->len; at++) {
        const struct ptx_statement *statement = &g_array_index(statements, struct ptx_statement, at);
        if (has_label[at])
            print(&copy, "%s:", label_text(&copy, at));
        if (at + 1 < statements->len || !ptx_is(statement->opcode, "ret"))
            print_copied(&copy, statement, statements->len, operands, results);
    }
    print(&copy, "%s:", label_text(&copy, statements->len));
    printer_close(&copy);
}
