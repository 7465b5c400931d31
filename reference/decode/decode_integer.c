/* Integer arithmetic and bit work. The rarer instructions are spelled out in the common ones. */
#include "decode/decoder.h"

/* Instructions that are one operation. In `operands`, t has the statement's type and u is a u32. */
static const struct simple_form {
    const char *mnemonic;
    enum integer_opcode code;
    char operands[MAX_FLOAT_OPERANDS + 1];
    unsigned result_bits; /* 0: the type's */
} SIMPLE_FORMS[] = {
    {"abs", INTEGER_ABS, "t", 0},          {"and", INTEGER_AND, "tt", 0},
    {"or", INTEGER_OR, "tt", 0},           {"xor", INTEGER_XOR, "tt", 0},
    {"shl", INTEGER_SHIFT_LEFT, "tu", 0},  {"shr", INTEGER_SHIFT_RIGHT, "tu", 0},
    {"popc", INTEGER_POPULATION, "t", 32}, {"clz", INTEGER_LEADING_ZEROS, "t", 32},
    {"brev", INTEGER_REVERSE, "t", 0},     {"bfe", INTEGER_EXTRACT, "tuu", 0},
    {"bfi", INTEGER_INSERT, "ttuu", 0},    {"lop3", INTEGER_LOOKUP, "tttu", 0},
    {"fns", INTEGER_FIND_NTH, "tuu", 0},
};

static void decode_simple(struct decoder *decoder, const struct simple_form *form)
{
    struct scalar_type type = take_type(decoder, NULL);
    struct scalar_type result = form->result_bits ? bit_type(form->result_bits) : type;
    slot_index operands[] = {NO_SLOT, NO_SLOT, NO_SLOT, NO_SLOT, NO_SLOT};
    for (size_t i = 0; form->operands[i]; i++)
        operands[i] = read_operand(decoder, i + 1, form->operands[i] == 't' ? type : U32);
    write_result(decoder, emit_convert(decoder, form->code, type, result, operands), result);
}

/* a + b or a - b, with .sat, and with the carry of addc, subc, madc and .cc. */
static slot_index emit_sum(struct decoder *decoder, enum integer_opcode code, struct scalar_type type,
                           slot_index a, slot_index b)
{
    if (take(decoder, "sat")) {
        slot_index exact =
            emit_integer(decoder, code, S64, SLOTS(widen(decoder, a, type), widen(decoder, b, type)));
        return emit_convert(decoder, INTEGER_SATURATE, S64, type, SLOTS(exact));
    }
    /* A GPU subtracts by adding the complement, so after that its carry is set if nothing was borrowed. */
    bool subtracts = code == INTEGER_SUB;
    slot_index sum = emit_integer(decoder, code, type, SLOTS(a, b)), incoming = literal(decoder, 0);
    bool takes_carry = g_str_has_suffix(decoder->mnemonic, "c");
    if (takes_carry) {
        incoming = subtracts ? emit_not(decoder, decoder->carry) : decoder->carry;
        sum = emit_integer(decoder, code, type, SLOTS(sum, incoming));
    }
    if (take(decoder, "cc")) {
        slot_index outgoing =
            emit_integer(decoder, subtracts ? INTEGER_BORROW : INTEGER_CARRY, type, SLOTS(a, b, incoming));
        emit_move(decoder, decoder->carry, subtracts ? emit_not(decoder, outgoing) : outgoing);
    }
    return sum;
}

