/* Barriers, and the instructions by which threads exchange values. Only syncs block: an exchange puts
 * each lane's value in SLOT_EXCHANGE, waits, reads the others' values, and waits again. */
#include "decode/decoder.h"

static slot_index emit_collective(struct decoder *decoder, enum collective_opcode code,
                                  struct scalar_type result, const slot_index *operands)
{
    struct instruction *instruction = emit(decoder, OP_COLLECTIVE, operands);
    instruction->collective = code;
    return give_result(decoder, instruction, result);
}

static slot_index emit_reduction(struct decoder *decoder, enum integer_opcode code, struct scalar_type type,
                                 slot_index mask)
{
    struct instruction *instruction = emit(decoder, OP_COLLECTIVE, SLOTS(EXCHANGE, mask));
    instruction->collective = mask == NO_SLOT ? BLOCK_REDUCE : WARP_REDUCE;
    instruction->integer = code;
    instruction->type = type;
    return give_result(decoder, instruction, type);
}

static slot_index emit_active_mask(struct decoder *decoder)
{
    emit(decoder, OP_WARP_SYNC, NULL);
    return emit_collective(decoder, ACTIVE_MASK, U32, NULL);
}

/* Returns the member mask. The forms without .sync take the lanes that happen to be there. */
static slot_index offer_to_warp(struct decoder *decoder, slot_index value, size_t mask_operand)
{
    slot_index mask =
        take(decoder, "sync") ? read_operand(decoder, mask_operand, U32) : emit_active_mask(decoder);
    emit_move(decoder, EXCHANGE, value);
    emit(decoder, OP_WARP_SYNC, SLOTS(mask));
    return mask;
}

static void finish_in_warp(struct decoder *decoder, slot_index mask, slot_index first,
                           struct scalar_type type, slot_index second)
{
    emit(decoder, OP_WARP_SYNC, SLOTS(mask));
    write_pair(decoder, first, type, second);
}

static void decode_shuffle(struct decoder *decoder)
{
    int mode = take_one_of(decoder, "up down bfly idx");
    enum collective_opcode code = (enum collective_opcode)(SHUFFLE_UP + MAX(mode, 0));
    struct scalar_type type = take_type(decoder, NULL);
    slot_index lane = read_operand(decoder, 2, U32), clamp = read_operand(decoder, 3, U32);
    slot_index mask = offer_to_warp(decoder, read_operand(decoder, 1, type), 4);
    slot_index value = emit_collective(decoder, code, type, SLOTS(EXCHANGE, mask, lane, clamp));
    slot_index in_range = emit_collective(decoder, code, PREDICATE, SLOTS(EXCHANGE, mask, lane, clamp));
    finish_in_warp(decoder, mask, value, type, in_range);
}

void emit_gather(struct decoder *decoder, slot_index value, struct scalar_type type, const slot_index *givers,
                 unsigned count, slot_index *taken)
{
    slot_index all = literal(decoder, UINT32_MAX), last = literal(decoder, 31);
    emit_move(decoder, EXCHANGE, value);
    emit(decoder, OP_WARP_SYNC, SLOTS(all));
    for (unsigned i = 0; i < count; i++)
        taken[i] = emit_collective(decoder, SHUFFLE_INDEX, bit_type(type.bits),
                                   SLOTS(EXCHANGE, all, givers[i], last));
    emit(decoder, OP_WARP_SYNC, SLOTS(all));
}

static slot_index emit_all_equal(struct decoder *decoder, slot_index mask)
{
    slot_index least = emit_reduction(decoder, INTEGER_MIN, U64, mask);
    return emit_convert(decoder, INTEGER_EQUAL, U64, PREDICATE,
                        SLOTS(least, emit_reduction(decoder, INTEGER_MAX, U64, mask)));
}

static void decode_vote(struct decoder *decoder)
{
    struct scalar_type type = take_type(decoder, NULL);
    slot_index mask = offer_to_warp(decoder, read_operand(decoder, 1, PREDICATE), 2);
    slot_index value = NO_SLOT;
    if (take(decoder, "ballot"))
        value = emit_collective(decoder, WARP_BALLOT, U32, SLOTS(EXCHANGE, mask));
    else if (take(decoder, "uni"))
        value = emit_all_equal(decoder, mask);
    else
        value = emit_reduction(decoder, take_one_of(decoder, "all any") == 0 ? INTEGER_AND : INTEGER_OR, type,
                               mask);
    finish_in_warp(decoder, mask, value, type, value);
}

