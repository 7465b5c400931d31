/* Declarations of registers, parameters and variables, with their initial values. */
#include "ptx/parser.h"

#include <string.h>

static const uint64_t MAX_VARIABLE_BYTES = UINT64_C(1) << 36;
enum { MAX_DIMENSIONS = 16, MAX_ALIGNMENT = 4096, MAX_FILLED_BYTES = 1 << 26 };

bool starts_declaration(const struct parser *parser)
{
    enum ptx_space space;
    return parser->token->kind == TOKEN_DIRECTIVE && ptx_space_named(parser->token->text + 1, &space);
}

/* address: NAME ['+' constant] | 'generic' '(' NAME ')' ['+' constant] */
static bool parse_initial_address(struct parser *parser, struct ptx_variable *variable)
{
    bool wrapped = parser_accepts(parser, "generic") && parser_accepts(parser, "(");
    if (parser->token->kind != TOKEN_WORD)
        return parser_rejects(parser, "a name");
    struct ptx_relocation relocation = {variable->initial->len, parser->token++->text, 0};
    struct ptx_operand addend = {0};
    if (wrapped && !parser_expects(parser, ")"))
        return false;
    if (parser_accepts(parser, "+") && !parse_constant(parser, &addend))
        return false;
    relocation.addend = (int64_t)addend.value;
    if (!variable->relocations)
        variable->relocations = g_array_new(FALSE, FALSE, sizeof relocation);
    g_array_append_val(variable->relocations, relocation);
    return true;
}

/* value: address | constant. An address counts as 0 until it is relocated. */
static bool parse_initial_value(struct parser *parser, struct ptx_variable *variable,
                                struct ptx_operand *value)
{
    *value = (struct ptx_operand){.kind = OPERAND_INTEGER};
    return parser->token->kind == TOKEN_WORD ? parse_initial_address(parser, variable)
                                             : parse_constant(parser, value);
}

/* masked: value ')'
 * It gives the bytes of the value that the mask selects. */
static bool parse_masked(struct parser *parser, struct ptx_variable *variable, uint64_t mask,
                         struct ptx_operand *value)
{
    bool is_address = parser->token->kind == TOKEN_WORD;
    if (!parse_initial_value(parser, variable, value) || !parser_expects(parser, ")"))
        return false;
    /* A packed address comes as eight masked bytes; the lowest one stands for them all. */
    if (is_address && mask != 0xff)
        g_array_set_size(variable->relocations, variable->relocations->len - 1);
    value->value = (value->value & mask) >> __builtin_ctzll(mask);
    return true;
}

/* element: value | MASK '(' masked */
static bool parse_element(struct parser *parser, struct ptx_variable *variable)
{
    struct ptx_operand value;
    if (!parse_initial_value(parser, variable, &value))
        return false;
    bool is_mask = value.value && parser_accepts(parser, "(");
    if (is_mask && !parse_masked(parser, variable, value.value, &value))
        return false;
    uint64_t bits = ptx_literal_bits(&value, variable->type);
    g_byte_array_append(variable->initial, (const guint8 *)&bits, MIN((variable->type.bits + 7) / 8, 8));
    return true;
}

static bool fill_with_zeros(struct parser *parser, GByteArray *bytes, size_t end)
{
    size_t filled = bytes->len;
    if (end <= filled)
        return true;
    if (end > MAX_FILLED_BYTES)
        return parser_rejects(parser, "whole rows in so large an array");
    g_byte_array_set_size(bytes, (guint)end);
    memset(bytes->data + filled, 0, end - filled);
    return true;
}

/* initialiser: '{' initialiser {',' initialiser} '}' | element
 * `row_bytes` has the size of an item of each list in the nest, and then 0. Zeros fill a short one. */
static bool parse_initialiser(struct parser *parser, struct ptx_variable *variable, const size_t *row_bytes)
{
    if (!parser_accepts(parser, "{"))
        return parse_element(parser, variable);
    if (!parser_descends(parser))
        return false;
    const size_t *inner_row_bytes = *row_bytes ? row_bytes + 1 : row_bytes;
    for (bool more = true; more;) {
        size_t row_end = variable->initial->len + *row_bytes;
        bool is_row = parser_sees(parser, "{");
        if (!parse_initialiser(parser, variable, inner_row_bytes))
            return false;
        more = parser_accepts(parser, ",");
        if (is_row && !fill_with_zeros(parser, variable->initial, row_end))
            return false;
    }
    parser->depth--;
    return parser_expects(parser, "}");
}