/* A type such as .s16x2 is a pair in one register, whose halves are worked on apart. */
static void decode_binary(struct decoder *decoder, enum integer_opcode code)
{
    unsigned parts = 1;
    struct scalar_type type = take_type(decoder, &parts), whole = {type.kind, type.bits * parts};
    bool rectifies = take(decoder, "relu");
    slot_index a = read_operand(decoder, 1, whole), b = read_operand(decoder, 2, whole), results[2] = {0};
    for (unsigned part = 0; part < parts; part++) {
        slot_index x = parts == 1 ? a : emit_part(decoder, a, part, type.bits);
        slot_index y = parts == 1 ? b : emit_part(decoder, b, part, type.bits);
        results[part] = code == INTEGER_ADD || code == INTEGER_SUB
                            ? emit_sum(decoder, code, type, x, y)
                            : emit_integer(decoder, code, type, SLOTS(x, y));
        if (rectifies)
            results[part] =
                emit_integer(decoder, INTEGER_MAX, type, SLOTS(results[part], literal(decoder, 0)));
    }
    write_result(decoder, parts == 1 ? results[0] : emit_pack(decoder, results[0], results[1], type.bits),
                 whole);
}

static void decode_add(struct decoder *decoder)
{
    decode_binary(decoder, INTEGER_ADD);
}

static void decode_sub(struct decoder *decoder)
{
    decode_binary(decoder, INTEGER_SUB);
}

static void decode_extreme(struct decoder *decoder)
{
    decode_binary(decoder, is_mnemonic(decoder, "min") ? INTEGER_MIN : INTEGER_MAX);
}

/* A product has twice the bits of its factors, and an instruction keeps the low half, the high half or both.
 */
enum product_part { PRODUCT_LOW, PRODUCT_HIGH, PRODUCT_WIDE };

/* The product of the low 24 bits has 48, of which .lo keeps the lowest 32 and .hi the highest. */
static slot_index emit_product_24(struct decoder *decoder, struct scalar_type type, enum product_part part,
                                  slot_index a, slot_index b)
{
    slot_index product =
        emit_convert(decoder, INTEGER_MUL, (struct scalar_type){type.kind, 24}, U64, SLOTS(a, b));
    return emit_convert(decoder, INTEGER_SHIFT_RIGHT, U64, U32,
                        SLOTS(product, literal(decoder, part == PRODUCT_HIGH ? 16 : 0)));
}

static void decode_product(struct decoder *decoder)
{
    int named_part = take_one_of(decoder, "lo hi wide");
    enum product_part part = named_part < 0 ? PRODUCT_LOW : (enum product_part)named_part;
    struct scalar_type type = take_type(decoder, NULL);
    struct scalar_type result = {type.kind, part == PRODUCT_WIDE ? MIN(2 * type.bits, 64) : type.bits};
    slot_index a = read_operand(decoder, 1, type), b = read_operand(decoder, 2, type);

    /* The mad that computes every index is worth an operation of its own. */
    bool sets_carry = ptx_has_modifier(decoder->statement->opcode, "cc");
    if (is_mnemonic(decoder, "mad") && part != PRODUCT_HIGH && !sets_carry) {
        slot_index addend = read_operand(decoder, 3, result);
        write_result(decoder, emit_convert(decoder, INTEGER_MAD, type, result, SLOTS(a, b, addend)), result);
        return;
    }
    enum integer_opcode code = part == PRODUCT_HIGH ? INTEGER_MUL_HIGH : INTEGER_MUL;
    slot_index value = g_str_has_suffix(decoder->mnemonic, "24")
                           ? emit_product_24(decoder, type, part, a, b)
                           : emit_convert(decoder, code, type, result, SLOTS(a, b));
    if (g_str_has_prefix(decoder->mnemonic, "mad"))
        value = emit_sum(decoder, INTEGER_ADD, result, value, read_operand(decoder, 3, result));
    write_result(decoder, value, result);
}

static void decode_division(struct decoder *decoder)
{
    struct scalar_type type = take_type(decoder, NULL);
    bool is_narrow = type.bits < 64;
    enum integer_opcode quotient = is_narrow ? INTEGER_DIV_NARROW : INTEGER_DIV;
    enum integer_opcode remainder = is_narrow ? INTEGER_REM_NARROW : INTEGER_REM;
    slot_index a = read_operand(decoder, 1, type), b = read_operand(decoder, 2, type);
    write_result(decoder,
                 emit_integer(decoder, is_mnemonic(decoder, "div") ? quotient : remainder, type, SLOTS(a, b)),
                 type);
}

