/* Modules, functions, blocks and statements. */
#include "ptx/parser.h"

#include <string.h>

/* statement: ['@' ['!'] NAME] OPCODE list */
static bool parse_statement(struct parser *parser, struct ptx_function *function)
{
    struct ptx_statement statement = {.begin = parser->token->begin, .location = parser->lines.current};
    if (!parser->lines.is_present)
        statement.location = (struct location){g_intern_string(parser->name), parser->token->line};
    if (parser_accepts(parser, "@")) {
        statement.guard_negated = parser_accepts(parser, "!");
        statement.guard = scope_find(parser, parser->token->text);
        if (!statement.guard)
            return parser_rejects(parser, "a predicate");
        parser->token++;
    }
    if (parser->token->kind != TOKEN_WORD)
        return parser_rejects(parser, "an instruction");
    statement.opcode = parser->token++->text;
    parser->in_call = ptx_is(statement.opcode, "call");

    struct ptx_operand operands = {0};
    if (!parse_list(parser, ";", &operands))
        return false;
    statement.operand_count = operands.count;
    statement.operands = operands.elements;
    statement.end = parser->token[-1].end;
    g_array_append_val(function->statements, statement);
    return true;
}

/* A position in a source file, as .loc gives it. */
struct loc_position {
    uint64_t file, line, column;
};

static char *position_key(struct loc_position position)
{
    return g_strdup_printf("%u %u %u", (unsigned)position.file, (unsigned)position.line,
                           (unsigned)position.column);
}

/* position: FILE LINE COLUMN */
static bool parse_position(struct parser *parser, struct loc_position *position)
{
    return parser_expects_integer(parser, &position->file) &&
           parser_expects_integer(parser, &position->line) &&
           parser_expects_integer(parser, &position->column);
}

/* inlining: 'function_name' term ',' 'inlined_at' position */
static bool parse_inlining(struct parser *parser, struct loc_position *caller)
{
    struct ptx_operand function_name = {0};
    return parser_expects(parser, "function_name") && parse_term(parser, &function_name) &&
           parser_expects(parser, ",") && parser_expects(parser, "inlined_at") &&
           parse_position(parser, caller);
}

/* loc: position [',' inlining]
 * Code from a file that is not the user's gets the line of the user's call. Inlining can nest, so each
 * position is remembered with the line that it got, for the code that is inlined at it in turn. */
static bool parse_loc(struct parser *parser)
{
    struct line_info *lines = &parser->lines;
    struct loc_position position = {0}, caller = {0};
    if (!parse_position(parser, &position))
        return false;
    if (parser_accepts(parser, ",")) {
        if (!parse_inlining(parser, &caller))
            return false;
        g_autofree char *key = position_key(caller);
        const struct location *known = g_hash_table_lookup(lines->callers, key);
        if (known)
            lines->current = *known;
    }
    const char *users_file = g_hash_table_lookup(lines->files, GSIZE_TO_POINTER(position.file));
    if (users_file && position.line > 0)
        lines->current = (struct location){users_file, (int)MIN(position.line, INT_MAX)};
    g_hash_table_insert(lines->callers, position_key(position),
                        g_memdup2(&lines->current, sizeof lines->current));
    return true;
}

static bool skip_past(struct parser *parser, const char *end)
{
    while (parser->token->kind != TOKEN_END && !parser_sees(parser, end))
        parser->token++;
    return parser_expects(parser, end);
}

/* label: NAME ':' ['.branchtargets' list] */
static bool parse_label(struct parser *parser, const struct ptx_function *function)
{
    const char *name = parser->token->text;
    parser->token += 2;
    struct ptx_operand label = {.kind = OPERAND_LABEL, .name = name, .value = function->statements->len};
    if (parser_accepts(parser, ".branchtargets") && !parse_list(parser, ";", &label))
        return false;
    g_hash_table_insert(parser->scope->labels, (char *)name, parser_keep(parser, &label, sizeof label));
    return true;
}