static void decode_match(struct decoder *decoder)
{
    slot_index mask = offer_to_warp(decoder, read_operand(decoder, 1, take_type(decoder, NULL)), 2);
    slot_index alike = emit_collective(decoder, WARP_MATCH, U32, SLOTS(EXCHANGE, mask)), all_equal = alike;
    if (take_one_of(decoder, "all any") == 0) {
        all_equal = emit_all_equal(decoder, mask);
        alike = emit_integer(decoder, INTEGER_SELECT, U32, SLOTS(alike, literal(decoder, 0), all_equal));
    }
    finish_in_warp(decoder, mask, alike, U32, all_equal);
}

static void decode_redux(struct decoder *decoder)
{
    static const enum integer_opcode codes[] = {INTEGER_ADD, INTEGER_MIN, INTEGER_MAX,
                                                INTEGER_AND, INTEGER_OR,  INTEGER_XOR};
    int operation = take_one_of(decoder, "add min max and or xor");
    struct scalar_type type = take_type(decoder, NULL);
    if (is_float(type))
        refuse(decoder, "this type");
    slot_index mask = offer_to_warp(decoder, read_operand(decoder, 1, type), 2);
    slot_index value = emit_reduction(decoder, codes[MAX(operation, 0)], type, mask);
    finish_in_warp(decoder, mask, value, type, value);
}

static void decode_activemask(struct decoder *decoder)
{
    write_result(decoder, emit_active_mask(decoder), take_type(decoder, NULL));
}

slot_index emit_live_lanes(struct decoder *decoder, slot_index mask)
{
    emit_move(decoder, EXCHANGE, literal(decoder, 1));
    emit(decoder, OP_WARP_SYNC, SLOTS(mask));
    slot_index live = emit_collective(decoder, WARP_BALLOT, U32, SLOTS(EXCHANGE, mask));
    emit(decoder, OP_WARP_SYNC, SLOTS(mask));
    return live;
}

void emit_warp_barrier(struct decoder *decoder, slot_index mask)
{
    emit(decoder, OP_WARP_SYNC, SLOTS(mask))->orders_memory = true;
}

static void decode_elect(struct decoder *decoder)
{
    take(decoder, "sync");
    slot_index reversed = emit_integer(decoder, INTEGER_REVERSE, U32,
                                       SLOTS(emit_live_lanes(decoder, read_operand(decoder, 1, U32))));
    slot_index first = emit_integer(decoder, INTEGER_LEADING_ZEROS, U32, SLOTS(reversed));
    write_pair(decoder, first, U32,
               emit_integer_relation(decoder, RELATION_EQUAL, U32, first, special(decoder, SPECIAL_LANE)));
}

static void emit_barrier(struct decoder *decoder, const struct ptx_operand *number, bool aligned)
{
    struct instruction *barrier = emit(decoder, OP_BARRIER, NULL);
    barrier->target = (uint32_t)number->value;
    barrier->aligned = aligned;
}

static void decode_block_vote(struct decoder *decoder, bool aligned)
{
    if (decoder->statement->operand_count > 3)
        refuse(decoder, "a vote in part of a block");
    enum integer_opcode code = INTEGER_ADD;
    if (!take(decoder, "popc"))
        code = take_one_of(decoder, "and or") == 0 ? INTEGER_AND : INTEGER_OR;
    struct scalar_type type = take_type(decoder, NULL);
    emit_move(decoder, EXCHANGE, read_operand(decoder, 2, PREDICATE));
    emit_barrier(decoder, operand_at(decoder, 1), aligned);
    slot_index value = emit_reduction(decoder, code, type, NO_SLOT);
    emit(decoder, OP_BARRIER, NULL);
    write_result(decoder, value, type);
}

static void decode_barrier(struct decoder *decoder)
{
    take(decoder, "cta");
    take(decoder, "sync");
    bool aligned = take(decoder, "aligned") || is_mnemonic(decoder, "bar");
    if (take(decoder, "warp"))
        emit_warp_barrier(decoder, read_operand(decoder, 0, U32));
    else if (take(decoder, "cluster"))
        refuse(decoder, "thread block clusters");
    else if (take(decoder, "red"))
        decode_block_vote(decoder, aligned);
    else if (decoder->statement->operand_count > 1)
        decode_named_barrier(decoder, !take(decoder, "arrive"));
    else
        emit_barrier(decoder, operand_at(decoder, 0), aligned);
}

bool decode_sync(struct decoder *decoder)
{
    static const struct statement_decoder table[] = {
        {"shfl", decode_shuffle},          {"vote", decode_vote},   {"match", decode_match},
        {"redux", decode_redux},           {"bar", decode_barrier}, {"barrier", decode_barrier},
        {"activemask", decode_activemask}, {"elect", decode_elect}, {0},
    };
    return decode_from(decoder, table);
}