/* attribute: '(' ... ')', in which parentheses may nest, as in (.unified(19, 95)) */
bool skip_attribute(struct parser *parser)
{
    if (!parser_expects(parser, "("))
        return false;
    for (size_t open = 1; open > 0; parser->token++) {
        if (parser->token->kind == TOKEN_END)
            return parser_rejects(parser, ")");
        if (parser_sees(parser, "("))
            open++;
        else if (parser_sees(parser, ")"))
            open--;
    }
    return true;
}

/* qualifiers: SPACE {TYPE | '.align' INTEGER | '.v2' | '.v4' | '.ptr' [SPACE] | '.attribute' attribute}
 * What follows .ptr describes the memory that a parameter points to, and not the parameter. */
static bool parse_qualifiers(struct parser *parser, struct ptx_variable *variable)
{
    ptx_space_named(parser->token++->text + 1, &variable->space);
    size_t elements = 1;
    bool of_pointee = false;
    while (parser->token->kind == TOKEN_DIRECTIVE) {
        const char *word = parser->token++->text + 1;
        uint64_t align = 0;
        if (strcmp(word, "align") == 0) {
            if (!parser_expects_integer(parser, &align))
                return false;
            if (!of_pointee)
                variable->align = MIN(align, MAX_ALIGNMENT);
        } else if (strcmp(word, "attribute") == 0) {
            if (!skip_attribute(parser))
                return false;
        } else if (strcmp(word, "v2") == 0 || strcmp(word, "v4") == 0) {
            elements = (size_t)(word[1] - '0');
        } else if (g_str_has_suffix(word, "16x2") || strcmp(word, "b128") == 0) {
            variable->type = (struct scalar_type){SCALAR_UNSIGNED, strcmp(word, "b128") == 0 ? 128 : 32};
        } else {
            of_pointee |= strcmp(word, "ptr") == 0;
            ptx_type_named(word, &variable->type);
        }
    }
    variable->size = elements * MAX((variable->type.bits + 7) / 8, 1);
    if (!variable->align)
        variable->align = variable->size;
    return true;
}

/* dimensions: {'[' [constant] ']'} */
static bool parse_dimensions(struct parser *parser, struct ptx_variable *variable, size_t *row_bytes)
{
    size_t counts[MAX_DIMENSIONS], rank = 0;
    while (rank < MAX_DIMENSIONS && parser_accepts(parser, "[")) {
        struct ptx_operand count = {0};
        bool is_open = parser_sees(parser, "]"); /* as in `extern a[]`, which gets the size 0 */
        if (!is_open && !parse_constant(parser, &count))
            return false;
        if (!parser_expects(parser, "]"))
            return false;
        counts[rank++] = count.value;
    }
    variable->is_array = rank > 0;
    while (rank-- > 0) {
        row_bytes[rank] = variable->size;
        if (!g_size_checked_mul(&variable->size, variable->size, counts[rank]) ||
            variable->size > MAX_VARIABLE_BYTES)
            return parser_rejects(parser, "a variable of at most 64 GiB");
    }
    return true;
}

/* declarator: NAME ('<' INTEGER '>' | dimensions ['=' initialiser]) */
static bool parse_declarator(struct parser *parser, struct ptx_variable *variable)
{
    if (parser->token->kind != TOKEN_WORD)
        return parser_rejects(parser, "a name");
    variable->name = parser->token++->text;
    uint64_t count = 0;
    if (parser_accepts(parser, "<")) {
        g_hash_table_insert(parser->scope->ranges, (char *)variable->name, variable);
        return parser_expects_integer(parser, &count) && parser_expects(parser, ">");
    }
    g_hash_table_insert(parser->scope->variables, (char *)variable->name, variable);
    size_t row_bytes[MAX_DIMENSIONS + 1] = {0};
    if (!parse_dimensions(parser, variable, row_bytes))
        return false;
    if (!parser_accepts(parser, "="))
        return true;
    variable->initial = g_byte_array_new();
    if (!parse_initialiser(parser, variable, row_bytes))
        return false;
    variable->size = MAX(variable->size, variable->initial->len);
    return true;
}

/* declaration: qualifiers declarator {',' declarator} ';'
 * A parameter has one declarator and no semicolon. */
bool parse_declaration(struct parser *parser, bool is_parameter, bool is_extern, GPtrArray *declared)
{
    struct ptx_variable common = {.is_extern = is_extern};
    if (!starts_declaration(parser))
        return parser_rejects(parser, "a declaration");
    if (!parse_qualifiers(parser, &common))
        return false;
    do {
        struct ptx_variable *variable = g_memdup2(&common, sizeof common);
        g_ptr_array_add(parser->module->all_variables, variable);
        if (!parse_declarator(parser, variable))
            return false;
        g_ptr_array_add(declared, variable);
    } while (!is_parameter && parser_accepts(parser, ","));
    return is_parameter || parser_expects(parser, ";");
}
