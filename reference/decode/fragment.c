#include "decode/fragment.h"

enum { REGISTER_BITS = 32 };

struct matrix_shape take_matrix_shape(struct decoder *decoder)
{
    static const struct {
        const char *name;
        struct matrix_shape shape;
    } shapes[] = {
#define SHAPE(m, n, k) \
    { \
        "m" #m "n" #n "k" #k, \
        { \
            m, n, k \
        } \
    }
        SHAPE(8, 8, 4),    SHAPE(8, 8, 16),  SHAPE(8, 8, 32),   SHAPE(8, 8, 128), SHAPE(16, 8, 4),
        SHAPE(16, 8, 8),   SHAPE(16, 8, 16), SHAPE(16, 8, 32),  SHAPE(16, 8, 64), SHAPE(16, 8, 128),
        SHAPE(16, 8, 256), SHAPE(16, 16, 8), SHAPE(16, 16, 16), SHAPE(32, 8, 16), SHAPE(8, 32, 16),
#undef SHAPE
    };
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
        if (take(decoder, shapes[i].name))
            return shapes[i].shape;
    refuse(decoder, "this shape of matrix");
    return shapes[0].shape;
}

struct fragment fragment_of(enum matrix_role role, struct matrix_shape shape, struct scalar_type type)
{
    unsigned run = role == MATRIX_C ? 2 : MAX(REGISTER_BITS / type.bits, 1);
    unsigned lines = role == MATRIX_B ? shape.n : shape.m, length = role == MATRIX_C ? shape.n : shape.k;
    return (struct fragment){.type = type,
                             .run = run,
                             .tiles_across = lines / TILE_LINES,
                             .tiles_along = length / (QUAD_LANES * run),
                             .counts_along_first = role == MATRIX_B};
}

struct fragment take_fragment(struct decoder *decoder, enum matrix_role role, struct matrix_shape shape)
{
    static const struct {
        const char *name;
        struct scalar_type type;
    } types[] = {{"f16", {SCALAR_FLOAT, 16}},  {"bf16", {SCALAR_BFLOAT, 16}}, {"tf32", {SCALAR_FLOAT, 32}},
                 {"f32", {SCALAR_FLOAT, 32}},  {"f64", {SCALAR_FLOAT, 64}},   {"s32", {SCALAR_SIGNED, 32}},
                 {"s8", {SCALAR_SIGNED, 8}},   {"u8", {SCALAR_UNSIGNED, 8}},  {"s4", {SCALAR_SIGNED, 4}},
                 {"u4", {SCALAR_UNSIGNED, 4}}, {"b1", {SCALAR_UNSIGNED, 32}}};
    for (size_t at = 0; at < MAX_MODIFIERS; at++) {
        for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
            if (g_strcmp0(decoder->modifiers[at], types[i].name) != 0)
                continue;
            decoder->modifiers[at] = NULL;
            bool is_single_bits = g_str_equal(types[i].name, "b1");
            shape.k /= is_single_bits ? REGISTER_BITS : 1;
            struct fragment fragment = fragment_of(role, shape, types[i].type);
            fragment.is_single_bits = is_single_bits;
            unsigned count = fragment_elements(&fragment);
            bool fills_registers = fragment.run * fragment.type.bits >= REGISTER_BITS;
            if (fills_registers && count > 0 && count <= MOST_FRAGMENT_ELEMENTS)
                return fragment;
            refuse(decoder, "tensor cores with this shape and type");
        }
    }
    refuse(decoder, "tensor cores with this type");
    return (struct fragment){.type = U32, .run = 1};
}

static struct scalar_type register_type(const struct fragment *fragment)
{
    return bit_type(MAX(fragment->type.bits, REGISTER_BITS));
}

static unsigned elements_per_register(const struct fragment *fragment)
{
    return register_type(fragment).bits / fragment->type.bits;
}

static const struct ptx_operand *register_list(struct decoder *decoder, size_t operand,
                                               const struct fragment *fragment)
{
    const struct ptx_operand *list = operand_at(decoder, operand);
    if (list->kind != OPERAND_LIST ||
        list->count < fragment_elements(fragment) / elements_per_register(fragment))
        refuse(decoder, "a fragment of so few registers");
    return decoder->refusal ? NULL : list;
}

void read_fragment(struct decoder *decoder, size_t operand, const struct fragment *fragment,
                   slot_index *elements)
{
    const struct ptx_operand *list = register_list(decoder, operand, fragment);
    unsigned parts = elements_per_register(fragment);
    for (unsigned i = 0; i < fragment_elements(fragment); i++) {
        slot_index whole = list ? read_value(decoder, &list->elements[i / parts], register_type(fragment))
                                : literal(decoder, 0);
        elements[i] = parts == 1 ? whole : emit_part(decoder, whole, i % parts, fragment->type.bits);
    }
}

static slot_index emit_packed(struct decoder *decoder, const slot_index *elements, unsigned count,
                              unsigned bits)
{
    if (count == 1)
        return elements[0];
    slot_index low = emit_packed(decoder, elements, count / 2, bits);
    return emit_pack(decoder, low, emit_packed(decoder, elements + count / 2, count / 2, bits),
                     count / 2 * bits);
}

/* wmma gives A and B of type f16 eight registers whatever their shape, so the elements repeat. */
void write_fragment(struct decoder *decoder, const struct fragment *fragment, const slot_index *elements)
{
    const struct ptx_operand *list = register_list(decoder, 0, fragment);
    unsigned parts = elements_per_register(fragment);
    for (size_t i = 0; list && i < list->count; i++) {
        const slot_index *first = elements + i * parts % fragment_elements(fragment);
        write_value(decoder, &list->elements[i], emit_packed(decoder, first, parts, fragment->type.bits),
                    register_type(fragment));
    }
}

slot_index emit_quad(struct decoder *decoder)
{
    return emit_integer(decoder, INTEGER_SHIFT_RIGHT, U32,
                        SLOTS(special(decoder, SPECIAL_LANE), literal(decoder, 2)));
}

slot_index emit_place_in_quad(struct decoder *decoder)
{
    return emit_integer(decoder, INTEGER_AND, U32,
                        SLOTS(special(decoder, SPECIAL_LANE), literal(decoder, QUAD_LANES - 1)));
}

slot_index emit_scaled(struct decoder *decoder, slot_index value, unsigned factor, slot_index term)
{
    return emit_integer(decoder, INTEGER_MAD, U32, SLOTS(value, literal(decoder, factor), term));
}
