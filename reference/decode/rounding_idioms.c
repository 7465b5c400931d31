/* Finds the operations that code uses for the sake of their rounding, where the reference must round too.
 *
 * Adding a large constant pushes the low bits of a value out, so `(x + M) - M` rounds x to a grid. This pass
 * marks which terms of each sum are constants, and whether the code then takes the constant off again. A
 * constant may be a parameter, so whether its value is one that rounds is left to number/rounding.c. A
 * running total or an element of an array that happens to have such a value is no constant.
 *
 * Veltkamp's split, `c = (2^s + 1) * x; high = c - (c - x)`, is found by its shape. Compensated sums and
 * products need no mark: without rounding their corrections are zero, and their totals are still exact.
 *
 * The pass runs before registers are packed into slots, while most of them still have one writer. */
#include "decode/decoder.h"
#include "number/rounding.h"

struct registers {
    const struct program *program;
    bool *varies;                /* by register: its size depends on the kernel's data */
    struct instruction **writer; /* by register; NULL unless exactly one instruction writes it */
};

static bool is_literal(const struct registers *registers, slot_index slot, uint64_t *bits)
{
    if (is_register(slot))
        return false;
    const struct preset *preset =
        &g_array_index(registers->program->presets, struct preset, slot & ~PRESET_BIT);
    *bits = preset->value;
    return preset->kind == PRESET_LITERAL;
}

static bool is_float_operation(const struct instruction *instruction, enum float_opcode code)
{
    return instruction && instruction->code == OP_FLOAT && instruction->real.code == code;
}

static bool is_sum(const struct instruction *instruction)
{
    return instruction && instruction->code == OP_FLOAT && operation_is_sum(&instruction->real);
}

static bool loads_data(const struct access *access)
{
    uint64_t arrays = access->origins & ((UINT64_C(1) << TRACED_PARAMETER_WORDS) - 1);
    bool is_global = access->space == SPACE_GLOBAL || access->space == SPACE_GENERIC;
    return access->space == SPACE_SHARED || (is_global && arrays);
}

/* Up to version 12.4, nvcc spells copysign with masks. */
static bool takes_sign_bit(const struct registers *registers, const struct instruction *instruction)
{
    uint64_t mask = 0;
    return instruction->code == OP_INTEGER && instruction->integer == INTEGER_AND &&
           is_literal(registers, instruction->operands[1], &mask) && mask == type_sign(instruction->type);
}

static bool gives_varying(const struct registers *registers, const struct instruction *instruction)
{
    if (instruction->code == OP_LOAD)
        return loads_data(&instruction->access);
    if (instruction->code != OP_FLOAT && instruction->code != OP_INTEGER)
        return true;
    if (is_sum(instruction) || is_float_operation(instruction, FLOAT_FROM_INTEGER))
        return true;
    /* A constant stays one whatever gives it its sign, and so does a choice between constants. */
    if (is_float_operation(instruction, FLOAT_COPYSIGN))
        return is_marked(registers->varies, instruction->operands[1]);
    bool is_predicate = instruction->result_type.bits == 1;
    if (is_predicate || takes_sign_bit(registers, instruction))
        return false;
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (is_marked(registers->varies, instruction->operands[i]))
            return true;
    return false;
}

/* Loops carry values backward, so the marks spread until none is added. */
static void find_varying(const struct routine *routine, const struct registers *registers)
{
    for (bool grew = true; grew;) {
        grew = false;
        FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
            slot_index result = instruction->result;
            if (is_register(result) && !registers->varies[result] && gives_varying(registers, instruction)) {
                registers->varies[result] = true;
                grew = true;
            }
        }
    }
}

static void find_writers(const struct routine *routine, const struct registers *registers)
{
    g_autofree bool *is_written = g_new0(bool, routine->register_count);
    FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
        slot_index result = instruction->result;
        if (is_register(result)) {
            registers->writer[result] = is_written[result] ? NULL : instruction;
            is_written[result] = true;
        }
    }
}

/* The instruction that computed a value, seen through copies and changes of sign; or NULL. */
static struct instruction *source_of(const struct registers *registers, slot_index slot)
{
    enum { MOST_COPIES = 8 };
    for (int copies = 0; copies < MOST_COPIES && is_register(slot); copies++) {
        struct instruction *writer = registers->writer[slot];
        if (!writer || !(is_move(writer) || is_float_operation(writer, FLOAT_NEG)))
            return writer;
        slot = writer->operands[0];
    }
    return NULL;
}

/* The set of a sum's terms that are, or may turn out to be, constants that round. */
static unsigned constant_terms(const struct registers *registers, const struct instruction *sum)
{
    unsigned terms = 0;
    for (unsigned i = 0; i < sum->operand_count; i++) {
        uint64_t bits = 0;
        slot_index term = sum->operands[i];
        bool is_plain_literal =
            is_literal(registers, term, &bits) && !is_rounding_constant(sum->real.source, bits, true);
        if (operation_adds(&sum->real, i) && !is_marked(registers->varies, term) && !is_plain_literal)
            terms |= 1U << i;
    }
    return terms;
}

