/* Tensor cores: mma and wmma become ordinary instructions, which every check and number system understands.
 *
 * Each lane fetches the rows of A and the columns of B that meet in its elements of D, and computes those
 * elements. Integers and f64 are exact or chains of FMA on a GPU too. Narrower floats are a chain of FMA in
 * f32 on the CPU side and in the reference, while the emulated device follows a model of an H100: see
 * emit_aligned_sum.
 */
#include "decode/fragment.h"

enum { LONGEST_LINE = 64, MOST_LINES = 8 };

static const struct scalar_type F32 = {SCALAR_FLOAT, 32}, F64 = {SCALAR_FLOAT, 64};

enum product_kind { PRODUCT_OF_BITS, PRODUCT_OF_INTEGERS, PRODUCT_CHAINED, PRODUCT_ALIGNED };

struct product {
    enum product_kind kind;
    struct fragment a, b, c, d;
    unsigned group;         /* the products that one aligned sum takes */
    unsigned length;        /* of a line of A or B */
    struct scalar_type sum; /* the type in which floats are summed */
    enum rounding rounding; /* of a chain */
    enum integer_opcode bit_operation;
    bool saturates;
};

/* An element of A, B or C, made ready for the sum. Only an aligned sum has exponents. */
struct factor {
    slot_index value, exponent;
};

static slot_index emit_conversion(struct decoder *decoder, slot_index value, struct scalar_type from,
                                  struct scalar_type to, enum rounding rounding)
{
    struct float_op op = {.code = FLOAT_CONVERT, .result = to, .source = from, .rounding = rounding};
    return type_equals(from, to) ? value : emit_float(decoder, op, SLOTS(value));
}

static slot_index emit_in(struct decoder *decoder, enum float_opcode code, struct scalar_type type,
                          enum rounding rounding, const slot_index *operands)
{
    return emit_float(decoder,
                      (struct float_op){.code = code, .result = type, .source = type, .rounding = rounding},
                      operands);
}

/* A subnormal number has the exponent of the smallest normal one, and zero has one below all others. */
static slot_index emit_exponent(struct decoder *decoder, slot_index bits, struct scalar_type type)
{
    enum { OF_ZERO = -400 };
    slot_index size =
        emit_integer(decoder, INTEGER_AND, U32, SLOTS(bits, literal(decoder, type_sign(type) - 1)));
    slot_index field =
        emit_integer(decoder, INTEGER_SHIFT_RIGHT, U32, SLOTS(size, literal(decoder, format_fraction(type))));
    field = emit_integer(decoder, INTEGER_MAX, U32, SLOTS(field, literal(decoder, 1)));
    slot_index exponent =
        emit_integer(decoder, INTEGER_SUB, S32, SLOTS(field, literal(decoder, (uint64_t)format_bias(type))));
    slot_index is_zero = emit_integer_relation(decoder, RELATION_EQUAL, U32, size, literal(decoder, 0));
    return emit_integer(decoder, INTEGER_SELECT, U32,
                        SLOTS(literal(decoder, (uint32_t)OF_ZERO), exponent, is_zero));
}

static struct factor emit_factor(struct decoder *decoder, const struct product *product, slot_index element,
                                 struct scalar_type type)
{
    if (!is_float(type))
        return (struct factor){widen(decoder, element, type), NO_SLOT};
    return (struct factor){emit_conversion(decoder, element, type, product->sum, ROUND_NEAREST),
                           product->kind == PRODUCT_ALIGNED ? emit_exponent(decoder, element, type)
                                                            : NO_SLOT};
}

/* Fetches `count` neighbouring lines from each tile of A or B, from the quads that begin with the lane
 * `first`. Line i of the tile t becomes lines[t * count + i]. */
