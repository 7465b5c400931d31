/* Undefined bits in registers. An instruction that only moves bits moves their definedness in the same way,
 * so the members and bit fields of a struct stay apart from its padding however the compiler packs them. Any
 * other instruction spoils the bits of its result that an undefined operand can reach. */
#include "base/floats.h"
#include "exec/batch.h"

static struct taint *taint_column(const struct batch *batch, slot_index slot)
{
    return batch->registers.taints.columns + slot * batch->registers.stride;
}

struct taint taint_of(const struct batch *batch, slot_index slot, size_t lane)
{
    return batch->registers.columns.flags[slot] & HAS_TAINT ? taint_column(batch, slot)[lane]
                                                            : (struct taint){0};
}

static bool has_tainted_lane(const struct taint *taints, struct lanes lanes)
{
    uint64_t any = 0;
    FOR_EACH_LANE(lane, lanes)
        any |= taints[lane].bits;
    return any != 0;
}

void set_taints(struct batch *batch, slot_index slot, const struct taint *taints)
{
    bool was_tainted = batch->registers.columns.flags[slot] & HAS_TAINT;
    bool is_tainted = taints && has_tainted_lane(taints, batch->active);
    if (!was_tainted && !is_tainted)
        return;
    if (is_tainted || !all_lanes_active(batch)) {
        struct taint *column = taint_column(batch, slot);
        if (!was_tainted)
            memset(column, 0, batch->lane_count * sizeof *column);
        FOR_EACH_LANE(lane, batch->active)
            column[lane] = taints ? taints[lane] : (struct taint){0};
        struct lanes all = {1, &(struct lane_run){0, (uint16_t)batch->lane_count}};
        is_tainted = is_tainted || has_tainted_lane(column, all);
    }
    batch->registers.columns.flags[slot] =
        (uint8_t)((batch->registers.columns.flags[slot] & ~HAS_TAINT) | (is_tainted ? HAS_TAINT : 0));
    batch->registers.taints.tainted_slots += (size_t)is_tainted - (size_t)was_tainted;
}

bool is_suspect(const struct batch *batch, const struct instruction *instruction, enum finding_kind kind)
{
    const GArray *suspects = batch->options->suspects;
    for (guint i = 0; suspects && i < suspects->len; i++) {
        const struct finding *suspect = &g_array_index(suspects, struct finding, i);
        bool is_conversion =
            suspect->kind == FINDING_INVALID_CONVERSION || suspect->kind == FINDING_SUSPECT_CONVERSION;
        bool is_here =
            suspect->lost_origin || location_equal(suspect->sites[0].location, instruction->location);
        if (is_here && is_conversion == (kind == FINDING_SUSPECT_CONVERSION))
            return true;
    }
    return false;
}

uint64_t leftover_bits(const struct batch *batch, const struct instruction *instruction, unsigned bits)
{
    /* As floats: small, NaN, huge, huge and negative, 1. Then the integer 1. */
    static const struct {
        uint64_t wide;
        uint32_t narrow;
    } leftovers[LEFTOVER_KINDS] = {{0x3f3f3f3f3f3f3f3f, 0x3f3f3f3f}, {UINT64_MAX, UINT32_MAX},
                                   {0x7f7f7f7f7f7f7f7f, 0x7f7f7f7f}, {0xfefefefefefefefe, 0xfefefefe},
                                   {0x3ff0000000000000, 0x3f800000}, {1, 1}};
    if (!is_suspect(batch, instruction, FINDING_SUSPECT_READ))
        return 0;
    unsigned kind = batch->options->leftover;
    return bits == 64 ? leftovers[kind].wide : leftovers[kind].narrow & ((UINT64_C(1) << bits) - 1);
}

struct mark mark_unwritten(struct batch *batch, const struct instruction *instruction, size_t lane,
                           struct place place, enum mark_stage stage)
{
    struct finding read = finding_at(batch, FINDING_UNWRITTEN, instruction, lane);
    read.place = place;
    return (struct mark){findings_add_origin(batch->launch->machine->findings, &read) % MOST_ORIGINS,
                         (uint16_t)(stage & 7)};
}

/* The optimiser keeps the members of a struct in registers, so there an unset one may be meant as padding. A
 * -G build keeps only scalar variables in registers, and even to copy an unset one is wrong. */
