/* Fuses products and sums as ptxas does. The rule, as seen in ptxas 13.0's code for sm_75, sm_90 and sm_120:
 *   - Copies, negations and the abs of an f32 square do not count: a use of one is a use of its source.
 *   - A product can be fused while all its uses are sums, in its own basic block unless a factor is constant.
 *   - First each sum takes a product that has no other use, then each takes the one with fewer uses; the left
 *     operand wins a tie. A product that is left as the addend can no longer be fused elsewhere.
 * Not modelled: ptxas first unrolls some loops and drops branches on constants, which joins blocks. */
#include "ptx/fuse.h"

#include "number/format.h"

enum { UNKNOWN = -1 };

/* Where an operand's value was computed. */
struct origin {
    int statement;
    bool negated;
};

/* What is known about a statement's result. */
struct fact {
    unsigned block;
    struct origin sources[2]; /* of its first two operands */
    struct origin copied;     /* itself, unless it is a copy or a negation */
    double number;            /* if ptxas can tell it, else NaN */
    bool is_constant;         /* in constant memory */
    bool is_product, is_blocked, is_fused;
    unsigned uses;
    int taken;                     /* which operand a sum has fused, or UNKNOWN */
    struct ptx_operand factors[2]; /* of a fused product, as its sums can read them */
};

struct register_use {
    unsigned writes;
    int writer;     /* the latest so far */
    bool is_merged; /* some read cannot tell which write it sees */
    bool may_be_product;
};

struct pass {
    const struct ptx_function *function;
    const struct ptx_statement *statements;
    int count;
    struct fact *facts;
    GHashTable *registers; /* variable -> struct register_use */
    GPtrArray *owned;
    GArray *out;
};

#define IS_ANY(statement, ...) ptx_is_any((statement)->opcode, (const char *const[]){__VA_ARGS__, NULL})
#define HAS(statement, modifier) ptx_has_modifier((statement)->opcode, modifier)

static const char *type_name(const struct ptx_statement *statement)
{
    const char *dot = strrchr(statement->opcode, '.');
    return dot ? dot + 1 : "";
}

static bool is_unpinned(const struct ptx_statement *statement)
{
    return statement->operand_count == 3 && statement->operands[0].kind == OPERAND_VARIABLE &&
           strchr(type_name(statement), 'f') && !strstr(statement->opcode, ".r");
}

static bool is_sum(const struct ptx_statement *statement)
{
    return IS_ANY(statement, "add", "sub") && is_unpinned(statement);
}

/* div.approx and div.full multiply by a reciprocal. */
static bool is_product(const struct ptx_statement *statement)
{
    return IS_ANY(statement, "mul", "div") && is_unpinned(statement) && !HAS(statement, "sat") &&
           !statement->guard;
}

/* Besides the branches, whatever ptxas expands into code with branches or calls. */
static bool ends_block(const struct ptx_statement *statement)
{
    if (IS_ANY(statement, "div", "rem", "rcp", "sqrt"))
        return !HAS(statement, "approx") && !HAS(statement, "full") && !HAS(statement, "u32");
    if (IS_ANY(statement, "rsqrt"))
        return HAS(statement, "f64") && !HAS(statement, "ftz");
    return IS_ANY(statement, "bra", "brx", "call", "ret", "exit", "trap", "membar", "fence") ||
           (statement->guard && IS_ANY(statement, "ld", "st", "atom", "red"));
}

static struct register_use *use_of(struct pass *pass, const struct ptx_operand *operand)
{
    if (operand->kind != OPERAND_VARIABLE || operand->variable->space != SPACE_REG || operand->is_address)
        return NULL;
    struct register_use *use = g_hash_table_lookup(pass->registers, operand->variable);
    if (!use) {
        use = g_new(struct register_use, 1);
        *use = (struct register_use){.writer = UNKNOWN};
        g_hash_table_insert(pass->registers, (void *)operand->variable, use);
    }
    return use;
}

/* The registers, literals or labels of one operand. */
#define FOR_EACH_LEAF(leaf, operand) \
    for (const struct ptx_operand *(leaf) = leaves(operand); (leaf) < leaves(operand) + leaf_count(operand); \
         (leaf)++)

