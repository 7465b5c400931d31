/* Floating-point arithmetic. */
#include "decode/decoder.h"

static bool has_float_type(const char *opcode)
{
    static const char *const types[] = {"f64", "f32", "f16", "bf16", "f16x2", "bf16x2", "f32x2"};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (ptx_has_modifier(opcode, types[i]))
            return true;
    return false;
}

slot_index emit_rectify(struct decoder *decoder, slot_index value, struct scalar_type type)
{
    struct float_op maximum = {.code = FLOAT_MAX, .result = type, .source = type, .propagates_nan = true};
    return emit_float(decoder, maximum, SLOTS(value, literal(decoder, 0)));
}

static struct float_op take_float_modifiers(struct decoder *decoder, enum float_opcode code,
                                            struct scalar_type type)
{
    int rounding = take_one_of(decoder, "rn rz rm rp"); /* in the order of enum rounding */
    return (struct float_op){.code = code,
                             .result = type,
                             .source = type,
                             .rounding = rounding < 0 ? ROUND_NEAREST : (enum rounding)rounding,
                             .ftz = take(decoder, "ftz"),
                             .saturate = take(decoder, "sat"),
                             .approximate = take(decoder, "approx"),
                             .full_range = take(decoder, "full"),
                             .propagates_nan = take(decoder, "NaN")};
}

/* A type such as .f16x2 is a pair in one register. Each of its parts gets an operation, and the results are
 * packed again. */
static void decode_arithmetic(struct decoder *decoder, enum float_opcode code, unsigned operand_count)
{
    unsigned parts = 1;
    struct scalar_type type = take_type(decoder, &parts), whole = parts == 1 ? type : bit_type(2 * type.bits);
    struct float_op op = take_float_modifiers(decoder, code, type);
    bool rectifies = take(decoder, "relu");
    /* From sm_100, min and max take a third operand. */
    bool has_third = (code == FLOAT_MIN || code == FLOAT_MAX) && decoder->statement->operand_count == 4;

    slot_index results[2] = {0};
    for (unsigned part = 0; part < parts; part++) {
        slot_index operands[] = {NO_SLOT, NO_SLOT, NO_SLOT, NO_SLOT};
        for (unsigned i = 0; i < operand_count; i++) {
            operands[i] = read_operand(decoder, i + 1, whole);
            if (parts == 2)
                operands[i] = emit_part(decoder, operands[i], part, type.bits);
        }
        results[part] = emit_float(decoder, op, operands);
        if (rectifies)
            results[part] = emit_rectify(decoder, results[part], type);
    }
    if (has_third)
        results[0] = emit_float(decoder, op, SLOTS(results[0], read_operand(decoder, 3, type)));
    write_result(decoder, parts == 1 ? results[0] : emit_pack(decoder, results[0], results[1], type.bits),
                 type);
}

bool decode_float(struct decoder *decoder)
{
    static const struct {
        const char *mnemonic;
        enum float_opcode code;
        unsigned operand_count;
    } table[] = {
        {"add", FLOAT_ADD, 2},           {"sub", FLOAT_SUB, 2},   {"mul", FLOAT_MUL, 2},
        {"fma", FLOAT_FMA, 3},           {"mad", FLOAT_FMA, 3},   {"div", FLOAT_DIV, 2},
        {"rcp", FLOAT_RCP, 1},           {"sqrt", FLOAT_SQRT, 1}, {"rsqrt", FLOAT_RSQRT, 1},
        {"neg", FLOAT_NEG, 1},           {"abs", FLOAT_ABS, 1},   {"min", FLOAT_MIN, 2},
        {"max", FLOAT_MAX, 2},           {"sin", FLOAT_SIN, 1},   {"cos", FLOAT_COS, 1},
        {"ex2", FLOAT_EX2, 1},           {"lg2", FLOAT_LG2, 1},   {"tanh", FLOAT_TANH, 1},
        {"copysign", FLOAT_COPYSIGN, 2},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        if (is_mnemonic(decoder, table[i].mnemonic) && has_float_type(decoder->statement->opcode)) {
            decode_arithmetic(decoder, table[i].code, table[i].operand_count);
            return true;
        }
    }
    return false;
}