static void fetch_lines(struct decoder *decoder, const struct product *product, enum matrix_role role,
                        slot_index first, unsigned count, struct factor lines[][LONGEST_LINE])
{
    const struct fragment *fragment = role == MATRIX_A ? &product->a : &product->b;
    slot_index elements[MOST_FRAGMENT_ELEMENTS], givers[2 * QUAD_LANES];
    slot_index values[2 * QUAD_LANES], exponents[2 * QUAD_LANES] = {0};
    unsigned giver_count = count * QUAD_LANES, run = fragment->run;
    read_fragment(decoder, role == MATRIX_A ? 1 : 2, fragment, elements);
    for (unsigned i = 0; i < giver_count; i++)
        givers[i] = emit_integer(decoder, INTEGER_ADD, U32, SLOTS(first, literal(decoder, i)));
    for (unsigned across = 0; across < fragment->tiles_across; across++) {
        for (unsigned at = 0; at < fragment->tiles_along * run; at++) {
            slot_index element = elements[fragment_run_start(fragment, across, at / run) + at % run];
            if (type_equals(fragment->type, F32))
                element = emit_tf32(decoder, element, literal(decoder, 0));
            struct factor own = emit_factor(decoder, product, element, fragment->type);
            emit_gather(decoder, own.value, product->sum, givers, giver_count, values);
            if (own.exponent != NO_SLOT)
                emit_gather(decoder, own.exponent, S32, givers, giver_count, exponents);
            for (unsigned i = 0; i < giver_count; i++) {
                unsigned place = (at / run * QUAD_LANES + i % QUAD_LANES) * run + at % run;
                lines[across * count + i / QUAD_LANES][place] = (struct factor){values[i], exponents[i]};
            }
        }
    }
}

static slot_index emit_power_of_two(struct decoder *decoder, slot_index exponent)
{
    slot_index field = emit_integer(decoder, INTEGER_ADD, U32,
                                    SLOTS(exponent, literal(decoder, (uint64_t)format_bias(F64))));
    return emit_integer(decoder, INTEGER_SHIFT_LEFT, U64,
                        SLOTS(field, literal(decoder, format_fraction(F64))));
}

/* To f16 the sum is rounded to nearest. To f32 it is cut off, but it still overflows from 2^128 on. The
 * closing addition of zero gives NaN and zero the GPU's bits. */
static slot_index emit_rounded_sum(struct decoder *decoder, slot_index sum, struct scalar_type type)
{
    slot_index result = emit_conversion(decoder, sum, F64, type, ROUND_NEAREST);
    if (type_equals(type, F32)) {
        slot_index size =
            emit_integer(decoder, INTEGER_AND, U64, SLOTS(sum, literal(decoder, type_sign(F64) - 1)));
        slot_index fits =
            emit_integer_relation(decoder, RELATION_LESS, U64, size, literal(decoder, f64_bits(0x1p128)));
        result = emit_integer(decoder, INTEGER_SELECT, U32,
                              SLOTS(emit_conversion(decoder, sum, F64, F32, ROUND_TO_ZERO), result, fits));
    }
    return emit_in(decoder, FLOAT_ADD, type, ROUND_NEAREST, SLOTS(result, literal(decoder, 0)));
}

/* An H100 adds C and a group of products at once. The products are exact and not normalised, so the exponent
 * of each is the sum of its factors'. Every term is aligned to the largest exponent, and loses what lies more
 * than 25 bits below it. Here the terms are scaled to whole numbers in f64, where their sum is exact. */