static const struct ptx_operand *leaves(const struct ptx_operand *operand)
{
    return operand->kind == OPERAND_LIST ? operand->elements : operand;
}

static size_t leaf_count(const struct ptx_operand *operand)
{
    return operand->kind == OPERAND_LIST ? operand->count : 1;
}

static void survey(struct pass *pass)
{
    for (int at = 0; at < pass->count; at++) {
        const struct ptx_statement *statement = &pass->statements[at];
        pass->facts[at + 1].block |= ends_block(statement);
        for (size_t i = 0; i < statement->operand_count; i++)
            FOR_EACH_LEAF(leaf, &statement->operands[i]) {
                struct register_use *use = i == 0 ? use_of(pass, leaf) : NULL;
                if (use)
                    use->writes += statement->guard ? 2 : 1;
                if (leaf->kind == OPERAND_LABEL)
                    pass->facts[leaf->value].block = 1;
            }
    }
    for (int at = 0; at < pass->count; at++)
        pass->facts[at + 1].block += pass->facts[at].block;
}

static struct origin read_origin(struct pass *pass, const struct ptx_operand *operand, int at)
{
    struct register_use *use = use_of(pass, operand);
    if (!use)
        return (struct origin){UNKNOWN, false};
    if (use->writer == UNKNOWN || pass->statements[use->writer].guard ||
        (use->writes > 1 && pass->facts[use->writer].block != pass->facts[at].block)) {
        use->is_merged = true;
        return (struct origin){UNKNOWN, false};
    }
    return pass->facts[use->writer].copied;
}

static bool loads_constant(const struct pass *pass, const struct ptx_statement *statement)
{
    const struct ptx_variable *from = IS_ANY(statement, "ld") ? statement->operands[1].variable : NULL;
    return from && (from->space == SPACE_CONST ||
                    (pass->function->is_kernel && g_ptr_array_find(pass->function->parameters, from, NULL)));
}

/* The value of one of the first two operands, if ptxas can tell it; else NaN. */
static double number_in(const struct pass *pass, int at, size_t index)
{
    const struct ptx_statement *statement = &pass->statements[at];
    const struct ptx_operand *operand = &statement->operands[MIN(index + 1, statement->operand_count - 1)];
    struct origin origin = pass->facts[at].sources[index];
    if (origin.statement != UNKNOWN)
        return pass->facts[origin.statement].number * (origin.negated ? -1 : 1);
    if (operand->kind != OPERAND_F32 && operand->kind != OPERAND_F64)
        return NAN;
    struct scalar_type type = HAS(statement, "f32") ? TYPE_F32 : TYPE_F64;
    return format_value(type, ptx_literal_bits(operand, type));
}

static bool is_constant(const struct pass *pass, int at, size_t index)
{
    int origin = pass->facts[at].sources[index].statement;
    return !isnan(number_in(pass, at, index)) || (origin != UNKNOWN && pass->facts[origin].is_constant);
}

/* ptxas works out an instruction on numbers itself, and an approximate one exactly. */
static double folded(const struct pass *pass, int at)
{
    static const struct {
        const char *mnemonic;
        double (*function)(double);
    } functions[] = {{"abs", fabs}, {"sqrt", sqrt}, {"sin", sin}, {"cos", cos}, {"ex2", exp2}, {"lg2", log2}};
    const struct ptx_statement *statement = &pass->statements[at];
    double a = number_in(pass, at, 0), b = number_in(pass, at, 1);
    if (IS_ANY(statement, "mov"))
        return statement->guard || statement->operands[0].kind == OPERAND_LIST ? NAN : a;
    double value = IS_ANY(statement, "add")     ? a + b
                   : IS_ANY(statement, "sub")   ? a - b
                   : IS_ANY(statement, "mul")   ? a * b
                   : IS_ANY(statement, "div")   ? a / b
                   : IS_ANY(statement, "rcp")   ? 1 / a
                   : IS_ANY(statement, "rsqrt") ? 1 / sqrt(a)
                                                : NAN;
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (ptx_is(statement->opcode, functions[i].mnemonic))
            value = functions[i].function(a);
    bool is_plain = !statement->guard && !HAS(statement, "sat") && !HAS(statement, "rz") &&
                    !HAS(statement, "rm") && !HAS(statement, "rp");
    if (HAS(statement, "f32") && is_plain && fpclassify((float)value) != FP_SUBNORMAL)
        return (float)value;
    return HAS(statement, "f64") && is_plain && !HAS(statement, "approx") ? value : NAN;
}