/* Whether the instruction may take a constant off one of its operands: it adds one, or works on the bits. */
static bool may_take_constant_off(const struct instruction *instruction)
{
    if (instruction->code == OP_INTEGER)
        return !is_move(instruction) && instruction->integer != INTEGER_SELECT;
    return is_sum(instruction) && instruction->real.constant_terms;
}

static void mark_rounding_sums(const struct routine *routine, const struct registers *registers)
{
    FOR_EACH_INSTRUCTION(instruction, routine->instructions)
        if (is_sum(instruction))
            instruction->real.constant_terms = constant_terms(registers, instruction);
    FOR_EACH_INSTRUCTION(user, routine->instructions) {
        for (unsigned i = 0; may_take_constant_off(user) && i < user->operand_count; i++) {
            struct instruction *sum = source_of(registers, user->operands[i]);
            if (is_sum(sum))
                sum->real.is_taken_off = true;
        }
    }
}

/* Whether the instruction multiplies by 2^s + 1, for an s that cuts a good part of a significand off. */
static bool is_splitting_product(const struct registers *registers, const struct instruction *product)
{
    enum { LEAST_SPLIT = 8 };
    for (unsigned i = 0; is_float_operation(product, FLOAT_MUL) && i < 2; i++) {
        uint64_t bits = 0;
        int exponent = 0;
        if (is_literal(registers, product->operands[i], &bits) &&
            frexp(fabs(format_value(product->real.source, bits)) - 1, &exponent) == 0.5 &&
            exponent > LEAST_SPLIT && exponent <= (int)format_fraction(product->real.source))
            return true;
    }
    return false;
}

static bool is_two_term_sum(const struct instruction *instruction)
{
    return is_float_operation(instruction, FLOAT_ADD) || is_float_operation(instruction, FLOAT_SUB);
}

/* In `high = c - (c - x)` the product c and the inner difference round. The rest is exact, so the low part,
 * `x - high`, keeps all the further digits of x. */
static void mark_split(const struct registers *registers, const struct instruction *high)
{
    for (unsigned i = 0; i < 2; i++) {
        struct instruction *product = source_of(registers, high->operands[i]);
        struct instruction *difference = source_of(registers, high->operands[1 - i]);
        if (!is_splitting_product(registers, product) || !is_two_term_sum(difference))
            continue;
        if (source_of(registers, difference->operands[0]) == product ||
            source_of(registers, difference->operands[1]) == product)
            product->real.always_rounds = difference->real.always_rounds = true;
    }
}

/* The steps of Horner's rule that lead up to an instruction, counted as far as `most`. A step multiplies the
 * one before it and adds a coefficient, which does not vary. */
static unsigned horner_steps(const struct registers *registers, const struct instruction *step, unsigned most)
{
    if (most == 0 || !is_float_operation(step, FLOAT_FMA) || is_marked(registers->varies, step->operands[2]))
        return 0;
    unsigned first = horner_steps(registers, source_of(registers, step->operands[0]), most - 1);
    unsigned second = horner_steps(registers, source_of(registers, step->operands[1]), most - 1);
    return 1 + MAX(first, second);
}

static bool approximates_function(const struct registers *registers, const struct instruction *instruction)
{
    enum { SHORTEST_POLYNOMIAL = 2 };
    enum float_opcode code = instruction->real.code;
    bool is_elementary = instruction->code == OP_FLOAT && code >= FLOAT_SIN && code <= FLOAT_TANH;
    return is_elementary || horner_steps(registers, instruction, SHORTEST_POLYNOMIAL) == SHORTEST_POLYNOMIAL;
}

static bool tests_precision(const struct registers *registers, const struct instruction *comparison)
{
    for (unsigned i = 0; is_float_operation(comparison, FLOAT_COMPARE) && i < 2; i++) {
        const struct instruction *sum = source_of(registers, comparison->operands[i]);
        unsigned order = comparison->real.accepted & (RELATION_LESS | RELATION_GREATER);
        bool is_equality = order != RELATION_LESS && order != RELATION_GREATER;
        for (unsigned term = 0; is_sum(sum) && is_equality && term < sum->operand_count; term++)
            if (operation_adds(&sum->real, term) && sum->operands[term] == comparison->operands[1 - i])
                return true;
    }
    return false;
}

void routine_find_rounding_idioms(const struct routine *routine, const struct program *program)
{
    g_autofree bool *varies = g_new0(bool, routine->register_count);
    g_autofree struct instruction **writer = g_new0(struct instruction *, routine->register_count);
    const struct registers registers = {program, varies, writer};
    find_varying(routine, &registers);
    find_writers(routine, &registers);
    mark_rounding_sums(routine, &registers);
    FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
        if (is_two_term_sum(instruction))
            mark_split(&registers, instruction);
        instruction->real.approximates_function = approximates_function(&registers, instruction);
        instruction->real.tests_precision = tests_precision(&registers, instruction);
    }
}
