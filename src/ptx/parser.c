#include "ptx/parser.h"

#include <string.h>

enum { MAX_NESTING = 200 };

bool parser_sees(const struct parser *parser, const char *text)
{
    return parser->token->kind != TOKEN_STRING && strcmp(parser->token->text, text) == 0;
}

bool parser_accepts(struct parser *parser, const char *text)
{
    bool seen = parser_sees(parser, text);
    if (seen)
        parser->token++;
    return seen;
}

bool parser_rejects(struct parser *parser, const char *wanted)
{
    if (parser->token->kind == TOKEN_END)
        return fail(parser->error, "%s:%d: the PTX ends where %s should follow", parser->name,
                    parser->token->line, wanted);
    return fail(parser->error, "%s:%d: expected %s in the PTX, found '%s'", parser->name, parser->token->line,
                wanted, parser->token->text);
}

bool parser_expects(struct parser *parser, const char *text)
{
    return parser_accepts(parser, text) || parser_rejects(parser, text);
}

bool parser_expects_integer(struct parser *parser, uint64_t *value)
{
    if (parser->token->kind != TOKEN_INTEGER)
        return parser_rejects(parser, "a whole number");
    *value = parser->token++->value;
    return true;
}

bool parser_descends(struct parser *parser)
{
    if (++parser->depth > MAX_NESTING)
        return fail(parser->error, "%s:%d: the PTX is nested more than %d deep", parser->name,
                    parser->token->line, MAX_NESTING);
    return true;
}

void *parser_keep(struct parser *parser, const void *data, size_t size)
{
    void *copy = size ? g_memdup2(data, size) : g_malloc(1); /* an empty list too has an address */
    g_ptr_array_add(parser->module->owned, copy);
    return copy;
}

void scope_open(struct parser *parser)
{
    struct scope *scope = g_new(struct scope, 1);
    *scope = (struct scope){.parent = parser->scope,
                            .variables = g_hash_table_new(g_str_hash, g_str_equal),
                            .ranges = g_hash_table_new(g_str_hash, g_str_equal),
                            .labels = g_hash_table_new(g_str_hash, g_str_equal)};
    g_ptr_array_add(parser->scopes, scope);
    parser->scope = scope;
}

void scope_close(struct parser *parser)
{
    g_assert(parser->scope->parent);
    parser->scope = parser->scope->parent;
}

void scope_free(void *scope)
{
    struct scope *closed = scope;
    g_hash_table_unref(closed->variables);
    g_hash_table_unref(closed->ranges);
    g_hash_table_unref(closed->labels);
    g_free(closed);
}

/* `.reg .b32 %r<900>` declares %r0 to %r899. Each becomes a variable only when it is first named. */
const struct ptx_variable *scope_find(struct parser *parser, const char *name)
{
    size_t stem = strlen(name);
    while (stem > 0 && g_ascii_isdigit(name[stem - 1]))
        stem--;
    g_autofree char *prefix = g_strndup(name, stem);

    for (struct scope *scope = parser->scope; scope; scope = scope->parent) {
        struct ptx_variable *variable = g_hash_table_lookup(scope->variables, name);
        if (variable)
            return variable;
        const struct ptx_variable *range = name[stem] ? g_hash_table_lookup(scope->ranges, prefix) : NULL;
        if (range) {
            variable = parser_keep(parser, range, sizeof *range);
            variable->name = name;
            g_hash_table_insert(scope->variables, (char *)name, variable);
            return variable;
        }
    }
    return NULL;
}