void execute_undefined(struct batch *batch, const struct instruction *instruction)
{
    uint64_t *bits = bits_of(batch, instruction->result);
    uint64_t leftover = leftover_bits(batch, instruction, instruction->result_type.bits);
    FOR_EACH_LANE(lane, batch->active)
        bits[lane] = leftover;
    drop_tail(batch, instruction->result);
    if (!batch->options->finds_unwritten)
        return;
    struct mark mark = mark_unwritten(batch, instruction, batch->active.runs[0].begin,
                                      (struct place){.space = SPACE_REG, .array = -1},
                                      batch->program->is_debug ? MARK_COMPUTED : MARK_PADDING);
    struct taint taints[MAX_LANES];
    FOR_EACH_LANE(lane, batch->active)
        taints[lane] = (struct taint){type_mask(instruction->result_type), mark};
    set_taints(batch, instruction->result, taints);
}

/* One lane's operands. */
struct tainted_operands {
    uint64_t values[MAX_FLOAT_OPERANDS], undefined[MAX_FLOAT_OPERANDS];
    unsigned tainted; /* the set of those with undefined bits */
};

/* A carry takes an undefined bit to all above it. */
static uint64_t from_lowest_up(uint64_t bits)
{
    return bits | -bits;
}

/* What an undefined factor does to a product. The compiler moves bytes up by multiplying with a power of two.
 */
static uint64_t undefined_in_product(const struct tainted_operands *in, bool *only_moves)
{
    for (unsigned i = 0; i < 2; i++) {
        uint64_t factor = in->values[i];
        if (!in->undefined[i] && (factor & (factor - 1)) == 0) {
            *only_moves = factor % 256 == 0;
            return *only_moves ? in->undefined[1 - i] * factor
                               : from_lowest_up(in->undefined[1 - i] * factor);
        }
    }
    return from_lowest_up(in->undefined[0] | in->undefined[1]);
}

/* The undefined bits of an integer result. `only_moves` says whether they are the operands' bits themselves.
 */
static uint64_t undefined_in_integer(const struct instruction *instruction, const struct tainted_operands *in,
                                     bool *only_moves)
{
    uint64_t a = in->values[0], b = in->values[1], in_a = in->undefined[0], in_b = in->undefined[1];
    *only_moves = instruction->integer == INTEGER_AND || instruction->integer == INTEGER_OR;
    switch (instruction->integer) {
    case INTEGER_AND: return (in_a | in_b) & (in_a | a) & (in_b | b);
    case INTEGER_OR: return (in_a | in_b) & (in_a | ~a) & (in_b | ~b);
    case INTEGER_XOR: return in_a | in_b;
    case INTEGER_LOOKUP: return in_a | in_b | in->undefined[2];
    case INTEGER_ADD:
    case INTEGER_SUB: return from_lowest_up(in_a | in_b);
    case INTEGER_MUL: return undefined_in_product(in, only_moves);
    case INTEGER_MAD: return from_lowest_up(undefined_in_product(in, &(bool){false}) | in->undefined[2]);
    case INTEGER_EQUAL:
    case INTEGER_NOT_EQUAL: return (a ^ b) & ~(in_a | in_b) ? 0 : UINT64_MAX;
    default: break;
    }
    unsigned moved = moved_operands(instruction);
    if (in->tainted & ~moved)
        return UINT64_MAX;
    uint64_t operands[MAX_FLOAT_OPERANDS];
    for (unsigned i = 0; i < MAX_FLOAT_OPERANDS; i++)
        operands[i] = moved >> i & 1 ? in->undefined[i] : in->values[i];
    *only_moves = true;
    return integer_result(instruction, operands);
}

/* Whether it puts a defined field beside undefined bits, as the assignment of a bit field does. */
static bool sets_field(const struct instruction *instruction, const struct tainted_operands *in)
{
    if (instruction->integer == INTEGER_INSERT)
        return in->tainted == 2;
    bool has_one_tainted = in->tainted == 1 || in->tainted == 2;
    uint64_t undefined = in->undefined[0] | in->undefined[1];
    return instruction->integer == INTEGER_OR && has_one_tainted && undefined != type_mask(instruction->type);
}

