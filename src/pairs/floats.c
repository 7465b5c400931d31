/* Floating-point instructions and calls of math functions. Each becomes operations on pairs, which the
 * executor's decoder has chosen: it has read the modifiers, and marked the sums that round on purpose. */
#include "pairs/rewriter.h"

#include "number/numbers.h"

#include <inttypes.h>

static const char *double_text(struct rewriter *rewriter, double value)
{
    return PART(rewriter, "0d%016" PRIX64, f64_bits(value));
}

static struct pair_text plain_pair(const char *hi)
{
    return (struct pair_text){.hi = hi, .lo = ZERO_DOUBLE, .is_plain = true};
}

static struct pair_text new_pair(struct rewriter *rewriter)
{
    const char *hi = new_temporary(rewriter, 64);
    return (struct pair_text){.hi = hi, .lo = new_temporary(rewriter, 64)};
}

/* An operation of one or two pairs. One that takes a single pair does not read the second. */
static struct pair_text operate(struct rewriter *rewriter, const char *name, struct pair_text a,
                                struct pair_text b)
{
    struct pair_text result = new_pair(rewriter);
    emit_operation(rewriter, name, TEXTS(a.hi, a.lo, b.hi, b.lo), TEXTS(result.hi, result.lo));
    return result;
}

static struct pair_text read_integer(struct rewriter *rewriter, const struct ptx_operand *operand,
                                     struct scalar_type type)
{
    bool is_signed = type.kind == SCALAR_SIGNED;
    struct pair_text result = new_pair(rewriter);
    if (type.bits == 64) {
        emit_operation(rewriter, "from_integer",
                       TEXTS(bits_text(rewriter, operand, type), is_signed ? "1" : "0"),
                       TEXTS(result.hi, result.lo));
        return result;
    }
    EMIT(rewriter, "cvt.rn.f64.%c%u %s, %s;", is_signed ? 's' : 'u', type.bits, result.hi,
         operand_text(&rewriter->printer, operand));
    return plain_pair(result.hi);
}

/* The value of an operand's ordinary bits. */
static struct pair_text read_head(struct rewriter *rewriter, const struct ptx_operand *operand,
                                  struct scalar_type type)
{
    if (!type_is_float(type))
        return read_integer(rewriter, operand, type);
    if (operand->kind != OPERAND_VARIABLE && operand->kind != OPERAND_NAME)
        return plain_pair(double_text(rewriter, format_value(type, ptx_literal_bits(operand, type))));
    const char *bits = resized(rewriter, bits_text(rewriter, operand, type), 0, type.bits);
    if (type.bits == 64)
        return plain_pair(bits);
    const char *wide = new_temporary(rewriter, 64);
    EMIT(rewriter, "cvt.f64.f32 %s, %s;", wide, bits);
    return plain_pair(wide);
}

struct pair_text read_pair(struct rewriter *rewriter, const struct ptx_operand *operand,
                           struct scalar_type type)
{
    if (!type_is_float(type) || !has_tail(rewriter, operand))
        return read_head(rewriter, operand, type);
    const struct pair_text *product = g_hash_table_lookup(rewriter->products, operand->variable);
    if (product)
        return *product;
    if (has_pair(rewriter, operand))
        return pair_registers(rewriter, operand);
    struct pair_text stored = read_head(rewriter, operand, type);
    stored.lo = read_residual(rewriter, operand, type.bits, false);
    return operate(rewriter, "unpack", stored, stored);
}

static struct pair_text round_pair(struct rewriter *rewriter, struct pair_text value, struct scalar_type type,
                                   enum rounding rounding)
{
    struct pair_text result = new_pair(rewriter);
    emit_operation(rewriter, "round_to_type",
                   TEXTS(value.hi, value.lo, type.bits == 64 ? "1" : "0", PART(rewriter, "%d", rounding)),
                   TEXTS(result.hi, result.lo));
    return result;
}

const char *read_switch(struct rewriter *rewriter, const struct step *step)
{
    if (rewriter->recipe.switchable == ROUNDS_NOTHING)
        return NULL;
    if (rewriter->switched->len >= PAIR_MOST_SWITCHES)
        refuse_rewrite(rewriter, "probes of so many operations");
    uint64_t address = PAIR_SWITCHES_ADDRESS + rewriter->switched->len;
    g_ptr_array_add(rewriter->switched, (void *)step->instruction);
    const char *byte = new_temporary(rewriter, 32), *is_on = new_temporary(rewriter, 1);
    EMIT(rewriter, "ld.global.nc.u8 %s, [%s];", byte,
         resized(rewriter, PART(rewriter, "0x%" PRIx64, address), 0, 64));
    EMIT(rewriter, "setp.ne.b32 %s, %s, 0;", is_on, byte);
    return is_on;
}

