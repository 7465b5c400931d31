/* Integer instructions. One loop serves every width and signedness: values are zero-extended to 64 bits. */
#include "base/int128.h"
#include "exec/batch.h"

struct integer_type {
    uint64_t bits, mask, sign; /* `sign` is 0 for an unsigned type */
    uint64_t result_mask, result_sign;
};

static inline uint64_t low_bits(uint64_t count)
{
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

static inline uint64_t sign_bit(struct scalar_type type)
{
    return (uint64_t)(type.kind == SCALAR_SIGNED) << (type.bits - 1);
}

static inline struct integer_type integer_type(struct scalar_type source, struct scalar_type result)
{
    return (struct integer_type){source.bits, low_bits(source.bits), sign_bit(source), low_bits(result.bits),
                                 sign_bit(result)};
}

static inline uint64_t extend(struct integer_type t, uint64_t a)
{
    return ((a & t.mask) ^ t.sign) - t.sign;
}

static inline bool is_less(struct integer_type t, uint64_t a, uint64_t b)
{
    return (a ^ t.sign) < (b ^ t.sign);
}

static inline uint64_t saturate(struct integer_type t, uint64_t a)
{
    if (t.sign && (int64_t)a < 0)
        return (uint64_t)MAX((int64_t)a, (int64_t)-t.result_sign);
    return MIN(a, t.result_mask - t.result_sign);
}

static inline uint64_t multiply_high(struct integer_type t, uint64_t a, uint64_t b)
{
    if (t.bits < 64)
        return extend(t, a) * extend(t, b) >> t.bits;
    return (uint64_t)((t.sign ? (uint128)((int128)(int64_t)a * (int64_t)b) : (uint128)a * b) >> 64);
}

/* Doubles divide 32-bit integers exactly, and in vectors. A GPU gives all ones for a zero divisor. */
static inline uint64_t divide_narrow(struct integer_type t, uint64_t a, uint64_t b)
{
    uint64_t by_zero = -(uint64_t)(b == 0);
    return (uint64_t)(int64_t)((double)(int64_t)extend(t, a) / (double)(int64_t)(extend(t, b) | by_zero)) |
           by_zero;
}

static inline uint64_t divide(struct integer_type t, uint64_t a, uint64_t b)
{
    if (b == 0)
        return UINT64_MAX;
    if (!t.sign)
        return a / b;
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static inline uint64_t carry(struct integer_type t, uint64_t a, uint64_t b, uint64_t c)
{
    return (uint64_t)(((uint128)a + b + c) >> t.bits);
}

static inline uint64_t look_up(uint64_t a, uint64_t b, uint64_t c, uint64_t table)
{
    uint64_t value = 0;
    for (unsigned row = 0; row < 8; row++)
        value |= -(table >> row & 1) & (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return value;
}

static inline uint64_t shift_right(struct integer_type t, uint64_t a, uint64_t count)
{
    uint64_t fill = -(uint64_t)((a & t.sign) != 0);
    return (count < 64 ? (extend(t, a) ^ fill) >> count : 0) ^ fill;
}

static inline uint64_t bit_length(uint64_t a)
{
    return a ? 64 - (uint64_t)__builtin_clzll(a) : 0;
}

static uint64_t find_nth(uint64_t mask, uint64_t base, int32_t offset)
{
    if (offset == 0)
        return base < 32 && (mask >> base & 1) ? base : UINT32_MAX;
    int64_t left = llabs(offset);
    for (uint64_t place = base; place<32; place += offset> 0 ? 1 : UINT64_MAX)
        if ((mask >> place & 1) && --left == 0)
            return place;
    return UINT32_MAX;
}

static uint64_t reverse(struct integer_type t, uint64_t a)
{
    uint64_t value = 0;
    for (uint64_t i = 0; i < t.bits; i++)
        value = value << 1 | (a >> i & 1);
    return value;
}

static inline uint64_t extract(struct integer_type t, uint64_t a, uint64_t place, uint64_t length)
{
    uint64_t field = shift_right(t, a, place) & low_bits(length);
    bool is_negative = t.sign && length && (field >> (MIN(length, 64) - 1) & 1);
    return is_negative ? field | ~low_bits(length) : field;
}

static inline uint64_t insert(uint64_t field, uint64_t base, uint64_t place, uint64_t length)
{
    return place < 64 ? (base & ~(low_bits(length) << place)) | (field & low_bits(length)) << place : base;
}

static inline uint64_t permute(uint64_t bytes, uint64_t selector)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < 4; i++, selector >>= 4) {
        uint64_t byte = bytes >> 8 * (selector & 7) & 0xff;
        value |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return value;
}

typedef void integer_kernel(const struct integer_type *type, struct lanes lanes, uint64_t *result,
                            const uint64_t *const *operands);

#define AS_KERNEL(id, moved, value) \
    VECTORISED static void kernel_##id(const struct integer_type *type, struct lanes lanes, \
                                       uint64_t *result, const uint64_t *const *operands) \
    { \
        const struct integer_type t = *type; \
        const uint64_t *as = operands[0], *bs = operands[1], *cs = operands[2], *ds = operands[3]; \
        FOR_EACH_RUN(run, lanes) { \
            size_t end = run->end; \
            INDEPENDENT_LANES for (size_t lane = run->begin; lane < end; lane++) \
            { \
                G_GNUC_UNUSED uint64_t a = as[lane], b = bs[lane], c = cs[lane], d = ds[lane]; \
                result[lane] = (uint64_t)(value)&t.result_mask; \
            } \
        } \
    }
INTEGER_OPS(AS_KERNEL)

#define AS_ENTRY(id, moved, value) {kernel_##id, moved},
static const struct {
    integer_kernel *kernel;
    unsigned moved;
} OPERATIONS[] = {INTEGER_OPS(AS_ENTRY)};

uint64_t integer_apply(enum integer_opcode code, struct scalar_type type, uint64_t a, uint64_t b)
{
    struct integer_type t = integer_type(type, type);
    uint64_t result = 0;
    OPERATIONS[code].kernel(&t, ONE_LANE, &result, (const uint64_t *[]){&a, &b, &b, &b});
    return result;
}

uint64_t integer_result(const struct instruction *instruction, const uint64_t *operands)
{
    struct integer_type t = integer_type(instruction->type, instruction->result_type);
    uint64_t result = 0;
    OPERATIONS[instruction->integer].kernel(
        &t, ONE_LANE, &result, (const uint64_t *[]){operands, operands + 1, operands + 2, operands + 3});
    return result;
}

unsigned moved_operands(const struct instruction *instruction)
{
    return OPERATIONS[instruction->integer].moved;
}

static void copy_lanes(const struct batch *batch, uint64_t *to, const uint64_t *from, size_t words)
{
    if (to && to != from)
        FOR_EACH_RUN(run, batch->active)
            memcpy(to + run->begin * words, from + run->begin * words,
                   (size_t)(run->end - run->begin) * words * sizeof *to);
}

static void copy_tail(struct batch *batch, slot_index to, slot_index from)
{
    const uint64_t *source = read_column(batch, from).tail;
    if (source)
        copy_lanes(batch, tailed_column(batch, to).tail, source, batch->tail_words);
    else
        drop_tail(batch, to);
}

void copy_slot(struct batch *batch, slot_index to, slot_index from)
{
    copy_lanes(batch, bits_of(batch, to), bits_of(batch, from), 1);
    copy_tail(batch, to, from);
}

VECTORISED static bool has_inexact_lane(const struct batch *batch, slot_index slot)
{
    const uint64_t *tail = read_column(batch, slot).tail;
    uint64_t any = 0;
    FOR_EACH_RUN(run, batch->active)
        for (size_t i = run->begin * batch->tail_words, end = run->end * batch->tail_words; tail && i < end;
             i++)
            any |= tail[i];
    return any != 0;
}

/* Does to each tail word what the instruction does to the bytes of the `moved` operands. */
static void move_tails(struct batch *batch, const struct instruction *instruction, struct integer_type t,
                       unsigned moved)
{
    static const uint64_t exact[MAX_LANES];
    uint64_t gathered[2][MAX_LANES], word_result[MAX_LANES];
    const uint64_t *tails[2], *operands[MAX_FLOAT_OPERANDS];
    for (unsigned i = 0; i < MAX_FLOAT_OPERANDS; i++)
        operands[i] = bits_of(batch, instruction->operands[i]);
    for (unsigned i = 0; i < 2; i++) {
        tails[i] = moved >> i & 1 ? read_column(batch, instruction->operands[i]).tail : NULL;
        if (moved >> i & 1)
            operands[i] = tails[i] ? gathered[i] : exact;
    }
    size_t words = batch->tail_words;
    uint64_t *result = tailed_column(batch, instruction->result).tail;
    t.sign = 0;
    for (size_t word = 0; word < words; word++) {
        for (unsigned i = 0; i < 2; i++)
            if (tails[i])
                FOR_EACH_LANE(lane, batch->active)
                    gathered[i][lane] = tails[i][lane * words + word];
        OPERATIONS[instruction->integer].kernel(&t, batch->active, word_result, operands);
        FOR_EACH_LANE(lane, batch->active)
            result[lane * words + word] = word_result[lane];
    }
}

enum mask_effect { MOVES_BYTES, KEEPS_SIZE, TAKES_SIGN, CUTS_BITS };

/* What AND or XOR with an exact operand does to a float. Its tail does not depend on its sign. */
static enum mask_effect effect_of_mask(const struct batch *batch, const struct instruction *instruction,
                                       slot_index mask)
{
    static const uint64_t LOW_BITS = 0x0101010101010101;
    const uint64_t *masks = bits_of(batch, mask), all = low_bits(instruction->type.bits),
                   sign = all ^ all >> 1;
    uint64_t set = 0, clear = 0, ragged = 0;
    FOR_EACH_LANE(lane, batch->active) {
        set |= masks[lane] & all & ~sign;
        clear |= ~masks[lane] & all & ~sign;
        ragged |= ((masks[lane] & LOW_BITS) * 0xff ^ masks[lane]) & all;
    }
    if (instruction->integer == INTEGER_XOR)
        return set ? CUTS_BITS : KEEPS_SIZE;
    if (!clear)
        return KEEPS_SIZE;
    if (!set)
        return TAKES_SIGN;
    return ragged ? CUTS_BITS : MOVES_BYTES;
}

/* Whether an instruction with one inexact operand can change only that float's sign and exponent, which is
 * how math libraries scale by a power of two. A 32-bit word may be an f32, or the high half of an f64. */
static bool only_rescales(const struct batch *batch, const struct instruction *instruction, unsigned inexact)
{
    enum integer_opcode code = instruction->integer;
    unsigned width = instruction->type.bits;
    bool is_symmetric = code == INTEGER_ADD || code == INTEGER_AND || code == INTEGER_OR;
    bool has_one_float = inexact == 1 || (inexact == 2 && is_symmetric);
    if (!has_one_float || !(is_symmetric || code == INTEGER_SUB) || width < 32)
        return false;
    const uint64_t *others = bits_of(batch, instruction->operands[2 - inexact]);
    uint64_t significand = low_bits(width - 12), neutral = code == INTEGER_AND ? significand : 0;
    FOR_EACH_LANE(lane, batch->active)
        if ((others[lane] & significand) != neutral)
            return false;
    return true;
}

static void rescale_tails(struct batch *batch, const struct instruction *instruction, slot_index value)
{
    const struct number_system *numbers = &batch->options->numbers;
    copy_tail(batch, instruction->result, value);
    if (!numbers->rescale)
        return;
    const uint64_t *a = bits_of(batch, instruction->operands[0]),
                   *b = bits_of(batch, instruction->operands[1]);
    FOR_EACH_LANE(lane, batch->active)
        numbers->rescale(numbers, instruction->type.bits, bits_of(batch, value)[lane],
                         integer_apply(instruction->integer, instruction->type, a[lane], b[lane]),
                         tail_of(batch, instruction->result) + lane * batch->tail_words);
}

static void settle_tails(struct batch *batch, const struct instruction *instruction,
                         const struct integer_type *t)
{
    unsigned inexact = 0, moved = moved_operands(instruction);
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if ((batch->registers.columns.flags[instruction->operands[i]] & HAS_TAIL) &&
            has_inexact_lane(batch, instruction->operands[i]))
            inexact |= 1U << i;
    if ((instruction->integer == INTEGER_AND || instruction->integer == INTEGER_XOR) &&
        (inexact == 1 || inexact == 2)) {
        enum mask_effect effect = effect_of_mask(batch, instruction, instruction->operands[2 - inexact]);
        if (effect == KEEPS_SIZE) {
            copy_tail(batch, instruction->result, instruction->operands[inexact - 1]);
            return;
        }
        moved = effect == MOVES_BYTES ? inexact : 0;
        inexact = effect == TAKES_SIGN ? 0 : inexact;
    }
    bool masks_bytes = instruction->integer == INTEGER_AND && moved;
    if (!masks_bytes && only_rescales(batch, instruction, inexact)) {
        rescale_tails(batch, instruction, instruction->operands[inexact - 1]);
        return;
    }
    if (inexact && !(inexact & ~moved)) {
        move_tails(batch, instruction, *t, moved);
        return;
    }
    /* A comparison of bits, as in a compare-and-swap loop, makes no new value. */
    if (inexact && instruction->result_type.bits > 1)
        note_once(batch, FINDING_LOST_PRECISION, instruction);
    drop_tail(batch, instruction->result);
}

void execute_integer(struct batch *batch, const struct instruction *instruction)
{
    if (is_move(instruction)) {
        copy_slot(batch, instruction->result, instruction->operands[0]);
        return;
    }
    struct integer_type t = integer_type(instruction->type, instruction->result_type);
    if (batch->tail_words)
        settle_tails(batch, instruction, &t);
    const slot_index *slots = instruction->operands;
    OPERATIONS[instruction->integer].kernel(
        &t, batch->active, bits_of(batch, instruction->result),
        (const uint64_t *[]){bits_of(batch, slots[0]), bits_of(batch, slots[1]), bits_of(batch, slots[2]),
                             bits_of(batch, slots[3])});
}