/* block: {'{' block | declaration | '.loc' loc | label | statement | DIRECTIVE ... ';'} '}' */
static bool parse_block(struct parser *parser, struct ptx_function *function)
{
    bool good = parser_descends(parser);
    scope_open(parser);
    while (good && !parser_accepts(parser, "}")) {
        if (parser_accepts(parser, "{"))
            good = parse_block(parser, function);
        else if (starts_declaration(parser))
            good = parse_declaration(parser, false, false, function->locals);
        else if (parser_accepts(parser, ".loc"))
            good = parse_loc(parser);
        else if (parser->token->kind == TOKEN_DIRECTIVE || parser_sees(parser, ";"))
            good = skip_past(parser, ";");
        else if (parser->token->kind == TOKEN_WORD && strcmp(parser->token[1].text, ":") == 0)
            good = parse_label(parser, function);
        else
            good = parse_statement(parser, function);
    }
    scope_close(parser);
    parser->depth--;
    return good;
}

/* parameters: ['(' [declaration {',' declaration}] ')'] */
static bool parse_parameters(struct parser *parser, GPtrArray *parameters)
{
    if (!parser_accepts(parser, "("))
        return true;
    for (bool more = !parser_sees(parser, ")"); more; more = parser_accepts(parser, ","))
        if (!parse_declaration(parser, true, false, parameters))
            return false;
    return parser_expects(parser, ")");
}

/* tuning: {DIRECTIVE [INTEGER {',' INTEGER}] | '.pragma' STRING ';'} */
static void parse_tuning(struct parser *parser, struct ptx_function *function)
{
    while (parser->token->kind == TOKEN_DIRECTIVE) {
        bool bounds_threads = parser_sees(parser, ".maxntid") || parser_sees(parser, ".reqntid");
        uint64_t product = 1;
        for (parser->token++; parser->token->kind == TOKEN_INTEGER; parser_accepts(parser, ","))
            product *= parser->token++->value;
        if (bounds_threads)
            function->max_threads = (unsigned)product;
        if (parser->token->kind == TOKEN_STRING) {
            parser->token++;
            parser_accepts(parser, ";");
        }
    }
}

/* function: ['.attribute' attribute] parameters NAME parameters tuning (';' | '{' block) */
static bool parse_function(struct parser *parser, bool is_kernel)
{
    struct ptx_function *function = g_new(struct ptx_function, 1);
    *function =
        (struct ptx_function){.is_kernel = is_kernel,
                              .results = g_ptr_array_new(),
                              .parameters = g_ptr_array_new(),
                              .locals = g_ptr_array_new(),
                              .statements = g_array_sized_new(FALSE, FALSE, sizeof(struct ptx_statement), 1)};
    g_ptr_array_add(parser->module->functions, function);
    scope_open(parser);
    if (parser_accepts(parser, ".attribute") && !skip_attribute(parser))
        return false;
    if (!parse_parameters(parser, function->results))
        return false;
    if (parser->token->kind != TOKEN_WORD)
        return parser_rejects(parser, "a function's name");
    function->name = parser->token++->text;
    if (!parse_parameters(parser, function->parameters))
        return false;
    parse_tuning(parser, function);

    parser->lines.current = (struct location){0};
    function->is_defined = parser_accepts(parser, "{");
    bool is_complete = function->is_defined ? parse_block(parser, function) : parser_expects(parser, ";");
    if (!is_complete)
        return false;
    resolve_labels(parser);
    scope_close(parser);
    return true;
}

/* Passes over a directive that fills the rest of its line. Only .target has anything that matters here. */
static void parse_line_directive(struct parser *parser)
{
    bool is_target = parser_sees(parser, ".target");
    if (is_target && g_str_has_prefix(parser->token[1].text, "sm_"))
        parser->module->target = (unsigned)g_ascii_strtoull(parser->token[1].text + 3, NULL, 10);
    int line = parser->token->line;
    for (; parser->token->kind != TOKEN_END && parser->token->line == line; parser->token++)
        if (is_target && parser_sees(parser, "debug"))
            parser->module->is_debug = true;
}