/* `rounds` is from read_switch. */
static struct pair_text round_if(struct rewriter *rewriter, const char *rounds, struct pair_text value,
                                 struct scalar_type type)
{
    if (!rounds || !type_is_float(type))
        return value;
    struct pair_text rounded = round_pair(rewriter, value, type, ROUND_NEAREST), chosen = new_pair(rewriter);
    EMIT(rewriter, "selp.f64 %s, %s, %s, %s;", chosen.hi, rounded.hi, value.hi, rounds);
    EMIT(rewriter, "selp.f64 %s, " ZERO_DOUBLE ", %s, %s;", chosen.lo, value.lo, rounds);
    return chosen;
}

/* Operand `index` of the step's operation. */
static struct pair_text read_operand_of(struct rewriter *rewriter, const struct step *step, size_t index,
                                        const char *rounds)
{
    struct scalar_type type = operation_operand(&step->instruction->real, index);
    struct pair_text value = read_pair(rewriter, &step->statement.operands[1 + index], type);
    bool may_round = !value.is_plain && rewriter->recipe.switchable == ROUNDS_OPERANDS_TOO;
    return may_round ? round_if(rewriter, rounds, value, type) : value;
}

static struct pair_text negate(struct rewriter *rewriter, struct pair_text value)
{
    struct pair_text result = new_pair(rewriter);
    EMIT(rewriter, "neg.f64 %s, %s;", result.hi, value.hi);
    EMIT(rewriter, "neg.f64 %s, %s;", result.lo, value.lo);
    result.is_plain = value.is_plain;
    return result;
}

static struct pair_text loosened(struct pair_text value)
{
    return value.loose_hi ? (struct pair_text){.hi = value.loose_hi, .lo = value.loose_lo} : value;
}

/* Sums and products cost much less where an operand has no low part. */
static struct pair_text add(struct rewriter *rewriter, struct pair_text a, struct pair_text b)
{
    if (a.is_plain && !b.is_plain)
        return add(rewriter, b, a);
    return operate(rewriter, b.is_plain ? "add_plain" : "add", loosened(a), loosened(b));
}

static struct pair_text multiply(struct rewriter *rewriter, struct pair_text a, struct pair_text b)
{
    if (a.is_plain && !b.is_plain)
        return multiply(rewriter, b, a);
    struct pair_text product = new_pair(rewriter), loose = new_pair(rewriter);
    emit_operation(rewriter, b.is_plain ? "multiply_plain" : "multiply", TEXTS(a.hi, a.lo, b.hi, b.lo),
                   TEXTS(product.hi, product.lo, loose.hi, loose.lo));
    product.loose_hi = loose.hi;
    product.loose_lo = loose.lo;
    return product;
}

static const char *function_of_instruction(enum float_opcode code)
{
    switch (code) {
    case FLOAT_SIN: return "sin";
    case FLOAT_COS: return "cos";
    case FLOAT_EX2: return "exp2";
    case FLOAT_LG2: return "log2";
    case FLOAT_TANH: return "tanh";
    default: return NULL;
    }
}

const char *pair_function_for(const struct float_op *op)
{
    static const char *const symbols[] = {
#define PAIR(symbol, value) #symbol,
#include "number/pair/pair_functions.def"
    };
    if (op->code != FLOAT_MATH)
        return function_of_instruction(op->code);
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++) {
        const char *symbol = math_function_symbol(op->function);
        const char *suffix = g_str_has_prefix(symbol, symbols[i]) ? symbol + strlen(symbols[i]) : "?";
        if (!*suffix || (math_function_width(op->function) == 32 && g_str_equal(suffix, "f")))
            return symbols[i];
    }
    return NULL;
}

static struct pair_text call_function(struct rewriter *rewriter, const struct float_op *op,
                                      const struct pair_text *x)
{
    const char *symbol = pair_function_for(op);
    struct pair_text result = new_pair(rewriter);
    if (!symbol)
        refuse_rewrite(rewriter, PART(rewriter, "the function %s", math_function_name(op->function)));
    else
        emit_operation(rewriter, PART(rewriter, "math_%s", symbol),
                       TEXTS(x[0].hi, x[0].lo, x[1].hi, x[1].lo, x[2].hi, x[2].lo, x[3].hi, x[3].lo,
                             op->result.bits == 32 ? "1" : "0"),
                       TEXTS(result.hi, result.lo));
    return result;
}