static bool is_square(const struct pass *pass, struct origin origin)
{
    if (origin.statement == UNKNOWN || !IS_ANY(&pass->statements[origin.statement], "mul"))
        return false;
    const struct ptx_operand *operands = pass->statements[origin.statement].operands;
    return pass->facts[origin.statement].is_product && operands[1].variable == operands[2].variable;
}

/* 1 for a copy, -1 for a negation, else 0. */
static int copy_sign(const struct pass *pass, int at)
{
    const struct ptx_statement *statement = &pass->statements[at];
    if (statement->guard || statement->operands[0].kind == OPERAND_LIST ||
        statement->operands[1].kind == OPERAND_LIST)
        return 0;
    if (is_product(statement) && fabs(number_in(pass, at, 1)) == 1)
        return (int)number_in(pass, at, 1);
    struct origin source = pass->facts[at].sources[0];
    if (IS_ANY(statement, "abs"))
        return HAS(statement, "f32") && is_square(pass, source) ? (source.negated ? -1 : 1) : 0;
    return IS_ANY(statement, "mov")                                        ? 1
           : IS_ANY(statement, "neg") && strchr(type_name(statement), 'f') ? -1
                                                                           : 0;
}

static bool can_take(const struct pass *pass, int sum, int product)
{
    const struct ptx_statement *user = &pass->statements[sum], *maker = &pass->statements[product];
    const struct fact *fact = &pass->facts[sum];
    bool is_near = fact->block == pass->facts[product].block || is_constant(pass, product, 0) ||
                   is_constant(pass, product, 1);
    return is_sum(user) && is_near && fact->sources[0].statement != fact->sources[1].statement &&
           g_str_equal(type_name(user), type_name(maker)) && HAS(user, "ftz") == HAS(maker, "ftz");
}

static void count_use(struct pass *pass, int at, struct origin origin)
{
    if (origin.statement == UNKNOWN || !pass->facts[origin.statement].is_product)
        return;
    pass->facts[origin.statement].uses++;
    pass->facts[origin.statement].is_blocked |= !can_take(pass, at, origin.statement);
}

static void learn(struct pass *pass, int at)
{
    const struct ptx_statement *statement = &pass->statements[at];
    struct fact *fact = &pass->facts[at];
    fact->taken = UNKNOWN;
    fact->number = NAN;
    fact->copied = (struct origin){at, false};
    if (statement->operand_count < 2)
        return;
    for (size_t i = 0; i < 2; i++)
        fact->sources[i] =
            read_origin(pass, &statement->operands[MIN(i + 1, statement->operand_count - 1)], at);
    int sign = copy_sign(pass, at);
    if (sign && fact->sources[0].statement != UNKNOWN) {
        fact->copied = (struct origin){fact->sources[0].statement, fact->sources[0].negated != (sign < 0)};
        return;
    }
    fact->number = folded(pass, at);
    fact->is_constant = loads_constant(pass, statement);
    fact->is_product = is_product(statement) && !sign && isnan(fact->number) &&
                       !(IS_ANY(statement, "div") && number_in(pass, at, 0) == 1);
    for (size_t i = 1; i < statement->operand_count; i++)
        FOR_EACH_LEAF(leaf, &statement->operands[i])
            count_use(pass, at, read_origin(pass, leaf, at));
}

static void trace_values(struct pass *pass)
{
    for (int at = 0; at < pass->count; at++) {
        learn(pass, at);
        if (pass->statements[at].operand_count > 1)
            FOR_EACH_LEAF(leaf, &pass->statements[at].operands[0])
                if (use_of(pass, leaf))
                    use_of(pass, leaf)->writer = at;
    }
    /* The last value that a block leaves in a merged register has uses that we cannot see. */
    g_autoptr(GHashTable) overwritten = g_hash_table_new(NULL, NULL);
    for (int at = pass->count; at-- > 0;) {
        const struct ptx_statement *statement = &pass->statements[at];
        if (pass->facts[at].block != pass->facts[at + 1].block)
            g_hash_table_remove_all(overwritten);
        struct register_use *use =
            statement->operand_count > 1 ? use_of(pass, &statement->operands[0]) : NULL;
        if (use && !statement->guard && g_hash_table_add(overwritten, use) && use->is_merged)
            pass->facts[pass->facts[at].copied.statement].is_blocked = true;
    }
}

