/* The video instructions: arithmetic on the bytes or halves of a word, one at a time or all at once. */
#include "decode/decoder.h"

#include <string.h>

enum video_opcode {
    VIDEO_ADD,
    VIDEO_SUB,
    VIDEO_MIN,
    VIDEO_MAX,
    VIDEO_LEFT,
    VIDEO_RIGHT,
    VIDEO_DISTANCE,
    VIDEO_AVERAGE,
    VIDEO_SET
};

struct video {
    enum video_opcode code;
    struct scalar_type result, sources[2];
    unsigned relation;
    bool saturates, wraps;
};

/* In 64 bits, where nothing that these instructions compute overflows. */
static slot_index emit_exact(struct decoder *decoder, enum integer_opcode code, slot_index a, slot_index b)
{
    return emit_integer(decoder, code, S64, SLOTS(a, b));
}

/* `a` and `b` are widened, so nothing overflows before the result is cut to `bits`. */
static slot_index compute(struct decoder *decoder, const struct video *video, slot_index a, slot_index b,
                          unsigned bits)
{
    static const enum integer_opcode codes[] = {INTEGER_ADD, INTEGER_SUB,        INTEGER_MIN,
                                                INTEGER_MAX, INTEGER_SHIFT_LEFT, INTEGER_SHIFT_RIGHT};
    slot_index value = 0;
    if (video->code == VIDEO_LEFT || video->code == VIDEO_RIGHT)
        b = emit_exact(decoder, video->wraps ? INTEGER_AND : INTEGER_MIN, b,
                       literal(decoder, video->wraps ? 31 : 32));
    if (video->code == VIDEO_SET) {
        value = emit_integer_relation(decoder, video->relation, S64, a, b);
    } else if (video->code == VIDEO_DISTANCE) {
        value = emit_integer(decoder, INTEGER_ABS, S64, SLOTS(emit_exact(decoder, INTEGER_SUB, a, b)));
    } else if (video->code == VIDEO_AVERAGE) {
        /* Halves round away from zero. */
        slot_index sum = emit_exact(decoder, INTEGER_ADD, a, b);
        slot_index up = emit_integer_relation(decoder, RELATION_GREATER, S64, sum, literal(decoder, 0));
        value = emit_exact(decoder, INTEGER_SHIFT_RIGHT, emit_exact(decoder, INTEGER_ADD, sum, up),
                           literal(decoder, 1));
    } else {
        value = emit_exact(decoder, codes[video->code], a, b);
    }
    if (video->code == VIDEO_LEFT) /* the hardware keeps 34 bits */
        value = widen(decoder, value, (struct scalar_type){SCALAR_SIGNED, 34});
    struct scalar_type narrow = {video->result.kind, bits};
    return video->saturates
               ? widen(decoder, emit_convert(decoder, INTEGER_SATURATE, S64, narrow, SLOTS(value)), narrow)
               : value;
}

static struct ptx_operand whole_word(struct decoder *decoder, size_t index)
{
    struct ptx_operand word = *operand_at(decoder, index);
    word.selector = NULL;
    return word;
}

static slot_index read_word(struct decoder *decoder, size_t index)
{
    struct ptx_operand word = whole_word(decoder, index);
    return read_value(decoder, &word, U32);
}

/* The byte or half that a digit of a selector names, widened. */
static slot_index select_part(struct decoder *decoder, slot_index whole, char digit, struct scalar_type type,
                              unsigned bits)
{
    type.bits = bits;
    return widen(decoder, emit_part(decoder, whole, (unsigned)digit % 8, bits), type);
}

/* One operation on a byte, a half or the whole of each word, as in `vadd.u32.u32.u32 d, a.b0, b.h1`. A second
 * operation may combine the result with a third operand. */
static void decode_scalar(struct decoder *decoder, const struct video *video)
{
    static const enum integer_opcode second_codes[] = {INTEGER_ADD, INTEGER_MIN, INTEGER_MAX};
    slot_index values[2];
    for (size_t i = 0; i < 2; i++) {
        const char *selector = operand_at(decoder, i + 1)->selector;
        unsigned bits = 32;
        char digit = '0';
        if (selector) {
            bits = selector[0] == 'b' ? 8 : 16;
            digit = selector[1];
        }
        values[i] = select_part(decoder, read_word(decoder, i + 1), digit, video->sources[i], bits);
    }
    slot_index value = compute(decoder, video, values[0], values[1], 32);
    int second = take_one_of(decoder, "add min max");
    if (second >= 0)
        value = emit_exact(decoder, second_codes[second], value,
                           widen(decoder, read_operand(decoder, 3, U32), video->result));
    write_result(decoder, emit_part(decoder, value, 0, 32), U32);
}

/* The same operation on each of a word's 2 or 4 fields. The digits of a source's selector, such as .b3210,
 * name fields of the two sources together, the highest first. Those of the result's selector say which are
 * written. */
static void decode_packed(struct decoder *decoder, const struct video *video, unsigned fields)
{
    static const char *const usual[2][3] = {{"h10", "h10", "h32"}, {"b3210", "b3210", "b7654"}};
    const char *selectors[3];
    for (size_t i = 0; i < 3; i++) {
        const char *given = operand_at(decoder, i)->selector;
        selectors[i] = given ? given : usual[fields / 4][i];
        if (i > 0 && strlen(selectors[i]) != fields + 1) {
            refuse(decoder, "the selector .%s", selectors[i]);
            return;
        }
    }
    unsigned bits = 32 / fields;
    bool sums = take(decoder, "add");
    slot_index both = emit_pack(decoder, read_word(decoder, 1), read_word(decoder, 2), 32),
               result = read_word(decoder, 3);
    for (unsigned field = 0; field < fields; field++) {
        if (!strchr(selectors[0], (int)('0' + field)))
            continue;
        slot_index a = select_part(decoder, both, selectors[1][fields - field], video->sources[0], bits);
        slot_index b = select_part(decoder, both, selectors[2][fields - field], video->sources[1], bits);
        slot_index value = compute(decoder, video, a, b, bits);
        result = sums ? emit_integer(decoder, INTEGER_ADD, U32, SLOTS(value, result))
                      : emit_integer(decoder, INTEGER_INSERT, U32,
                                     SLOTS(value, result, literal(decoder, (uint64_t)field * bits),
                                           literal(decoder, bits)));
    }
    struct ptx_operand target = whole_word(decoder, 0);
    write_value(decoder, &target, result, U32);
}

bool decode_video(struct decoder *decoder)
{
    static const char *const mnemonics[] = {"vadd", "vsub",     "vmin",  "vmax", "vshl",
                                            "vshr", "vabsdiff", "vavrg", "vset"};
    size_t code = 0;
    while (code < G_N_ELEMENTS(mnemonics) && !g_str_has_prefix(decoder->mnemonic, mnemonics[code]))
        code++;
    if (code == G_N_ELEMENTS(mnemonics))
        return false;

    struct video video = {.code = (enum video_opcode)code,
                          .saturates = take(decoder, "sat"),
                          .wraps = take_one_of(decoder, "wrap clamp") == 0};
    video.result = code == VIDEO_SET ? U32 : take_type(decoder, NULL);
    video.sources[0] = take_type(decoder, NULL);
    video.sources[1] = take_type(decoder, NULL);
    video.relation = code == VIDEO_SET ? take_relation(decoder) : 0;
    char fields = decoder->mnemonic[strlen(mnemonics[code])];
    if (fields == '2' || fields == '4')
        decode_packed(decoder, &video, (unsigned)(fields - '0'));
    else
        decode_scalar(decoder, &video);
    return true;
}