static struct pair_text choose_extreme(struct rewriter *rewriter, const struct float_op *op,
                                       struct pair_text a, struct pair_text b)
{
    struct pair_text result = operate(rewriter, op->code == FLOAT_MIN ? "minimum" : "maximum", a, b);
    return op->propagates_nan ? operate(rewriter, "keep_nan", operate(rewriter, "keep_nan", result, a), b)
                              : result;
}

static struct pair_text evaluate(struct rewriter *rewriter, const struct float_op *op,
                                 const struct pair_text *x)
{
    static const char *const to_whole[] = {[ROUND_NEAREST] = "round_nearest",
                                           [ROUND_TO_ZERO] = "round_to_zero",
                                           [ROUND_DOWN] = "round_down",
                                           [ROUND_UP] = "round_up"};
    struct pair_text one = plain_pair(double_text(rewriter, 1));
    switch (op->code) {
    case FLOAT_ADD: return add(rewriter, x[0], x[1]);
    case FLOAT_SUB: return add(rewriter, x[0], negate(rewriter, loosened(x[1])));
    case FLOAT_MUL: return multiply(rewriter, x[0], x[1]);
    case FLOAT_FMA: return add(rewriter, multiply(rewriter, x[0], x[1]), x[2]);
    case FLOAT_DIV: return operate(rewriter, "divide", x[0], x[1]);
    case FLOAT_RCP: return operate(rewriter, "divide", one, x[0]);
    case FLOAT_SQRT: return operate(rewriter, "square_root", x[0], one);
    case FLOAT_RSQRT: return operate(rewriter, "divide", one, operate(rewriter, "square_root", x[0], one));
    case FLOAT_NEG: return negate(rewriter, x[0]);
    case FLOAT_ABS: return operate(rewriter, "size", x[0], one);
    case FLOAT_COPYSIGN: return operate(rewriter, "copy_sign", x[0], x[1]);
    case FLOAT_MIN:
    case FLOAT_MAX: return choose_extreme(rewriter, op, x[0], x[1]);
    case FLOAT_ROUND_TO_INTEGER:
    case FLOAT_TO_INTEGER: return operate(rewriter, to_whole[op->rounding], x[0], one);
    case FLOAT_CONVERT:
    case FLOAT_FROM_INTEGER: return x[0];
    default: return call_function(rewriter, op, x);
    }
}

static struct pair_text round_on_purpose(struct rewriter *rewriter, const struct step *step,
                                         struct pair_text value)
{
    const struct float_op *op = &step->instruction->real;
    if (op->always_rounds)
        return round_pair(rewriter, value, op->result, op->rounding);
    for (size_t i = 0; i < operation_arity(op); i++) {
        if (!(op->constant_terms >> i & 1))
            continue;
        const char *term = resized(
            rewriter, bits_text(rewriter, &step->statement.operands[1 + i], op->source), 0, op->source.bits);
        struct pair_text result = new_pair(rewriter);
        emit_operation(rewriter, "round_on_purpose",
                       TEXTS(value.hi, value.lo, op->source.bits == 64 ? "1" : "0",
                             PART(rewriter, "%d", op->rounding), resized(rewriter, term, op->source.bits, 64),
                             op->is_taken_off ? "1" : "0"),
                       TEXTS(result.hi, result.lo));
        value = result;
    }
    return value;
}

static void write_integer(struct rewriter *rewriter, const struct ptx_operand *result,
                          const struct float_op *op, struct pair_text whole)
{
    struct scalar_type type = op->result;
    bool is_signed = type.kind == SCALAR_SIGNED;
    uint64_t greatest = type_mask(type) >> is_signed, least = is_signed ? ~greatest : 0;
    uint64_t for_nan = integer_of_nan(type, op->code == FLOAT_MATH ? TYPE_F64 : op->source);
    /* One more than the greatest is a power of two. */
    double past = ldexp(1, (int)type.bits - is_signed), nearest = past - 1;
    const char *bits = new_temporary(rewriter, 64);
    emit_operation(rewriter, "to_integer",
                   TEXTS(whole.hi, whole.lo, double_text(rewriter, is_signed ? -past : 0), ZERO_DOUBLE,
                         double_text(rewriter, nearest), double_text(rewriter, past - nearest - 1),
                         PART(rewriter, "0x%" PRIx64, least), PART(rewriter, "0x%" PRIx64, greatest),
                         PART(rewriter, "0x%" PRIx64, for_nan && is_signed ? least : for_nan)),
                   TEXTS(bits));
    emit_resize(rewriter, operand_text(&rewriter->printer, result), width_of(result, type.bits), bits, 64);
    clear_tails(rewriter, result);
}

