/* The operands of a statement: names, literals, lists and addresses. */
#include "ptx/parser.h"

#include <string.h>

static bool parse_operand(struct parser *parser, struct ptx_operand *operand);

/* Moves parsed operands to their final place, where a label may later be filled in. */
static struct ptx_operand *keep_operands(struct parser *parser, const GArray *operands)
{
    struct ptx_operand *kept = parser_keep(parser, operands->data, operands->len * sizeof *kept);
    for (guint i = 0; i < operands->len; i++) {
        struct unresolved_name name = {&kept[i], parser->scope};
        if (kept[i].kind == OPERAND_NAME)
            g_array_append_val(parser->unresolved, name);
    }
    return kept;
}

/* list: [operand {',' operand}] CLOSE */
bool parse_list(struct parser *parser, const char *close, struct ptx_operand *list)
{
    g_autoptr(GArray) elements = g_array_new(FALSE, TRUE, sizeof *list);
    if (!parser_descends(parser))
        return false;
    for (bool more = !parser_sees(parser, close); more; more = parser_accepts(parser, ",")) {
        struct ptx_operand element = {0};
        if (!parse_operand(parser, &element))
            return false;
        g_array_append_val(elements, element);
    }
    parser->depth--;
    *list = (struct ptx_operand){
        .kind = OPERAND_LIST, .count = elements->len, .elements = keep_operands(parser, elements)};
    return parser_expects(parser, close);
}

/* The lexer leaves a selector on its register, as in %r1.b0. A special register such as %tid.x stays whole.
 */
static void look_up_name(struct parser *parser, struct ptx_operand *term)
{
    term->variable = scope_find(parser, term->name);
    const char *dot = strchr(term->name, '.');
    if (dot && dot[1]) {
        g_autofree char *stem = g_strndup(term->name, (size_t)(dot - term->name));
        term->variable = scope_find(parser, g_string_chunk_insert_const(parser->module->names, stem));
        term->selector = term->variable ? dot + 1 : NULL;
    }
    term->kind = term->variable ? OPERAND_VARIABLE : OPERAND_NAME;
}

/* offset: [('+' | '-') constant] */
static bool parse_offset(struct parser *parser, uint64_t *offset)
{
    struct ptx_operand constant = {0};
    bool has_offset = parser_sees(parser, "+") || parser_sees(parser, "-");
    if (has_offset && !parse_constant(parser, &constant))
        return false;
    *offset = constant.value;
    return true;
}

/* subscript: (REGISTER offset | constant) ']'
 * It counts elements. */
static bool parse_subscript(struct parser *parser, struct ptx_operand *array)
{
    if (parser->token->kind == TOKEN_WORD) {
        array->index = scope_find(parser, parser->token->text);
        if (!array->index || array->index->space != SPACE_REG)
            return parser_rejects(parser, "a register or a number");
        parser->token++;
        return parse_offset(parser, &array->index_offset) && parser_expects(parser, "]");
    }
    struct ptx_operand constant = {0};
    if (!parse_constant(parser, &constant))
        return false;
    array->value = constant.value * (array->variable->type.bits / 8);
    return parser_expects(parser, "]");
}

/* term: ['!' | '-'] NAME ['.' SELECTOR] ('[' subscript | offset) | constant */
bool parse_term(struct parser *parser, struct ptx_operand *term)
{
    bool has_sign = parser_sees(parser, "!") || parser_sees(parser, "-");
    term->negated = has_sign && parser->token[1].kind == TOKEN_WORD;
    if (term->negated)
        parser->token++;
    if (parser->token->kind != TOKEN_WORD)
        return parse_constant(parser, term);
    term->name = parser->token++->text;
    look_up_name(parser, term);
    if (term->variable && parser_accepts(parser, "["))
        return parse_subscript(parser, term);
    return parse_offset(parser, &term->value);
}

/* address: list ['.unified']
 * Most have one term, which then stands for the whole. A texture's has more. */
static bool parse_address(struct parser *parser, struct ptx_operand *address)
{
    if (!parse_list(parser, "]", address))
        return false;
    if (address->count == 1)
        *address = address->elements[0];
    address->is_address = true;
    /* That says that the host has the variable at the same address, which changes nothing here. */
    parser_accepts(parser, ".unified");
    return true;
}

/* single: '{' list | '(' list | '[' address | term */
static bool parse_single(struct parser *parser, struct ptx_operand *operand)
{
    if (parser_accepts(parser, "{"))
        return parse_list(parser, "}", operand);
    if (parser->in_call && parser_accepts(parser, "("))
        return parse_list(parser, ")", operand);
    if (parser_accepts(parser, "["))
        return parse_address(parser, operand);
    return parse_term(parser, operand);
}

/* operand: single ['|' term] */
static bool parse_operand(struct parser *parser, struct ptx_operand *operand)
{
    if (!parse_single(parser, operand))
        return false;
    if (!parser_accepts(parser, "|"))
        return true;

    struct ptx_operand pair[2] = {*operand};
    if (!parse_term(parser, &pair[1]))
        return false;
    *operand = (struct ptx_operand){
        .kind = OPERAND_LIST, .count = 2, .elements = parser_keep(parser, pair, sizeof pair)};
    return true;
}

void resolve_labels(struct parser *parser)
{
    for (guint i = 0; i < parser->unresolved->len; i++) {
        struct unresolved_name name = g_array_index(parser->unresolved, struct unresolved_name, i);
        for (const struct scope *scope = name.scope; scope; scope = scope->parent) {
            const struct ptx_operand *label = g_hash_table_lookup(scope->labels, name.operand->name);
            if (label) {
                *name.operand = *label;
                break;
            }
        }
    }
    g_array_set_size(parser->unresolved, 0);
}
