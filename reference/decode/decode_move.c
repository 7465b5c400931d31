/* Moves, selections and conversions. */
#include "decode/address.h"
#include "decode/decoder.h"

#include <math.h>

/* Joins 2 or 4 values, the first lowest, into one of the type. */
static slot_index pack_list(struct decoder *decoder, const struct ptx_operand *elements, size_t count,
                            struct scalar_type type)
{
    if (count == 1)
        return read_value(decoder, elements, type);
    struct scalar_type half = bit_type(type.bits / 2);
    slot_index low = pack_list(decoder, elements, count / 2, half);
    return emit_pack(decoder, low, pack_list(decoder, elements + count / 2, count / 2, half), half.bits);
}

/* With a list in braces on one side, a move packs or unpacks. */
static void decode_mov(struct decoder *decoder)
{
    struct scalar_type type = take_type(decoder, NULL);
    const struct ptx_operand *to = operand_at(decoder, 0), *from = operand_at(decoder, 1);
    const struct ptx_operand *list = to->kind == OPERAND_LIST ? to : from;
    if (list->kind != OPERAND_LIST) {
        write_result(decoder, read_value(decoder, from, type), type);
    } else if ((list->count != 2 && list->count != 4) || type.bits < 8 * list->count) {
        refuse(decoder, "a vector of %zu", list->count);
    } else if (list == from) {
        write_result(decoder, pack_list(decoder, from->elements, from->count, type), type);
    } else {
        slot_index whole = read_value(decoder, from, type);
        unsigned bits = type.bits / (unsigned)to->count;
        for (unsigned i = 0; i < to->count; i++)
            write_value(decoder, &to->elements[i], emit_part(decoder, whole, i, bits), bit_type(bits));
    }
}

static void decode_selp(struct decoder *decoder)
{
    struct scalar_type type = take_type(decoder, NULL);
    slot_index chosen = emit_integer(decoder, INTEGER_SELECT, bit_type(type.bits),
                                     SLOTS(read_operand(decoder, 1, type), read_operand(decoder, 2, type),
                                           read_operand(decoder, 3, PREDICATE)));
    write_result(decoder, chosen, type);
}

static slot_index convert_float(struct decoder *decoder, struct float_op op, bool rectifies, size_t operand)
{
    slot_index value = emit_float(decoder, op, SLOTS(read_operand(decoder, operand, op.source)));
    return rectifies ? emit_rectify(decoder, value, op.result) : value;
}

static enum float_opcode conversion_between(struct scalar_type from, struct scalar_type to,
                                            bool rounds_to_whole)
{
    if (!is_float(from))
        return FLOAT_FROM_INTEGER;
    if (!is_float(to))
        return FLOAT_TO_INTEGER;
    return rounds_to_whole ? FLOAT_ROUND_TO_INTEGER : FLOAT_CONVERT;
}

enum { BITS_BELOW_TF32 = 13 };

slot_index emit_tf32(struct decoder *decoder, slot_index bits, slot_index increment)
{
    slot_index infinity = literal(decoder, f32_bits(INFINITY));
    slot_index exponent = emit_integer(decoder, INTEGER_AND, U32, SLOTS(bits, infinity));
    slot_index is_finite = emit_integer_relation(decoder, RELATION_LESS, U32, exponent, infinity);
    increment = emit_integer(decoder, INTEGER_SELECT, U32, SLOTS(increment, literal(decoder, 0), is_finite));
    slot_index sum = emit_integer(decoder, INTEGER_ADD, U32, SLOTS(bits, increment));
    return emit_integer(decoder, INTEGER_AND, U32,
                        SLOTS(sum, literal(decoder, UINT32_MAX << BITS_BELOW_TF32)));
}

/* It rounds to nearest with ties away from zero, or with ties to even, or toward zero. The last two give one
 * NaN for all. */
static void decode_cvt_to_tf32(struct decoder *decoder)
{
    enum { TIES_AWAY, TIES_TO_EVEN, HALF = 1 << (BITS_BELOW_TF32 - 1) };
    int rounding = take_one_of(decoder, "rna rn rz");
    slot_index bits = read_operand(decoder, 1, take_type(decoder, NULL));
    slot_index increment = literal(decoder, rounding == TIES_AWAY ? HALF : 0);
    if (rounding == TIES_TO_EVEN)
        increment =
            emit_integer(decoder, INTEGER_ADD, U32,
                         SLOTS(emit_part(decoder, bits, BITS_BELOW_TF32, 1), literal(decoder, HALF - 1)));
    if (rounding != TIES_AWAY) {
        slot_index largest = literal(decoder, INT32_MAX),
                   size = emit_integer(decoder, INTEGER_AND, U32, SLOTS(bits, largest));
        slot_index is_nan =
            emit_integer_relation(decoder, RELATION_GREATER, U32, size, literal(decoder, f32_bits(INFINITY)));
        bits = emit_integer(decoder, INTEGER_SELECT, U32, SLOTS(largest, bits, is_nan));
    }
    write_result(decoder, emit_tf32(decoder, bits, increment), U32);
}