static void write_float(struct rewriter *rewriter, const struct ptx_operand *result, struct scalar_type type,
                        struct pair_text value)
{
    /* The value may be in the result's own registers. */
    value.hi = resized(rewriter, value.hi, 0, 64);
    value.lo = resized(rewriter, value.lo, 0, 64);
    const char *bits = value.hi, *residual;
    if (type.bits == 32) {
        bits = new_temporary(rewriter, 32);
        residual = new_temporary(rewriter, 64);
        emit_operation(rewriter, "pack_f32", TEXTS(value.hi, value.lo), TEXTS(bits, residual));
    } else {
        residual = operate(rewriter, "pack_f64", value, value).lo;
    }
    emit_resize(rewriter, operand_text(&rewriter->printer, result), width_of(result, type.bits), bits,
                type.bits);
    write_residuals(rewriter, result, type.bits, residual, NULL);
    if (has_pair(rewriter, result)) {
        emit_resize(rewriter, pair_registers(rewriter, result).hi, 64, value.hi, 64);
        emit_resize(rewriter, pair_registers(rewriter, result).lo, 64, value.lo, 64);
    }
}

static struct pair_text round_roughly(struct rewriter *rewriter, const struct step *step,
                                      struct pair_text value)
{
    struct pair_text result = new_pair(rewriter);
    emit_operation(rewriter, "round_roughly",
                   TEXTS(value.hi, value.lo, step->instruction->real.result.bits == 64 ? "1" : "0",
                         next_random(rewriter, &step->statement.operands[1])),
                   TEXTS(result.hi, result.lo));
    return result;
}

void forget_products(struct rewriter *rewriter, const struct step *step)
{
    const struct ptx_operand *results = step->statement.operands;
    for (size_t i = 0; step->statement.operand_count && i < element_count(results); i++)
        if (is_register_operand(element_at(results, i)))
            g_hash_table_remove(rewriter->products, element_at(results, i)->variable);
}

void rewrite_float(struct rewriter *rewriter, const struct step *step)
{
    const struct float_op *op = &step->instruction->real;
    const struct ptx_statement *statement = &step->statement;
    if (type_is_float(op->result) && (op->result.bits < 32 || g_str_has_suffix(statement->opcode, "x2"))) {
        refuse_rewrite(rewriter,
                       PART(rewriter, "arithmetic in half precision or on pairs (%s)", statement->opcode));
        return;
    }
    const char *rounds = read_switch(rewriter, step);
    struct pair_text x[MAX_FLOAT_OPERANDS];
    for (size_t i = 0; i < MAX_FLOAT_OPERANDS; i++)
        x[i] = i + 1 < statement->operand_count ? read_operand_of(rewriter, step, i, rounds)
                                                : plain_pair(ZERO_DOUBLE);
    forget_products(rewriter, step);
    struct pair_text value = evaluate(rewriter, op, x);
    if ((op->code == FLOAT_MIN || op->code == FLOAT_MAX) && statement->operand_count == 4)
        value = choose_extreme(rewriter, op, value, x[2]);
    if (!type_is_float(op->result)) {
        write_integer(rewriter, statement->operands, op, value);
        return;
    }
    value = round_on_purpose(rewriter, step, value);
    if (op->saturate)
        value = operate(rewriter, "saturate", value, value);
    if (rewriter->recipe.rounds_at_random)
        value = round_roughly(rewriter, step, value);
    value = round_if(rewriter, rounds, value, op->result);
    write_float(rewriter, statement->operands, op->result, value);
    if (value.loose_hi && !statement->guard && is_register_operand(statement->operands))
        g_hash_table_insert(rewriter->products, (void *)statement->operands->variable,
                            g_memdup2(&value, sizeof value));
}

/* The instruction stays, with whatever else it does, and compares two doubles that stand for the pairs. */
void rewrite_compare(struct rewriter *rewriter, const struct step *step)
{
    const char *rounds = read_switch(rewriter, step);
    struct pair_text a = read_operand_of(rewriter, step, 0, rounds),
                     b = read_operand_of(rewriter, step, 1, rounds);
    struct pair_text compared = operate(rewriter, "comparands", a, b);
    const char *replacements[] = {NULL, compared.hi, compared.lo, NULL};
    g_assert(step->statement.operand_count <= G_N_ELEMENTS(replacements));
    print_instruction(&rewriter->printer,
                      opcode_retyped(&rewriter->text, step->statement.opcode, "f64", ".ftz"),
                      &step->statement, replacements);
    clear_tails(rewriter, step->statement.operands);
}
