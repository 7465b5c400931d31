/* Follows values through a function as ptxas does before it fuses. PTX is not in single-assignment form, so
 * one pass in the order of the text keeps the latest writer of each register. A read trusts that writer if
 * the register has no other, or if both are in one basic block. Otherwise the register is merged: the read
 * has an unknown producer, and a product that a block leaves in it must be rounded. */
#include "base/floats.h"
#include "decode/fusion.h"

const char *statement_type_name(const struct ptx_statement *statement)
{
    const char *dot = strrchr(statement->opcode, '.');
    return dot ? dot + 1 : "";
}

static bool has_float_type(const struct ptx_statement *statement)
{
    return strchr(statement_type_name(statement), 'f');
}

static bool leaves_rounding_open(const struct ptx_statement *statement)
{
    bool is_binary = statement->operand_count == 3 && statement->operands[0].kind == OPERAND_VARIABLE;
    bool names_rounding = strstr(statement->opcode, ".r");
    return is_binary && has_float_type(statement) && !names_rounding;
}

bool is_fusable_sum(const struct ptx_statement *statement)
{
    return IS_ANY(statement, "add", "sub") && leaves_rounding_open(statement);
}

/* div.approx and div.full multiply by a reciprocal. */
bool is_fusable_product(const struct ptx_statement *statement)
{
    return IS_ANY(statement, "mul", "div") && leaves_rounding_open(statement) && !HAS(statement, "sat") &&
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

struct register_facts *register_of(const struct fusion *fusion, const struct ptx_operand *operand)
{
    if (operand->kind != OPERAND_VARIABLE || operand->variable->space != SPACE_REG || operand->is_address)
        return NULL;
    struct register_facts *known = g_hash_table_lookup(fusion->registers, operand->variable);
    if (!known) {
        known = g_new(struct register_facts, 1);
        *known = (struct register_facts){.writer = UNKNOWN};
        g_hash_table_insert(fusion->registers, (void *)operand->variable, known);
    }
    return known;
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

static void count_writes(const struct fusion *fusion)
{
    for (int at = 0; at < fusion->count; at++) {
        const struct ptx_statement *statement = &fusion->statements[at];
        if (statement->operand_count == 0)
            continue;
        FOR_EACH_LEAF(leaf, &statement->operands[0]) {
            struct register_facts *known = register_of(fusion, leaf);
            if (known)
                known->writes += statement->guard ? 2 : 1;
        }
    }
}

/* Puts a 1 at each statement that starts a block, and then sums them up. */
static void number_blocks(const struct fusion *fusion)
{
    for (int at = 0; at < fusion->count; at++) {
        const struct ptx_statement *statement = &fusion->statements[at];
        if (ends_block(statement))
            fusion->facts[at + 1].block = 1;
        for (size_t i = 0; i < statement->operand_count; i++)
            FOR_EACH_LEAF(leaf, &statement->operands[i])
                if (leaf->kind == OPERAND_LABEL)
                    fusion->facts[leaf->value].block = 1;
    }
    for (int at = 0; at < fusion->count; at++)
        fusion->facts[at + 1].block += fusion->facts[at].block;
}

/* Whether the latest write of a register is sure to be the one that statement `at` reads. */
static bool sees_latest_write(const struct fusion *fusion, const struct register_facts *known, int at)
{
    if (known->writer == UNKNOWN || fusion->statements[known->writer].guard)
        return false;
    return known->writes <= 1 || fusion->facts[known->writer].block == fusion->facts[at].block;
}

/* Source 0 or 1 of a statement. One with a single source has it twice. */
static const struct ptx_operand *source_operand(const struct ptx_statement *statement, size_t source)
{
    return &statement->operands[MIN(source + 1, statement->operand_count - 1)];
}

/* Records a read of the operand by statement `at`, and returns what it sees. */
static struct producer note_read(const struct fusion *fusion, const struct ptx_operand *operand, int at)
{
    struct register_facts *known = register_of(fusion, operand);
    if (!known)
        return (struct producer){UNKNOWN, false};
    if (!sees_latest_write(fusion, known, at)) {
        known->is_merged = true;
        return (struct producer){UNKNOWN, false};
    }
    return fusion->facts[known->writer].copied;
}

static bool loads_constant(const struct fusion *fusion, const struct ptx_statement *statement)
{
    const struct ptx_variable *from = IS_ANY(statement, "ld") ? statement->operands[1].variable : NULL;
    if (!from)
        return false;
    const struct ptx_function *function = fusion->function;
    return from->space == SPACE_CONST ||
           (function->is_kernel && g_ptr_array_find(function->parameters, from, NULL));
}

double known_number(const struct fusion *fusion, int at, size_t source)
{
    const struct ptx_statement *statement = &fusion->statements[at];
    const struct ptx_operand *operand = source_operand(statement, source);
    struct producer producer = fusion->facts[at].sources[source];
    if (producer.statement != UNKNOWN)
        return fusion->facts[producer.statement].number * (producer.negated ? -1 : 1);
    if (operand->kind != OPERAND_F32 && operand->kind != OPERAND_F64)
        return NAN;
    struct scalar_type type = HAS(statement, "f32") ? TYPE_F32 : TYPE_F64;
    return format_value(type, ptx_literal_bits(operand, type));
}

static bool is_constant(const struct fusion *fusion, int at, size_t source)
{
    int producer = fusion->facts[at].sources[source].statement;
    return !isnan(known_number(fusion, at, source)) ||
           (producer != UNKNOWN && fusion->facts[producer].is_constant);
}

/* The exact value of the operation, or NaN if it is not one that ptxas works out. */
static double evaluate(const struct ptx_statement *statement, double a, double b)
{
    static const struct {
        const char *mnemonic;
        double (*function)(double);
    } functions[] = {{"abs", fabs}, {"sqrt", sqrt}, {"sin", sin}, {"cos", cos}, {"ex2", exp2}, {"lg2", log2}};
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (ptx_is(statement->opcode, functions[i].mnemonic))
            return functions[i].function(a);
    if (IS_ANY(statement, "add", "sub"))
        return IS_ANY(statement, "add") ? a + b : a - b;
    if (IS_ANY(statement, "mul", "div"))
        return IS_ANY(statement, "mul") ? a * b : a / b;
    if (IS_ANY(statement, "rcp", "rsqrt"))
        return 1 / (IS_ANY(statement, "rcp") ? a : sqrt(a));
    return NAN;
}

/* The number that ptxas puts in place of a statement on known numbers, or NaN. It works out even an
 * approximate f32 instruction exactly. */
static double folded(const struct fusion *fusion, int at)
{
    const struct ptx_statement *statement = &fusion->statements[at];
    double a = known_number(fusion, at, 0), b = known_number(fusion, at, 1);
    if (statement->guard)
        return NAN;
    if (IS_ANY(statement, "mov"))
        return statement->operands[0].kind == OPERAND_LIST ? NAN : a;
    bool is_directed = HAS(statement, "rz") || HAS(statement, "rm") || HAS(statement, "rp");
    if (is_directed || HAS(statement, "sat"))
        return NAN;
    double value = evaluate(statement, a, b);
    if (HAS(statement, "f32") && fpclassify((float)value) != FP_SUBNORMAL)
        return (float)value;
    return HAS(statement, "f64") && !HAS(statement, "approx") ? value : NAN;
}

static bool is_square(const struct fusion *fusion, struct producer producer)
{
    if (producer.statement == UNKNOWN || !IS_ANY(&fusion->statements[producer.statement], "mul"))
        return false;
    const struct ptx_operand *operands = fusion->statements[producer.statement].operands;
    return fusion->facts[producer.statement].is_product && operands[1].variable == operands[2].variable;
}

/* 1 for a copy, -1 for a negation, else 0. */
static int copy_sign(const struct fusion *fusion, int at)
{
    const struct ptx_statement *statement = &fusion->statements[at];
    if (statement->guard || statement->operands[0].kind == OPERAND_LIST ||
        statement->operands[1].kind == OPERAND_LIST)
        return 0;
    if (is_fusable_product(statement) && fabs(known_number(fusion, at, 1)) == 1)
        return (int)known_number(fusion, at, 1);
    struct producer source = fusion->facts[at].sources[0];
    if (IS_ANY(statement, "abs") && HAS(statement, "f32") && is_square(fusion, source))
        return source.negated ? -1 : 1;
    if (IS_ANY(statement, "neg") && has_float_type(statement))
        return -1;
    return IS_ANY(statement, "mov") ? 1 : 0;
}

static bool can_fuse(const struct fusion *fusion, int sum, int product)
{
    const struct ptx_statement *user = &fusion->statements[sum], *maker = &fusion->statements[product];
    const struct result_facts *fact = &fusion->facts[sum];
    bool is_near = fact->block == fusion->facts[product].block || is_constant(fusion, product, 0) ||
                   is_constant(fusion, product, 1);
    bool doubles_it = fact->sources[0].statement == fact->sources[1].statement;
    bool has_same_format = g_str_equal(statement_type_name(user), statement_type_name(maker)) &&
                           HAS(user, "ftz") == HAS(maker, "ftz");
    return is_fusable_sum(user) && is_near && !doubles_it && has_same_format;
}

static void count_use(const struct fusion *fusion, int at, struct producer producer)
{
    if (producer.statement == UNKNOWN || !fusion->facts[producer.statement].is_product)
        return;
    fusion->facts[producer.statement].uses++;
    fusion->facts[producer.statement].must_round |= !can_fuse(fusion, at, producer.statement);
}

static void analyse_statement(const struct fusion *fusion, int at)
{
    const struct ptx_statement *statement = &fusion->statements[at];
    struct result_facts *fact = &fusion->facts[at];
    fact->fused_term = UNKNOWN;
    fact->number = NAN;
    fact->copied = (struct producer){at, false};
    if (statement->operand_count < 2)
        return;
    for (size_t i = 0; i < 2; i++)
        fact->sources[i] = note_read(fusion, source_operand(statement, i), at);
    int sign = copy_sign(fusion, at);
    if (sign && fact->sources[0].statement != UNKNOWN) {
        fact->copied = (struct producer){fact->sources[0].statement, fact->sources[0].negated != (sign < 0)};
        return;
    }
    fact->number = folded(fusion, at);
    fact->is_constant = loads_constant(fusion, statement);
    bool is_reciprocal = IS_ANY(statement, "div") && known_number(fusion, at, 0) == 1;
    fact->is_product = is_fusable_product(statement) && !sign && isnan(fact->number) && !is_reciprocal;
    for (size_t i = 1; i < statement->operand_count; i++)
        FOR_EACH_LEAF(leaf, &statement->operands[i])
            count_use(fusion, at, note_read(fusion, leaf, at));
}

static void find_producers(const struct fusion *fusion)
{
    for (int at = 0; at < fusion->count; at++) {
        analyse_statement(fusion, at);
        if (fusion->statements[at].operand_count < 2)
            continue;
        FOR_EACH_LEAF(leaf, &fusion->statements[at].operands[0]) {
            struct register_facts *known = register_of(fusion, leaf);
            if (known)
                known->writer = at;
        }
    }
}

/* The last value that a block leaves in a merged register has uses that cannot be seen. Going backward, that
 * is the first write of the register that is met in each block. */
static void round_merged_products(const struct fusion *fusion)
{
    g_autoptr(GHashTable) overwritten = g_hash_table_new(NULL, NULL);
    for (int at = fusion->count; at-- > 0;) {
        const struct ptx_statement *statement = &fusion->statements[at];
        if (fusion->facts[at].block != fusion->facts[at + 1].block)
            g_hash_table_remove_all(overwritten);
        if (statement->operand_count < 2 || statement->guard)
            continue;
        struct register_facts *known = register_of(fusion, &statement->operands[0]);
        if (!known)
            continue;
        bool is_last_write = g_hash_table_add(overwritten, known);
        if (is_last_write && known->is_merged)
            fusion->facts[fusion->facts[at].copied.statement].must_round = true;
    }
}

static bool may_read_product(const struct fusion *fusion, const struct ptx_statement *statement)
{
    for (size_t i = 1; i < statement->operand_count; i++) {
        FOR_EACH_LEAF(leaf, &statement->operands[i]) {
            const struct register_facts *known = register_of(fusion, leaf);
            if (known && known->may_be_product)
                return true;
        }
    }
    return false;
}

/* Marks the registers that a statement writes, and returns whether any mark is new. */
static bool mark_as_product(const struct fusion *fusion, const struct ptx_statement *statement)
{
    bool is_new = false;
    FOR_EACH_LEAF(leaf, &statement->operands[0]) {
        struct register_facts *known = register_of(fusion, leaf);
        if (known && !known->may_be_product)
            known->may_be_product = is_new = true;
    }
    return is_new;
}

/* The mark spreads through copies, around loops too, until a sum reads it or it reaches nothing new. */
bool product_may_reach_sum(const struct fusion *fusion)
{
    for (bool spreads = true; spreads;) {
        spreads = false;
        for (int at = 0; at < fusion->count; at++) {
            const struct ptx_statement *statement = &fusion->statements[at];
            if (is_fusable_sum(statement) && may_read_product(fusion, statement))
                return true;
            bool copies_product =
                IS_ANY(statement, "mov", "neg", "abs") && may_read_product(fusion, statement);
            if (copies_product || is_fusable_product(statement))
                spreads |= mark_as_product(fusion, statement);
        }
    }
    return false;
}

void fusion_analyse(const struct fusion *fusion)
{
    count_writes(fusion);
    number_blocks(fusion);
    find_producers(fusion);
    round_merged_products(fusion);
}
