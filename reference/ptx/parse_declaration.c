/* Declarations of registers, parameters and variables, with their initial values. */
#include "ptx/parser.h"

#include <string.h>

static const uint64_t MAX_VARIABLE_BYTES = UINT64_C(1) << 36;
enum { MAX_DIMENSIONS = 16, MAX_FILLED_BYTES = 1 << 26 };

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
    if ((wrapped && !parser_expects(parser, ")")) ||
        (parser_accepts(parser, "+") && !parse_constant(parser, &addend)))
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

/* element: value | MASK '(' value ')' */
static bool parse_element(struct parser *parser, struct ptx_variable *variable)
{
    struct ptx_operand value;
    if (!parse_initial_value(parser, variable, &value))
        return false;
    if (value.value && parser_accepts(parser, "(")) {
        uint64_t mask = value.value;
        bool is_address = parser->token->kind == TOKEN_WORD;
        if (!parse_initial_value(parser, variable, &value) || !parser_expects(parser, ")"))
            return false;
        /* A packed address comes as eight masked bytes; the lowest one stands for them all. */
        if (is_address && mask != 0xff)
            g_array_set_size(variable->relocations, variable->relocations->len - 1);
        value.value = (value.value & mask) >> __builtin_ctzll(mask);
    }
    uint64_t bits = ptx_literal_bits(&value, variable->type);
    g_byte_array_append(variable->initial, (const guint8 *)&bits, MIN((variable->type.bits + 7) / 8, 8));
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
    for (bool more = true; more;) {
        GByteArray *bytes = variable->initial;
        size_t end = bytes->len + *row_bytes;
        bool is_row = parser_sees(parser, "{");
        if (!parse_initialiser(parser, variable, row_bytes + (*row_bytes != 0)))
            return false;
        more = parser_accepts(parser, ",");
        size_t missing = is_row && end > bytes->len ? end - bytes->len : 0;
        if (missing && end > MAX_FILLED_BYTES)
            return parser_rejects(parser, "whole rows in so large an array");
        if (missing)
            memset(g_byte_array_set_size(bytes, (guint)end)->data + end - missing, 0, missing);
    }
    parser->depth--;
    return parser_expects(parser, "}");
}

/* qualifiers: SPACE {TYPE | '.align' INTEGER | '.v2' | '.v4' | '.ptr' [SPACE] | '.attribute' '(' ... ')'} */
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
            variable->align = of_pointee ? variable->align : MIN(align, 4096);
        } else if (strcmp(word, "attribute") == 0) {
            while (parser->token->kind != TOKEN_END && !parser_accepts(parser, ")"))
                parser->token++;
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
    variable->align = variable->align ? variable->align : variable->size;
    return true;
}

/* dimensions: {'[' [constant] ']'} */
static bool parse_dimensions(struct parser *parser, struct ptx_variable *variable, size_t *row_bytes)
{
    size_t counts[MAX_DIMENSIONS], rank = 0;
    while (rank < MAX_DIMENSIONS && parser_accepts(parser, "[")) {
        struct ptx_operand count = {0};
        if ((!parser_sees(parser, "]") && !parse_constant(parser, &count)) || !parser_expects(parser, "]"))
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
