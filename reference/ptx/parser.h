/* What the parts of the PTX parser share: the place in the tokens, and the names in scope. */
#pragma once

#include "ptx/lex.h"
#include "ptx/module.h"

struct scope {
    struct scope *parent;
    GHashTable *variables; /* name -> struct ptx_variable */
    GHashTable *ranges;    /* "%r" of `%r<9>` -> the struct ptx_variable that each is a copy of */
    GHashTable *labels;    /* name -> struct ptx_operand */
};

struct parser {
    const struct token *token;
    const char *name;
    struct ptx_module *module;
    struct scope *scope;
    GPtrArray *scopes;
    GArray *unresolved;  /* names that may turn out to be labels */
    GHashTable *files;   /* number -> the interned name of a user's file */
    GHashTable *callers; /* "file line column" -> the struct location that it stands for */
    struct location location;
    bool has_line_info;
    bool in_call; /* where parentheses hold a list */
    unsigned depth;
    GError **error;
};

bool parser_sees(const struct parser *parser, const char *text);
bool parser_accepts(struct parser *parser, const char *text);
bool parser_expects(struct parser *parser, const char *text);
bool parser_expects_integer(struct parser *parser, uint64_t *value);
bool parser_rejects(struct parser *parser, const char *wanted);
/* Call before parsing what can hold itself, and decrement `depth` after. */
bool parser_descends(struct parser *parser);
/* A copy that lives as long as the module. */
void *parser_keep(struct parser *parser, const void *data, size_t size);

void scope_open(struct parser *parser);
void scope_free(void *scope);
const struct ptx_variable *scope_find(struct parser *parser, const char *name);

/* Parses a constant expression, and gives its value as a literal. */
bool parse_constant(struct parser *parser, struct ptx_operand *literal);
bool starts_declaration(const struct parser *parser);
/* Parses one parameter, or a whole declaration up to its semicolon. Appends to `declared`. */
bool parse_declaration(struct parser *parser, bool is_parameter, bool is_extern, GPtrArray *declared);
