/* Modules, functions and statements. */
#include "ptx/parser.h"

#include <string.h>

struct unresolved_name {
    struct ptx_operand *operand;
    const struct scope *scope;
};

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
static bool parse_list(struct parser *parser, const char *close, struct ptx_operand *list)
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

/* term: ['!' | '-'] NAME ['.' SELECTOR] [('+' | '-') constant | '[' constant ']'] | constant */
static bool parse_term(struct parser *parser, struct ptx_operand *term)
{
    term->negated =
        (parser_sees(parser, "!") || parser_sees(parser, "-")) && parser->token[1].kind == TOKEN_WORD;
    parser->token += term->negated;
    if (parser->token->kind != TOKEN_WORD)
        return parse_constant(parser, term);
    term->name = parser->token++->text;
    term->variable = scope_find(parser, term->name);
    const char *dot = strchr(term->name, '.');
    if (dot && dot[1]) {
        g_autofree char *stem = g_strndup(term->name, (size_t)(dot - term->name));
        term->variable = scope_find(parser, g_string_chunk_insert_const(parser->module->names, stem));
        term->selector = term->variable ? dot + 1 : NULL;
    }
    term->kind = term->variable ? OPERAND_VARIABLE : OPERAND_NAME;

    struct ptx_operand offset = {0};
    if (term->variable && parser_accepts(parser, "[")) {
        if (!parse_constant(parser, &offset) || !parser_expects(parser, "]"))
            return false;
        offset.value *= term->variable->type.bits / 8;
    } else if ((parser_sees(parser, "+") || parser_sees(parser, "-")) && !parse_constant(parser, &offset)) {
        return false;
    }
    term->value = offset.value;
    return true;
}

/* operand: ('{' list | '(' list | '[' list | term) ['|' term] */
static bool parse_operand(struct parser *parser, struct ptx_operand *operand)
{
    bool is_address = parser_sees(parser, "[");
    const char *close = parser_accepts(parser, "{")                      ? "}"
                        : parser->in_call && parser_accepts(parser, "(") ? ")"
                        : parser_accepts(parser, "[")                    ? "]"
                                                                         : NULL;
    if (!(close ? parse_list(parser, close, operand) : parse_term(parser, operand)))
        return false;
    if (is_address && operand->count == 1)
        *operand = operand->elements[0];
    operand->is_address = is_address;
    if (!parser_accepts(parser, "|"))
        return true;

    struct ptx_operand pair[2] = {*operand};
    if (!parse_term(parser, &pair[1]))
        return false;
    *operand = (struct ptx_operand){
        .kind = OPERAND_LIST, .count = 2, .elements = parser_keep(parser, pair, sizeof pair)};
    return true;
}

/* statement: ['@' ['!'] NAME] OPCODE list */
static bool parse_statement(struct parser *parser, struct ptx_function *function)
{
    struct ptx_statement statement = {.begin = parser->token->begin, .location = parser->location};
    if (!parser->has_line_info)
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

static char *place_key(const uint64_t place[3])
{
    return g_strdup_printf("%u %u %u", (unsigned)place[0], (unsigned)place[1], (unsigned)place[2]);
}

static bool parse_place(struct parser *parser, uint64_t place[3])
{
    return parser_expects_integer(parser, &place[0]) && parser_expects_integer(parser, &place[1]) &&
           parser_expects_integer(parser, &place[2]);
}

/* loc: FILE LINE COLUMN [',' 'function_name' term ',' 'inlined_at' FILE LINE COLUMN] */
static bool parse_loc(struct parser *parser)
{
    uint64_t place[3] = {0}, caller[3] = {0};
    struct ptx_operand ignored = {0};
    if (!parse_place(parser, place))
        return false;
    if (parser_accepts(parser, ",")) {
        if (!parser_expects(parser, "function_name") || !parse_term(parser, &ignored) ||
            !parser_expects(parser, ",") || !parser_expects(parser, "inlined_at") ||
            !parse_place(parser, caller))
            return false;
        g_autofree char *key = place_key(caller);
        const struct location *known = g_hash_table_lookup(parser->callers, key);
        if (known)
            parser->location = *known;
    }
    const char *file = g_hash_table_lookup(parser->files, GSIZE_TO_POINTER(place[0]));
    if (file && place[1] > 0)
        parser->location = (struct location){file, (int)MIN(place[1], INT_MAX)};
    g_hash_table_insert(parser->callers, place_key(place),
                        g_memdup2(&parser->location, sizeof parser->location));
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
    parser->scope = parser->scope->parent;
    parser->depth--;
    return good;
}

static void resolve_labels(struct parser *parser)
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

/* function: parameters NAME parameters tuning (';' | '{' block) */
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
    if (!parse_parameters(parser, function->results))
        return false;
    if (parser->token->kind != TOKEN_WORD)
        return parser_rejects(parser, "a function's name");
    function->name = parser->token++->text;
    if (!parse_parameters(parser, function->parameters))
        return false;
    parse_tuning(parser, function);

    parser->location = (struct location){0};
    function->is_defined = parser_accepts(parser, "{");
    if (!(function->is_defined ? parse_block(parser, function) : parser_expects(parser, ";")))
        return false;
    resolve_labels(parser);
    parser->scope = parser->scope->parent;
    return true;
}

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
    bool is_target = parser_sees(parser, ".target");
    if (is_target && g_str_has_prefix(parser->token[1].text, "sm_"))
        parser->module->target = (unsigned)g_ascii_strtoull(parser->token[1].text + 3, NULL, 10);
    for (int line = parser->token->line; parser->token->kind != TOKEN_END && parser->token->line == line;
         parser->token++)
        parser->module->is_debug |= is_target && parser_sees(parser, "debug");
    return true;
}

/* The file table stands after the code that uses it. */
static void read_file_table(struct parser *parser, ptx_file_namer *namer, void *context)
{
    for (const struct token *token = parser->token; token->kind != TOKEN_END; token++) {
        if (token->kind != TOKEN_DIRECTIVE || strcmp(token->text, ".file") != 0 ||
            token[1].kind != TOKEN_INTEGER || token[2].kind != TOKEN_STRING)
            continue;
        const char *name = namer ? namer(token[2].text, context) : token[2].text;
        g_hash_table_insert(parser->files, GSIZE_TO_POINTER(token[1].value), (char *)g_intern_string(name));
        parser->has_line_info = true;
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
                            .files = files,
                            .callers = callers,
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