static bool tests_or_clamps(const struct instruction *instruction)
{
    enum integer_opcode code = instruction->integer;
    bool clamps = code == INTEGER_MIN || code == INTEGER_MAX || code == INTEGER_SATURATE;
    return instruction->result_type.bits == 1 || (instruction->code == OP_INTEGER && clamps);
}

static struct taint taint_of_result(const struct batch *batch, const struct instruction *instruction,
                                    size_t lane)
{
    bool selects = instruction->code == OP_INTEGER && instruction->integer == INTEGER_SELECT;
    struct tainted_operands in = {0};
    struct mark mark = {0};
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        struct taint taint = taint_of(batch, instruction->operands[i], lane);
        bool is_passed_over = selects && i == (bits_of(batch, instruction->operands[2])[lane] ? 1U : 0U);
        in.values[i] = bits_of(batch, instruction->operands[i])[lane];
        if (!taint.bits || is_passed_over)
            continue;
        if (!in.tainted || taint.mark.stage > mark.stage)
            mark = taint.mark;
        in.undefined[i] = taint.bits;
        in.tainted |= 1U << i;
    }
    if (!in.tainted)
        return (struct taint){0};

    bool only_moves = false;
    uint64_t bits =
        instruction->code == OP_INTEGER ? undefined_in_integer(instruction, &in, &only_moves) : UINT64_MAX;
    if (mark.stage <= MARK_COPY && !only_moves)
        mark.stage = MARK_COMPUTED;
    else if (mark.stage == MARK_COPY && sets_field(instruction, &in))
        mark.stage = MARK_PADDING;
    else if (mark.stage == MARK_CAST && tests_or_clamps(instruction))
        mark.stage = MARK_TESTED_CAST;
    return (struct taint){bits & type_mask(instruction->result_type), mark};
}

void pass_on_taints(struct batch *batch, const struct instruction *instruction)
{
    unsigned flags = 0;
    for (unsigned i = 0; i < instruction->operand_count; i++)
        flags |= batch->registers.columns.flags[instruction->operands[i]];
    if (!(flags & HAS_TAINT)) {
        set_taints(batch, instruction->result, NULL);
    } else if (is_move(instruction)) {
        set_taints(batch, instruction->result, taint_column(batch, instruction->operands[0]));
    } else {
        struct taint taints[MAX_LANES];
        FOR_EACH_LANE(lane, batch->active)
            taints[lane] = taint_of_result(batch, instruction, lane);
        set_taints(batch, instruction->result, taints);
    }
}

void report_effect(struct batch *batch, const struct instruction *instruction, size_t lane, struct mark mark,
                   enum value_effect effect)
{
    bool is_cast = mark.stage == MARK_CAST || mark.stage == MARK_TESTED_CAST;
    struct finding use =
        finding_at(batch, is_cast ? FINDING_INVALID_CONVERSION : FINDING_UNWRITTEN, instruction, lane);
    use.place.space = SPACE_REG;
    use.lost_origin = true;
    findings_add_effect(batch->launch->machine->findings, mark.origin, &use,
                        mark.stage == MARK_TESTED_CAST ? MIN(effect, VALUE_EFFECT_POSSIBLE) : effect);
}

void report_use(struct batch *batch, const struct instruction *instruction, slot_index slot)
{
    if (!(batch->registers.columns.flags[slot] & HAS_TAINT))
        return;
    bool only_decides = instruction->code == OP_BRANCH || instruction->code == OP_COLLECTIVE;
    bool swaps_whole_value = instruction->code == OP_ATOMIC && instruction->atomic >= ATOMIC_EXCHANGE &&
                             slot != instruction->operands[0];
    const struct taint *taints = taint_column(batch, slot), *reported = NULL;
    FOR_EACH_LANE(lane, batch->active) {
        const struct taint *taint = &taints[lane];
        bool is_news = taint->bits && !(reported && marks_equal(reported->mark, taint->mark));
        if (!is_news || (swaps_whole_value && taint->mark.stage == MARK_PADDING))
            continue;
        report_effect(batch, instruction, lane, taint->mark,
                      only_decides ? VALUE_EFFECT_POSSIBLE : VALUE_EFFECT_CERTAIN);
        reported = taint;
    }
}