/* A conversion to a pair such as .f16x2 has two sources, of which the first gives the high half. */
static void decode_cvt(struct decoder *decoder)
{
    if (take(decoder, "tf32")) {
        decode_cvt_to_tf32(decoder);
        return;
    }
    unsigned parts = 1;
    struct scalar_type to = take_type(decoder, &parts), from = take_type(decoder, NULL);
    bool saturate = take(decoder, "sat");
    if (!is_float(to) && !is_float(from)) {
        enum integer_opcode code = saturate ? INTEGER_SATURATE : INTEGER_CONVERT;
        write_result(decoder, emit_convert(decoder, code, from, to, SLOTS(read_operand(decoder, 1, from))),
                     to);
        return;
    }

    /* Both lists are in the order of enum rounding. */
    int whole = take_one_of(decoder, "rni rzi rmi rpi"), rounding = take_one_of(decoder, "rn rz rm rp");
    struct float_op op = {.code = conversion_between(from, to, whole >= 0),
                          .result = to,
                          .source = from,
                          .rounding = (enum rounding)MAX(MAX(whole, rounding), 0),
                          .ftz = take(decoder, "ftz"),
                          .saturate = saturate};
    bool rectifies = take(decoder, "relu");
    slot_index value = convert_float(decoder, op, rectifies, 1);
    if (parts == 2)
        value = emit_pack(decoder, convert_float(decoder, op, rectifies, 2), value, to.bits);
    write_result(decoder, value, to);
}

static uint64_t zone_of(enum ptx_space space)
{
    switch (space) {
    case SPACE_SHARED: return ZONE_SHARED;
    case SPACE_LOCAL: return ZONE_LOCAL;
    default: return 0;
    }
}

/* An address in shared or local space counts from the start of that space's zone. The others are generic. */
static void decode_cvta(struct decoder *decoder)
{
    enum integer_opcode code = take(decoder, "to") ? INTEGER_SUB : INTEGER_ADD;
    uint64_t start = zone_start(zone_of(take_space(decoder)));
    struct scalar_type type = take_type(decoder, NULL);
    slot_index address = read_operand(decoder, 1, type);
    if (start)
        address = emit_integer(decoder, code, type, SLOTS(address, literal(decoder, start)));
    write_result(decoder, address, type);
}

static slot_index emit_is_within(struct decoder *decoder, slot_index address, uint64_t start, uint64_t size)
{
    slot_index offset = emit_integer(decoder, INTEGER_SUB, U64, SLOTS(address, literal(decoder, start)));
    return emit_integer_relation(decoder, RELATION_LESS, U64, offset, literal(decoder, size));
}

/* Constant variables lie anywhere among the others, so each is tried. */
static slot_index emit_is_constant(struct decoder *decoder, slot_index address)
{
    const struct ptx_module *module = decoder->module;
    slot_index any = literal(decoder, 0);
    for (guint i = 0; i < module->variables->len; i++) {
        const struct ptx_variable *variable = module->variables->pdata[i];
        if (variable->space != SPACE_CONST)
            continue;
        uint64_t start = symbol_address(module, decoder->options.variable_addresses, variable->name);
        any = emit_integer(decoder, INTEGER_OR, PREDICATE,
                           SLOTS(any, emit_is_within(decoder, address, start, variable->size)));
    }
    return any;
}

/* As on a GPU, every address outside the shared and the local zone counts as global. */
static slot_index emit_is_in_space(struct decoder *decoder, slot_index address, enum ptx_space space)
{
    G_STATIC_ASSERT(ZONE_LOCAL == ZONE_SHARED + 1);
    if (space == SPACE_CONST)
        return emit_is_constant(decoder, address);
    if (space == SPACE_GLOBAL) {
        slot_index is_private = emit_is_within(decoder, address, zone_start(ZONE_SHARED), zone_start(2));
        return emit_integer(decoder, INTEGER_XOR, PREDICATE, SLOTS(is_private, literal(decoder, 1)));
    }
    uint64_t zone = space == SPACE_PARAM ? ZONE_PARAMETERS : zone_of(space);
    return emit_is_within(decoder, address, zone_start(zone), zone_start(1));
}

static void decode_isspacep(struct decoder *decoder)
{
    enum ptx_space space = take_space(decoder);
    write_result(decoder, emit_is_in_space(decoder, read_operand(decoder, 1, U64), space), PREDICATE);
}

bool decode_move(struct decoder *decoder)
{
    static const struct statement_decoder table[] = {
        {"mov", decode_mov},   {"selp", decode_selp},         {"cvt", decode_cvt},
        {"cvta", decode_cvta}, {"isspacep", decode_isspacep}, {0},
    };
    return decode_from(decoder, table);
}