/* top level: LINKAGE | ['.extern'] (('.entry' | '.func') function | declaration) | '.section' ... '}'
 *          | '.address_size' '64' | DIRECTIVE ... */
static bool parse_top_level(struct parser *parser)
{
    bool is_extern = parser_accepts(parser, ".extern");
    if (parser_accepts(parser, ".visible") || parser_accepts(parser, ".weak") ||
        parser_accepts(parser, ".common"))
        return true;
    if (parser_sees(parser, ".entry") || parser_sees(parser, ".func"))
        return parse_function(parser, strcmp(parser->token++->text, ".entry") == 0);
    if (starts_declaration(parser))
        return parse_declaration(parser, false, is_extern, parser->module->variables);
    if (parser_accepts(parser, ".section"))
        return skip_past(parser, "}");
    if (parser_accepts(parser, ".address_size"))
        return parser_expects(parser, "64");
    if (parser->token->kind != TOKEN_DIRECTIVE)
        return parser_rejects(parser, "a directive");
    parse_line_directive(parser);
    return true;
}

/* The file table stands after the code that uses it. */
static void read_file_table(struct parser *parser, ptx_file_namer *namer, void *context)
{
    for (const struct token *token = parser->token; token->kind != TOKEN_END; token++) {
        bool is_file = token->kind == TOKEN_DIRECTIVE && strcmp(token->text, ".file") == 0;
        if (!is_file || token[1].kind != TOKEN_INTEGER || token[2].kind != TOKEN_STRING)
            continue;
        const char *name = namer ? namer(token[2].text, context) : token[2].text;
        g_hash_table_insert(parser->lines.files, GSIZE_TO_POINTER(token[1].value),
                            (char *)g_intern_string(name));
        parser->lines.is_present = true;
    }
}

static void variable_free(void *data)
{
    struct ptx_variable *variable = data;
    g_clear_pointer(&variable->initial, g_byte_array_unref);
    g_clear_pointer(&variable->relocations, g_array_unref);
    g_free(variable);
}

static void function_free(void *data)
{
    struct ptx_function *function = data;
    g_ptr_array_unref(function->results);
    g_ptr_array_unref(function->parameters);
    g_ptr_array_unref(function->locals);
    g_array_unref(function->statements);
    g_free(function);
}

struct ptx_module *ptx_parse(const char *text, const char *name, ptx_file_namer *namer, void *context,
                             GError **error)
{
    struct ptx_module *module = g_new(struct ptx_module, 1);
    *module = (struct ptx_module){.variables = g_ptr_array_new(),
                                  .functions = g_ptr_array_new_with_free_func(function_free),
                                  .all_variables = g_ptr_array_new_with_free_func(variable_free),
                                  .owned = g_ptr_array_new_with_free_func(g_free),
                                  .names = g_string_chunk_new(1 << 16)};
    g_autoptr(GArray) tokens = ptx_lex(text, module->names);
    g_autoptr(GPtrArray) scopes = g_ptr_array_new_with_free_func(scope_free);
    g_autoptr(GArray) unresolved = g_array_new(FALSE, FALSE, sizeof(struct unresolved_name));
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) callers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    struct parser parser = {.token = &g_array_index(tokens, struct token, 0),
                            .name = name,
                            .module = module,
                            .scopes = scopes,
                            .unresolved = unresolved,
                            .lines = {.files = files, .callers = callers},
                            .error = error};
    read_file_table(&parser, namer, context);
    scope_open(&parser);
    while (parser.token->kind != TOKEN_END) {
        if (!parse_top_level(&parser)) {
            ptx_module_free(module);
            return NULL;
        }
    }
    return module;
}
