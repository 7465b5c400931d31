/* Fuses products and sums as ptxas does. The rule, as seen in ptxas 13.0's code for sm_75, sm_90 and sm_120:
 *   - Copies, negations and the abs of an f32 square do not count: a use of one is a use of its source.
 *   - A product can be fused while all its uses are sums, in its own basic block unless a factor is constant.
 *   - First each sum takes a product that has no other use, then each takes the one with fewer uses; the left
 *     operand wins a tie. A product that is left as the addend can no longer be fused elsewhere.
 * Not modelled: ptxas first unrolls some loops and drops branches on constants, which joins blocks. */
#include "decode/fuse.h"

#include "base/floats.h"
#include "decode/fusion.h"

/* The facts of a sum's term, if that is a product which may still be fused; else NULL. */
static struct result_facts *free_product(const struct fusion *fusion, struct producer term)
{
    struct result_facts *facts = term.statement == UNKNOWN ? NULL : &fusion->facts[term.statement];
    return facts && facts->is_product && !facts->must_round ? facts : NULL;
}

/* Gives each sum that has none yet its product with the fewest uses, if those are at most `most_uses`. */
static void choose_products(const struct fusion *fusion, unsigned most_uses)
{
    for (int at = 0; at < fusion->count; at++) {
        struct result_facts *sum = &fusion->facts[at], *best = NULL;
        if (!is_fusable_sum(&fusion->statements[at]) || sum->fused_term != UNKNOWN)
            continue;
        for (int term = 0; term < 2; term++) {
            struct result_facts *product = free_product(fusion, sum->sources[term]);
            if (product && product->uses <= most_uses && (!best || product->uses < best->uses)) {
                best = product;
                sum->fused_term = term;
            }
        }
        if (!best)
            continue;
        best->is_fused = true;
        int addend = sum->sources[1 - sum->fused_term].statement;
        if (addend != UNKNOWN)
            fusion->facts[addend].must_round = true;
    }
}

/* The new statements, and the memory that they point to. */
struct fused_code {
    GArray *statements;
    GPtrArray *owned;
};

static void *own(const struct fused_code *code, void *memory)
{
    g_ptr_array_add(code->owned, memory);
    return memory;
}

/* `name` with the flushing and the type of `model`. Only the fused operation itself takes its saturation. */
static char *opcode_like(const struct ptx_statement *model, const char *name,
                         const struct ptx_operand *result)
{
    if (g_str_equal(name, "mov"))
        return g_strdup_printf("mov.b%u", result->variable->type.bits);
    bool saturates = HAS(model, "sat") && g_str_equal(name, "fma.rn");
    return g_strconcat(name, HAS(model, "ftz") ? ".ftz" : "", saturates ? ".sat" : "", ".",
                       statement_type_name(model), NULL);
}

/* Appends a statement with the source line and the guard of `model`. */
static void append(const struct fused_code *code, const struct ptx_statement *model, const char *name,
                   const struct ptx_operand *operands, size_t count)
{
    struct ptx_statement statement = *model;
    statement.opcode = own(code, opcode_like(model, name, &operands[0]));
    statement.operands = own(code, g_memdup2(operands, count * sizeof *operands));
    statement.operand_count = count;
    g_array_append_val(code->statements, statement);
}

/* Applies an instruction to one operand, into a new register. */
static struct ptx_operand append_unary(const struct fused_code *code, const struct ptx_statement *model,
                                       const char *name, struct ptx_operand source)
{
    struct ptx_operand result = model->operands[0];
    result.variable = own(code, g_memdup2(result.variable, sizeof *result.variable));
    append(code, model, name, (struct ptx_operand[]){result, source}, 2);
    return result;
}

static struct ptx_operand f32_operand(double value)
{
    return (struct ptx_operand){.kind = OPERAND_F32, .value = f32_bits((float)value)};
}

/* Copies a product's factors where their registers may change before its sums read them. A quotient's second
 * factor is the reciprocal. This comes before the product, which may itself overwrite a factor. */
static void keep_factors(const struct fusion *fusion, const struct fused_code *code, int at)
{
    const struct ptx_statement *product = &fusion->statements[at];
    for (size_t i = 0; i < 2; i++) {
        struct ptx_operand factor = product->operands[i + 1];
        const struct register_facts *known = register_of(fusion, &factor);
        if (i == 1 && IS_ANY(product, "div")) {
            double divisor = known_number(fusion, at, 1);
            factor =
                isnan(divisor) ? append_unary(code, product, "rcp.approx", factor) : f32_operand(1 / divisor);
        } else if (known && known->writes > 1) {
            factor = append_unary(code, product, "mov", factor);
        }
        fusion->facts[at].factors[i] = factor;
    }
}