static bool product_may_reach_sum(struct pass *pass)
{
    for (bool spreads = true; spreads;) {
        spreads = false;
        for (int at = 0; at < pass->count; at++) {
            const struct ptx_statement *statement = &pass->statements[at];
            bool reads = false, passes_on = is_sum(statement) || IS_ANY(statement, "mov", "neg", "abs");
            for (size_t i = 1; passes_on && i < statement->operand_count; i++)
                FOR_EACH_LEAF(leaf, &statement->operands[i])
                    reads |= use_of(pass, leaf) && use_of(pass, leaf)->may_be_product;
            if (reads && is_sum(statement))
                return true;
            if (reads || is_product(statement))
                FOR_EACH_LEAF(leaf, &statement->operands[0]) {
                    struct register_use *use = use_of(pass, leaf);
                    if (use && !use->may_be_product)
                        use->may_be_product = spreads = true;
                }
        }
    }
    return false;
}

static void choose_products(struct pass *pass, unsigned most_uses)
{
    for (int at = 0; at < pass->count; at++) {
        struct fact *sum = &pass->facts[at], *best = NULL;
        if (!is_sum(&pass->statements[at]) || sum->taken != UNKNOWN)
            continue;
        for (int i = 0; i < 2; i++) {
            struct fact *term =
                sum->sources[i].statement == UNKNOWN ? NULL : &pass->facts[sum->sources[i].statement];
            if (term && term->is_product && !term->is_blocked && term->uses <= most_uses &&
                (!best || term->uses < best->uses)) {
                best = term;
                sum->taken = i;
            }
        }
        if (!best)
            continue;
        best->is_fused = true;
        if (sum->sources[!sum->taken].statement != UNKNOWN)
            pass->facts[sum->sources[!sum->taken].statement].is_blocked = true;
    }
}

static void *own(struct pass *pass, void *memory)
{
    g_ptr_array_add(pass->owned, memory);
    return memory;
}

/* Appends a statement with the place, the guard, the flushing and the type of `model`. */
static void emit(struct pass *pass, const struct ptx_statement *model, const char *name,
                 const struct ptx_operand *operands, size_t count)
{
    struct ptx_statement statement = *model;
    bool saturates = HAS(model, "sat") && g_str_equal(name, "fma.rn");
    statement.opcode = own(pass, g_str_equal(name, "mov")
                                     ? g_strdup_printf("mov.b%u", operands[0].variable->type.bits)
                                     : g_strconcat(name, HAS(model, "ftz") ? ".ftz" : "",
                                                   saturates ? ".sat" : "", ".", type_name(model), NULL));
    statement.operands = own(pass, g_memdup2(operands, count * sizeof *operands));
    statement.operand_count = count;
    g_array_append_val(pass->out, statement);
}

/* Applies an instruction to one operand, into a new register. */
static struct ptx_operand emit_unary(struct pass *pass, const struct ptx_statement *model, const char *name,
                                     struct ptx_operand source)
{
    struct ptx_operand result = model->operands[0];
    result.variable = own(pass, g_memdup2(result.variable, sizeof *result.variable));
    emit(pass, model, name, (struct ptx_operand[]){result, source}, 2);
    return result;
}

static struct ptx_operand f32_operand(double value)
{
    return (struct ptx_operand){.kind = OPERAND_F32, .value = f32_bits((float)value)};
}

/* Comes before the product, which may overwrite a factor. */
static void keep_factors(struct pass *pass, int at)
{
    const struct ptx_statement *product = &pass->statements[at];
    for (size_t i = 0; i < 2; i++) {
        struct ptx_operand factor = product->operands[i + 1];
        struct register_use *use = use_of(pass, &factor);
        if (i == 1 && IS_ANY(product, "div"))
            factor = isnan(number_in(pass, at, 1)) ? emit_unary(pass, product, "rcp.approx", factor)
                                                   : f32_operand(1 / number_in(pass, at, 1));
        else if (use && use->writes > 1)
            factor = emit_unary(pass, product, "mov", factor);
        pass->facts[at].factors[i] = factor;
    }
}