/* An instruction with one operand, as an operation on a constant and that operand. */
static void decode_with_constant(struct decoder *decoder, enum integer_opcode code, uint64_t constant)
{
    struct scalar_type type = take_type(decoder, NULL);
    slot_index first = literal(decoder, constant), second = read_operand(decoder, 1, type);
    write_result(decoder, emit_integer(decoder, code, type, SLOTS(first, second)), type);
}

static void decode_neg(struct decoder *decoder)
{
    decode_with_constant(decoder, INTEGER_SUB, 0);
}

static void decode_not(struct decoder *decoder)
{
    decode_with_constant(decoder, INTEGER_XOR, UINT64_MAX);
}

static void decode_cnot(struct decoder *decoder)
{
    decode_with_constant(decoder, INTEGER_EQUAL, 0);
}

/* |a - b| + c */
static void decode_sad(struct decoder *decoder)
{
    struct scalar_type type = take_type(decoder, NULL);
    slot_index a = read_operand(decoder, 1, type), b = read_operand(decoder, 2, type);
    slot_index larger = emit_integer(decoder, INTEGER_MAX, type, SLOTS(a, b));
    slot_index smaller = emit_integer(decoder, INTEGER_MIN, type, SLOTS(a, b));
    slot_index distance = emit_integer(decoder, INTEGER_SUB, type, SLOTS(larger, smaller));
    write_result(decoder,
                 emit_integer(decoder, INTEGER_ADD, type, SLOTS(distance, read_operand(decoder, 3, type))),
                 type);
}

/* The place of the highest bit that is no sign bit, or with .shiftamt the shift that takes it to the top.
 * Both are all ones if there is no such bit. */
static void decode_bfind(struct decoder *decoder)
{
    struct scalar_type type = take_type(decoder, NULL);
    slot_index place =
        emit_convert(decoder, INTEGER_FIND_HIGHEST, type, U32, SLOTS(read_operand(decoder, 1, type)));
    if (take(decoder, "shiftamt")) {
        slot_index shift =
            emit_integer(decoder, INTEGER_SUB, U32, SLOTS(literal(decoder, type.bits - 1), place));
        slot_index none =
            emit_convert(decoder, INTEGER_EQUAL, U32, PREDICATE, SLOTS(place, literal(decoder, UINT32_MAX)));
        place = emit_integer(decoder, INTEGER_SELECT, U32, SLOTS(place, shift, none));
    }
    write_result(decoder, place, U32);
}

/* A bit count that is clamped to 32, or wraps there. */
static slot_index read_count(struct decoder *decoder, size_t index, bool wraps)
{
    return emit_integer(decoder, wraps ? INTEGER_AND : INTEGER_MIN, U32,
                        SLOTS(read_operand(decoder, index, U32), literal(decoder, wraps ? 31 : 32)));
}

/* A funnel shift moves two words as one, and keeps one of them. */
static void decode_shf(struct decoder *decoder)
{
    enum integer_opcode code = take_one_of(decoder, "l r") == 0 ? INTEGER_FUNNEL_LEFT : INTEGER_FUNNEL_RIGHT;
    struct scalar_type type = take_type(decoder, NULL);
    slot_index count = read_count(decoder, 3, take_one_of(decoder, "wrap clamp") == 0);
    write_result(decoder,
                 emit_integer(decoder, code, U32,
                              SLOTS(read_operand(decoder, 1, U32), read_operand(decoder, 2, U32), count)),
                 type);
}

