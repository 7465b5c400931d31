#include "infer/float_tags.h"

#include "base/floats.h"

enum { TAGS_A_WORD = 8 / BYTES_A_TAG };

static float_tag tag_of(struct scalar_type type)
{
    if (type.kind == SCALAR_BFLOAT)
        return ELEMENT_BF16 + 1;
    if (type.bits == 16)
        return ELEMENT_F16 + 1;
    return (type.bits == 32 ? ELEMENT_F32 : ELEMENT_F64) + 1;
}

static unsigned compute_and_tag(G_GNUC_UNUSED const struct number_system *system, const struct float_op *op,
                                struct lanes lanes, struct column result, const struct column *operands)
{
    struct number_system native = number_native();
    native.select(&native, op)(&native, op, lanes, (struct column){result.bits, NULL}, operands);
    struct scalar_type type = op->function ? math_function_result(op->function) : op->result;
    if (!result.tail)
        return 0;
    uint64_t in_every_byte = tag_of(type) * UINT64_C(0x0101010101010101) >> (64 - type.bits);
    FOR_EACH_LANE(lane, lanes)
        result.tail[lane] = type_is_float(type) ? in_every_byte : 0;
    return 0;
}

static float_kernel *select_tagging(G_GNUC_UNUSED const struct number_system *system,
                                    const struct float_op *op)
{
    struct number_system native = number_native();
    return native.select(&native, op) ? compute_and_tag : NULL;
}

/* In place of a residual: the tags of a word, a byte each. Bytes that shifts have mixed up give no tag. */
static double tags_in_word(G_GNUC_UNUSED const struct number_system *system,
                           G_GNUC_UNUSED struct scalar_type type, G_GNUC_UNUSED uint64_t bits,
                           const uint64_t *tail)
{
    uint32_t tags = 0;
    for (unsigned i = 0; i < TAGS_A_WORD; i++) {
        uint8_t low = (uint8_t)(*tail >> 16 * i), high = (uint8_t)(*tail >> (16 * i + 8));
        bool is_tag =
            low == high && low > 0 && low <= ELEMENT_TYPE_COUNT && element_is_float(type_of_tag(low));
        tags |= (uint32_t)(is_tag ? low : 0) << 8 * i;
    }
    return tags;
}

struct number_system tagging_numbers(void)
{
    return (struct number_system){.tail_words = 1, .select = select_tagging, .residual = tags_in_word};
}

void read_float_tags(const struct machine *machine, uint64_t address, size_t size, float_tag *tags)
{
    struct machine_range range = machine_range(machine, address, size);
    for (size_t offset = 0; offset < size; offset += 8) {
        uint32_t in_word = (uint32_t)machine_residual(&range, offset, TYPE_F64);
        for (size_t i = offset / BYTES_A_TAG; in_word && i < size / BYTES_A_TAG; i++, in_word >>= 8)
            if ((uint8_t)in_word)
                tags[i] = (uint8_t)in_word;
    }
}