static slot_index emit_aligned_sum(struct decoder *decoder, const struct product *product,
                                   const struct factor *row, const struct factor *column, struct factor start)
{
    enum { KEPT_BITS = 25, LEAST_EXPONENT = -133 };
    slot_index largest = emit_integer(decoder, INTEGER_MAX, S32,
                                      SLOTS(start.exponent, literal(decoder, (uint32_t)LEAST_EXPONENT)));
    for (unsigned k = 0; k < product->group; k++) {
        slot_index exponent =
            emit_integer(decoder, INTEGER_ADD, S32, SLOTS(row[k].exponent, column[k].exponent));
        largest = emit_integer(decoder, INTEGER_MAX, S32, SLOTS(largest, exponent));
    }
    slot_index kept = literal(decoder, KEPT_BITS), sum = literal(decoder, 0);
    slot_index scale =
        emit_power_of_two(decoder, emit_integer(decoder, INTEGER_SUB, S32, SLOTS(kept, largest)));
    for (unsigned k = 0; k <= product->group; k++) {
        slot_index term = start.value;
        if (k < product->group)
            term = emit_in(decoder, FLOAT_MUL, F64, ROUND_NEAREST, SLOTS(row[k].value, column[k].value));
        term = emit_in(decoder, FLOAT_MUL, F64, ROUND_NEAREST, SLOTS(term, scale));
        term = emit_in(decoder, FLOAT_ROUND_TO_INTEGER, F64, ROUND_TO_ZERO, SLOTS(term));
        sum = emit_in(decoder, FLOAT_ADD, F64, ROUND_NEAREST, SLOTS(sum, term));
    }
    return emit_rounded_sum(decoder, emit_in(decoder, FLOAT_DIV, F64, ROUND_NEAREST, SLOTS(sum, scale)),
                            product->d.type);
}

static slot_index emit_next_sum(struct decoder *decoder, const struct product *product, slot_index a,
                                slot_index b, slot_index sum)
{
    if (product->kind == PRODUCT_CHAINED)
        return emit_in(decoder, FLOAT_FMA, product->sum, product->rounding, SLOTS(a, b, sum));
    if (product->kind == PRODUCT_OF_INTEGERS)
        return emit_integer(decoder, INTEGER_MAD, S64, SLOTS(a, b, sum));
    slot_index bits = emit_integer(decoder, product->bit_operation, U32, SLOTS(a, b));
    slot_index count = emit_integer(decoder, INTEGER_POPULATION, U32, SLOTS(bits));
    return emit_integer(decoder, INTEGER_ADD, S64, SLOTS(sum, count));
}

static slot_index emit_element(struct decoder *decoder, const struct product *product,
                               const struct factor *row, const struct factor *column, slot_index addend)
{
    struct factor start = emit_factor(decoder, product, addend, product->c.type);
    if (product->kind == PRODUCT_ALIGNED) {
        slot_index sum = emit_aligned_sum(decoder, product, row, column, start);
        for (unsigned k = product->group; k < product->length; k += product->group)
            sum = emit_aligned_sum(decoder, product, row + k, column + k,
                                   emit_factor(decoder, product, sum, product->d.type));
        return sum;
    }
    slot_index sum = start.value;
    for (unsigned k = 0; k < product->length; k++)
        sum = emit_next_sum(decoder, product, row[k].value, column[k].value, sum);
    if (product->kind == PRODUCT_CHAINED)
        return emit_conversion(decoder, sum, product->sum, product->d.type, ROUND_NEAREST);
    return emit_convert(decoder, product->saturates ? INTEGER_SATURATE : INTEGER_CONVERT, S64, S32,
                        SLOTS(sum));
}

static void choose_arithmetic(struct decoder *decoder, struct product *product)
{
    bool aligns = decoder->options.aligns_tensor_sums;
    if (!is_float(product->a.type)) {
        product->kind = product->a.is_single_bits ? PRODUCT_OF_BITS : PRODUCT_OF_INTEGERS;
        product->sum = S64;
        product->saturates = take(decoder, "satfinite");
        product->bit_operation = take_one_of(decoder, "and xor") == 0 ? INTEGER_AND : INTEGER_XOR;
        take(decoder, "popc");
    } else if (type_equals(product->a.type, F64)) {
        int rounding = take_one_of(decoder, "rn rz rm rp"); /* in the order of enum rounding */
        product->kind = PRODUCT_CHAINED;
        product->sum = F64;
        product->rounding = (enum rounding)MAX(rounding, 0);
    } else {
        product->kind = aligns ? PRODUCT_ALIGNED : PRODUCT_CHAINED;
        product->sum = aligns ? F64 : F32;
        /* ptxas makes two instructions of a wmma of tf32. */
        bool is_halved = is_mnemonic(decoder, "wmma") && type_equals(product->a.type, F32);
        product->group = is_halved ? product->length / 2 : product->length;
    }
}

