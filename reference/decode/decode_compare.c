/* Comparisons of integers and floats. Two values stand in one of four relations, and each of PTX's
 * comparisons is the set of those that it accepts. */
#include "base/floats.h"
#include "decode/decoder.h"

enum { LT = RELATION_LESS, EQ = RELATION_EQUAL, GT = RELATION_GREATER, UN = RELATION_UNORDERED };

static enum integer_opcode integer_test(unsigned accepted)
{
    if (accepted == EQ)
        return INTEGER_EQUAL;
    if (accepted == (LT | GT))
        return INTEGER_NOT_EQUAL;
    return accepted & EQ ? INTEGER_LESS_OR_EQUAL : INTEGER_LESS;
}

/* The executor has no "greater", so for that the operands change places. */
slot_index emit_integer_relation(struct decoder *decoder, unsigned accepted, struct scalar_type type,
                                 slot_index a, slot_index b)
{
    return emit_convert(decoder, integer_test(accepted), type, PREDICATE,
                        accepted & LT ? SLOTS(a, b) : SLOTS(b, a));
}

static slot_index emit_relation(struct decoder *decoder, unsigned accepted, struct scalar_type type, bool ftz,
                                slot_index a, slot_index b)
{
    struct float_op op = {
        .code = FLOAT_COMPARE, .result = PREDICATE, .source = type, .ftz = ftz, .accepted = accepted};
    return is_float(type) ? emit_float(decoder, op, SLOTS(a, b))
                          : emit_integer_relation(decoder, accepted, type, a, b);
}

unsigned take_relation(struct decoder *decoder)
{
    static const struct {
        const char *modifier;
        unsigned accepted;
    } comparisons[] = {
        {"eq", EQ},
        {"ne", LT | GT},
        {"lt", LT},
        {"le", LT | EQ},
        {"gt", GT},
        {"ge", GT | EQ},
        {"lo", LT},
        {"ls", LT | EQ},
        {"hi", GT},
        {"hs", GT | EQ},
        {"equ", EQ | UN},
        {"neu", LT | GT | UN},
        {"ltu", LT | UN},
        {"leu", LT | EQ | UN},
        {"gtu", GT | UN},
        {"geu", GT | EQ | UN},
        {"num", LT | EQ | GT},
        {"nan", UN},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(comparisons); i++)
        if (take(decoder, comparisons[i].modifier))
            return comparisons[i].accepted;
    refuse(decoder, "this comparison");
    return EQ;
}

/* Fills `holds` for each part of the operands' type, and returns how many there are. */
static unsigned emit_comparison(struct decoder *decoder, slot_index holds[2])
{
    unsigned accepted = take_relation(decoder), parts = 1;
    struct scalar_type type = take_type(decoder, &parts), whole = parts == 1 ? type : bit_type(2 * type.bits);
    bool ftz = take(decoder, "ftz");
    slot_index a = read_operand(decoder, 1, whole), b = read_operand(decoder, 2, whole);
    for (unsigned part = 0; part < parts; part++) {
        slot_index x = parts == 1 ? a : emit_part(decoder, a, part, type.bits);
        slot_index y = parts == 1 ? b : emit_part(decoder, b, part, type.bits);
        holds[part] = emit_relation(decoder, accepted, type, ftz, x, y);
    }
    return parts;
}

/* Joins a result with the statement's last operand. `logic` is the place in "and or xor", or -1 for none. */
static slot_index combine(struct decoder *decoder, int logic, slot_index predicate)
{
    static const enum integer_opcode codes[] = {INTEGER_AND, INTEGER_OR, INTEGER_XOR};
    if (logic < 0)
        return predicate;
    return emit_integer(decoder, codes[logic], PREDICATE,
                        SLOTS(predicate, read_operand(decoder, 3, PREDICATE)));
}

/* `setp p|q` gives q the opposite of p, or for a pair of halves the result of the second. */
static void decode_setp(struct decoder *decoder)
{
    slot_index holds[2] = {0};
    if (emit_comparison(decoder, holds) == 1)
        holds[1] = emit_not(decoder, holds[0]);
    int logic = take_one_of(decoder, "and or xor");
    write_pair(decoder, combine(decoder, logic, holds[0]), PREDICATE, combine(decoder, logic, holds[1]));
}

/* What `set` writes for true: 1.0 in a float, and all ones in an integer. */
static uint64_t true_in(struct scalar_type type)
{
    if (!is_float(type))
        return UINT64_MAX;
    return format_round_double(type, ROUND_NEAREST, 1);
}

static void decode_set(struct decoder *decoder)
{
    struct scalar_type type = take_type(decoder, &(unsigned){1});
    slot_index results[2] = {0};
    unsigned parts = emit_comparison(decoder, results);
    if (parts == 2)
        type.bits = 16;
    int logic = take_one_of(decoder, "and or xor");
    for (unsigned part = 0; part < parts; part++)
        results[part] = emit_integer(decoder, INTEGER_SELECT, bit_type(type.bits),
                                     SLOTS(literal(decoder, true_in(type)), literal(decoder, 0),
                                           combine(decoder, logic, results[part])));
    write_result(decoder, parts == 1 ? results[0] : emit_pack(decoder, results[0], results[1], 16),
                 parts == 1 ? type : U32);
}

/* The first operand if the third is at least zero, and else the second. */
static void decode_slct(struct decoder *decoder)
{
    struct scalar_type type = take_type(decoder, NULL), tested = take_type(decoder, NULL);
    slot_index holds = emit_relation(decoder, GT | EQ, tested, take(decoder, "ftz"),
                                     read_operand(decoder, 3, tested), literal(decoder, 0));
    write_result(decoder,
                 emit_integer(decoder, INTEGER_SELECT, bit_type(type.bits),
                              SLOTS(read_operand(decoder, 1, type), read_operand(decoder, 2, type), holds)),
                 type);
}

static void decode_testp(struct decoder *decoder)
{
    enum { FINITE = CLASS_ZERO | CLASS_SUBNORMAL | CLASS_NORMAL };
    /* In the order of the modifiers below. PTX counts zeros as normal. */
    static const unsigned accepted[] = {
        FINITE,         CLASS_INFINITE, FINITE | CLASS_INFINITE, CLASS_NAN, CLASS_NORMAL | CLASS_ZERO,
        CLASS_SUBNORMAL};
    int test = take_one_of(decoder, "finite infinite number notanumber normal subnormal");
    struct float_op op = {.code = FLOAT_CLASSIFY,
                          .result = PREDICATE,
                          .source = take_type(decoder, NULL),
                          .accepted = accepted[MAX(test, 0)]};
    write_result(decoder, emit_float(decoder, op, SLOTS(read_operand(decoder, 1, op.source))), PREDICATE);
}

bool decode_compare(struct decoder *decoder)
{
    static const struct statement_decoder table[] = {
        {"setp", decode_setp}, {"set", decode_set}, {"slct", decode_slct}, {"testp", decode_testp}, {0},
    };
    return decode_from(decoder, table);
}