static void emit_fused(struct pass *pass, int at)
{
    const struct ptx_statement *sum = &pass->statements[at];
    int taken = pass->facts[at].taken;
    struct origin product = pass->facts[at].sources[taken];
    const struct ptx_operand *factors = pass->facts[product.statement].factors;
    struct ptx_operand operands[] = {sum->operands[0], factors[0], factors[1], sum->operands[2 - taken]};
    bool subtracts = IS_ANY(sum, "sub");
    if (product.negated != (subtracts && taken == 1))
        operands[1] = emit_unary(pass, sum, "neg", operands[1]);
    if (subtracts && taken == 0)
        operands[3] = emit_unary(pass, sum, "neg", operands[3]);
    emit(pass, sum, "fma.rn", operands, 4);
}

static void emit_statement(struct pass *pass, int at)
{
    const struct ptx_statement *statement = &pass->statements[at];
    const struct ptx_operand *operands = statement->operands;
    bool is_approximate = HAS(statement, "approx") || HAS(statement, "full");
    if (pass->facts[at].is_fused)
        keep_factors(pass, at);
    if (pass->facts[at].taken != UNKNOWN)
        emit_fused(pass, at);
    else if (is_approximate && operands[0].kind == OPERAND_VARIABLE && !isnan(pass->facts[at].number))
        emit(pass, statement, "mov", (struct ptx_operand[]){operands[0], f32_operand(pass->facts[at].number)},
             2);
    else if (is_approximate && IS_ANY(statement, "div") && is_product(statement) &&
             isnormal((float)(1 / number_in(pass, at, 1))))
        emit(pass, statement, "mul.rn",
             (struct ptx_operand[]){operands[0], operands[1], f32_operand(1 / number_in(pass, at, 1))}, 3);
    else
        g_array_append_val(pass->out, *statement);
}

/* Copies the operands, since the function keeps its own. */
static struct ptx_operand *move_labels(struct pass *pass, const struct ptx_operand *operands, size_t count,
                                       const guint *moved_to)
{
    struct ptx_operand *copies = own(pass, g_memdup2(operands, count * sizeof *operands));
    for (size_t i = 0; i < count; i++) {
        if (copies[i].kind == OPERAND_LABEL)
            copies[i].value = moved_to[copies[i].value];
        if (copies[i].kind == OPERAND_LIST)
            copies[i].elements = move_labels(pass, copies[i].elements, copies[i].count, moved_to);
    }
    return copies;
}

GArray *ptx_fuse(const struct ptx_function *function, GPtrArray *owned, bool *may_fuse)
{
    guint count = function->statements->len;
    struct fact *facts = g_new0(struct fact, count + 1);
    guint *moved_to = g_new(guint, count + 1);
    g_autoptr(GHashTable) registers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct pass pass = {.function = function,
                        .statements = &g_array_index(function->statements, struct ptx_statement, 0),
                        .count = (int)count,
                        .facts = facts,
                        .registers = registers,
                        .owned = owned,
                        .out = g_array_new(FALSE, FALSE, sizeof(struct ptx_statement))};
    survey(&pass);
    trace_values(&pass);
    *may_fuse |= product_may_reach_sum(&pass);
    choose_products(&pass, 1);
    choose_products(&pass, UINT_MAX);

    for (int at = 0; at < pass.count; at++) {
        moved_to[at] = pass.out->len;
        emit_statement(&pass, at);
    }
    moved_to[count] = pass.out->len;
    for (guint i = 0; i < pass.out->len; i++) {
        struct ptx_statement *statement = &g_array_index(pass.out, struct ptx_statement, i);
        if (IS_ANY(statement, "bra", "brx"))
            statement->operands = move_labels(&pass, statement->operands, statement->operand_count, moved_to);
    }
    g_free(moved_to);
    g_free(facts);
    return pass.out;
}