static void append_fused_sum(const struct fusion *fusion, const struct fused_code *code, int at)
{
    const struct ptx_statement *sum = &fusion->statements[at];
    int term = fusion->facts[at].fused_term;
    struct producer product = fusion->facts[at].sources[term];
    g_assert(product.statement < at && fusion->facts[product.statement].is_fused);
    const struct ptx_operand *factors = fusion->facts[product.statement].factors;
    struct ptx_operand operands[] = {sum->operands[0], factors[0], factors[1], sum->operands[2 - term]};
    bool subtracts_product = IS_ANY(sum, "sub") && term == 1,
         subtracts_addend = IS_ANY(sum, "sub") && term == 0;
    if (product.negated != subtracts_product)
        operands[1] = append_unary(code, sum, "neg", operands[1]);
    if (subtracts_addend)
        operands[3] = append_unary(code, sum, "neg", operands[3]);
    append(code, sum, "fma.rn", operands, 4);
}

/* Besides fusing, ptxas changes results in two ways: it works out an approximate instruction on numbers
 * exactly, and turns an approximate division by a number into a product. A fused product stays for any other
 * reader. */
static void rewrite_statement(const struct fusion *fusion, const struct fused_code *code, int at)
{
    const struct ptx_statement *statement = &fusion->statements[at];
    const struct ptx_operand *operands = statement->operands;
    const struct result_facts *facts = &fusion->facts[at];
    bool is_approximate = HAS(statement, "approx") || HAS(statement, "full");
    bool is_folded = is_approximate && !isnan(facts->number) && operands[0].kind == OPERAND_VARIABLE;
    bool is_quick_quotient = is_approximate && IS_ANY(statement, "div") && is_fusable_product(statement);
    double reciprocal = is_quick_quotient ? 1 / known_number(fusion, at, 1) : NAN;
    if (facts->is_fused)
        keep_factors(fusion, code, at);
    if (facts->fused_term != UNKNOWN)
        append_fused_sum(fusion, code, at);
    else if (is_folded)
        append(code, statement, "mov", (struct ptx_operand[]){operands[0], f32_operand(facts->number)}, 2);
    else if (isnormal((float)reciprocal))
        append(code, statement, "mul.rn",
               (struct ptx_operand[]){operands[0], operands[1], f32_operand(reciprocal)}, 3);
    else
        g_array_append_val(code->statements, *statement);
}

/* Copies the operands, since the function keeps its own. */
static struct ptx_operand *move_labels(const struct fused_code *code, const struct ptx_operand *operands,
                                       size_t count, const guint *moved_to)
{
    struct ptx_operand *copies = own(code, g_memdup2(operands, count * sizeof *operands));
    for (size_t i = 0; i < count; i++) {
        if (copies[i].kind == OPERAND_LABEL)
            copies[i].value = moved_to[copies[i].value];
        if (copies[i].kind == OPERAND_LIST)
            copies[i].elements = move_labels(code, copies[i].elements, copies[i].count, moved_to);
    }
    return copies;
}

static void rewrite_function(const struct fusion *fusion, const struct fused_code *code)
{
    g_autofree guint *moved_to = g_new(guint, (guint)fusion->count + 1);
    for (int at = 0; at < fusion->count; at++) {
        moved_to[at] = code->statements->len;
        rewrite_statement(fusion, code, at);
    }
    moved_to[fusion->count] = code->statements->len;
    for (guint i = 0; i < code->statements->len; i++) {
        struct ptx_statement *statement = &g_array_index(code->statements, struct ptx_statement, i);
        if (IS_ANY(statement, "bra", "brx"))
            statement->operands = move_labels(code, statement->operands, statement->operand_count, moved_to);
    }
}

GArray *ptx_fuse(const struct ptx_function *function, GPtrArray *owned, bool *may_fuse)
{
    g_autofree struct result_facts *facts = g_new0(struct result_facts, function->statements->len + 1);
    g_autoptr(GHashTable) registers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const struct fusion fusion = {.function = function,
                                  .statements = &g_array_index(function->statements, struct ptx_statement, 0),
                                  .count = (int)function->statements->len,
                                  .facts = facts,
                                  .registers = registers};
    fusion_analyse(&fusion);
    *may_fuse |= product_may_reach_sum(&fusion);
    choose_products(&fusion, 1);
    choose_products(&fusion, UINT_MAX);

    const struct fused_code code = {g_array_new(FALSE, FALSE, sizeof(struct ptx_statement)), owned};
    rewrite_function(&fusion, &code);
    return code.statements;
}