/* bmsk makes a mask of some bits at a place, and szext extends a value from its low bits. */
static void decode_field(struct decoder *decoder)
{
    bool wraps = take_one_of(decoder, "wrap clamp") == 0;
    struct scalar_type type = take_type(decoder, NULL);
    slot_index length = read_count(decoder, 2, wraps), zero = literal(decoder, 0);
    slot_index field =
        is_mnemonic(decoder, "bmsk")
            ? emit_integer(decoder, INTEGER_INSERT, type,
                           SLOTS(literal(decoder, UINT32_MAX), zero, read_count(decoder, 1, wraps), length))
            : emit_integer(decoder, INTEGER_EXTRACT, type,
                           SLOTS(read_operand(decoder, 1, type), zero, length));
    write_result(decoder, field, type);
}

/* dp4a multiplies four bytes by four bytes, and dp2a two halves by two of the bytes. Both add the products.
 */
static void decode_dot_product(struct decoder *decoder)
{
    unsigned terms = is_mnemonic(decoder, "dp4a") ? 4 : 2;
    unsigned first_byte = take_one_of(decoder, "lo hi") == 1 ? 2 : 0;
    struct scalar_type left = take_type(decoder, NULL), right = take_type(decoder, NULL);
    slot_index a = read_operand(decoder, 1, U32), b = read_operand(decoder, 2, U32),
               sum = read_operand(decoder, 3, U32);
    left.bits = 32 / terms;
    right.bits = 8;
    for (unsigned i = 0; i < terms; i++) {
        slot_index x = widen(decoder, emit_part(decoder, a, i, left.bits), left);
        slot_index y = widen(decoder, emit_part(decoder, b, first_byte + i, right.bits), right);
        sum = emit_convert(decoder, INTEGER_MAD, S64, U32, SLOTS(x, y, sum));
    }
    write_result(decoder, sum, U32);
}

/* Each nibble of the selector picks one of the eight bytes of two words. */
static void decode_permute(struct decoder *decoder)
{
    /* A mode is four fixed selectors, of which the last operand picks one. */
    static const uint64_t modes[] = {0x6543543243213210, 0x0123701267015670, 0x3333222211110000,
                                     0x3333322232113210, 0x3210221011100000, 0x3232101032321010};
    struct scalar_type type = take_type(decoder, NULL);
    int mode = take_one_of(decoder, "f4e b4e rc8 ecl ecr rc16");
    slot_index selector = read_operand(decoder, 3, type);
    if (mode >= 0) {
        slot_index which = emit_integer(decoder, INTEGER_AND, U32, SLOTS(selector, literal(decoder, 3)));
        slot_index shift = emit_integer(decoder, INTEGER_SHIFT_LEFT, U32, SLOTS(which, literal(decoder, 4)));
        selector =
            emit_integer(decoder, INTEGER_SHIFT_RIGHT, U64, SLOTS(literal(decoder, modes[mode]), shift));
    }
    slot_index low = read_operand(decoder, 1, type), high = read_operand(decoder, 2, type);
    write_result(decoder, emit_integer(decoder, INTEGER_PERMUTE, type, SLOTS(low, high, selector)), type);
}

bool decode_integer(struct decoder *decoder)
{
    static const struct statement_decoder table[] = {
        {"add", decode_add},
        {"addc", decode_add},
        {"sub", decode_sub},
        {"subc", decode_sub},
        {"min", decode_extreme},
        {"max", decode_extreme},
        {"mul", decode_product},
        {"mul24", decode_product},
        {"mad", decode_product},
        {"mad24", decode_product},
        {"madc", decode_product},
        {"div", decode_division},
        {"rem", decode_division},
        {"neg", decode_neg},
        {"not", decode_not},
        {"cnot", decode_cnot},
        {"sad", decode_sad},
        {"bfind", decode_bfind},
        {"shf", decode_shf},
        {"bmsk", decode_field},
        {"szext", decode_field},
        {"dp4a", decode_dot_product},
        {"dp2a", decode_dot_product},
        {"prmt", decode_permute},
        {0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(SIMPLE_FORMS); i++) {
        if (is_mnemonic(decoder, SIMPLE_FORMS[i].mnemonic)) {
            decode_simple(decoder, &SIMPLE_FORMS[i]);
            return true;
        }
    }
    return decode_from(decoder, table);
}