/* The layouts of A and B, .row and .col, matter only when they are loaded. wmma names no type for f16
 * factors. */
static struct product take_product(struct decoder *decoder)
{
    static const struct scalar_type half = {SCALAR_FLOAT, 16};
    while (take_one_of(decoder, "sync aligned row col") >= 0)
        ;
    struct matrix_shape shape = take_matrix_shape(decoder);
    struct product product = {.d = take_fragment(decoder, MATRIX_C, shape)};
    const char *opcode = decoder->statement->opcode;
    bool implies_half = is_mnemonic(decoder, "wmma") && is_float(product.d.type) &&
                        product.d.type.bits < 64 && !ptx_has_modifier(opcode, "bf16") &&
                        !ptx_has_modifier(opcode, "tf32");
    product.a = implies_half ? fragment_of(MATRIX_A, shape, half) : take_fragment(decoder, MATRIX_A, shape);
    product.b = implies_half ? fragment_of(MATRIX_B, shape, half) : take_fragment(decoder, MATRIX_B, shape);
    product.c = take_fragment(decoder, MATRIX_C, shape);
    product.length = product.a.tiles_along * QUAD_LANES * product.a.run;
    bool types_agree = product.a.type.bits == product.b.type.bits &&
                       product.a.is_single_bits == product.b.is_single_bits &&
                       is_float(product.a.type) == is_float(product.c.type);
    bool fits = product.length > 0 && product.length <= LONGEST_LINE &&
                MAX(fragment_elements(&product.a), fragment_elements(&product.b)) <= MOST_FRAGMENT_ELEMENTS;
    if (!types_agree || !fits)
        refuse(decoder, "tensor cores with this shape and type");
    choose_arithmetic(decoder, &product);
    return product;
}

static void decode_product(struct decoder *decoder)
{
    struct product product = take_product(decoder);
    if (decoder->refusal)
        return;
    const struct fragment *d = &product.d;
    g_assert(d->tiles_across <= MOST_LINES && d->tiles_along * d->run <= MOST_LINES);
    struct factor rows[MOST_LINES][LONGEST_LINE] = {0}, columns[MOST_LINES][LONGEST_LINE] = {0};
    slot_index zero = literal(decoder, 0), elements[MOST_FRAGMENT_ELEMENTS] = {0};
    fetch_lines(decoder, &product, MATRIX_A, emit_scaled(decoder, emit_quad(decoder), QUAD_LANES, zero), 1,
                rows);
    fetch_lines(decoder, &product, MATRIX_B,
                emit_scaled(decoder, emit_place_in_quad(decoder), d->run * QUAD_LANES, zero), d->run,
                columns);
    read_fragment(decoder, 3, &product.c, elements);
    for (unsigned row = 0; row < d->tiles_across; row++) {
        for (unsigned column = 0; column < d->tiles_along * d->run; column++) {
            slot_index *element = &elements[fragment_run_start(d, row, column / d->run) + column % d->run];
            *element = emit_element(decoder, &product, rows[row], columns[column], *element);
        }
    }
    write_fragment(decoder, d, elements);
}

static void decode_wmma(struct decoder *decoder)
{
    enum { LOAD, STORE, MULTIPLY };
    int action = take_one_of(decoder, "load store mma");
    if (action == MULTIPLY)
        decode_product(decoder);
    else
        decode_fragment_access(decoder, action == STORE);
}

bool decode_matrix(struct decoder *decoder)
{
    static const struct statement_decoder table[] = {
        {"mma", decode_product},
        {"wmma", decode_wmma},
        {"ldmatrix", decode_matrix_rows},
        {"stmatrix", decode_matrix_rows},
        {"movmatrix", decode_matrix_transpose},
        {0},
    };
    return decode_from(decoder, table);
}
