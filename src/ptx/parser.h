/* A parser of PTX by recursive descent. Each function has the rule of the grammar that it parses above it.
 *
 *   parser.c             the place in the tokens, and the names in scope
 *   parse.c              modules, functions, blocks and statements
 *   parse_operand.c      the operands of a statement
 *   parse_declaration.c  registers, parameters and variables, with their initial values
 *   parse_constant.c     constant expressions
 *
 * Invariants: a function that returns false has set the error, and parsing stops there; `token` never passes
 * TOKEN_END; and all that is allocated belongs to the module at once, so a failure leaks nothing. */
#pragma once

#include "ptx/lex.h"
#include "ptx/ptx.h"

/* The names that a module, a function or a block in braces declares. */
struct scope {
    struct scope *parent;
    GHashTable *variables; /* name -> struct ptx_variable */
    GHashTable *ranges;    /* "%r" of `%r<9>` -> the struct ptx_variable that each is a copy of */
    GHashTable *labels;    /* name -> struct ptx_operand */
};

/* An operand whose name is no variable. It may be a label further down, so it is looked up again at the end
 * of its function. */
struct unresolved_name {
    struct ptx_operand *operand;
    const struct scope *scope;
};

/* What .file and .loc directives have said so far. */
struct line_info {
    GHashTable *files;   /* number -> the interned name of a user's file */
    GHashTable *callers; /* "file line column" -> the struct location that it stands for */
    struct location current;
    bool is_present;
};

struct parser {
    const struct token *token; /* the next one */
    const char *name;          /* of the text, for messages */
    struct ptx_module *module;
    struct scope *scope; /* the innermost open one */
    GPtrArray *scopes;   /* all, since unresolved names point to closed ones too */
    GArray *unresolved;  /* struct unresolved_name */
    struct line_info lines;
    bool in_call; /* where parentheses hold a list, and no expression */
    unsigned depth;
    GError **error;
};

/* Whether the next token is this text. `accepts` also moves past it, and `expects` fails without it. */
bool parser_sees(const struct parser *parser, const char *text);
bool parser_accepts(struct parser *parser, const char *text);
bool parser_expects(struct parser *parser, const char *text);
bool parser_expects_integer(struct parser *parser, uint64_t *value);
/* Fails at the next token, and returns false. */
bool parser_rejects(struct parser *parser, const char *wanted);
/* Call before parsing what can hold itself, and decrement `depth` after. */
bool parser_descends(struct parser *parser);
/* A copy that lives as long as the module. */
void *parser_keep(struct parser *parser, const void *data, size_t size);

void scope_open(struct parser *parser);
void scope_close(struct parser *parser);
void scope_free(void *scope);
/* The variable of that name, or NULL. The name must live as long as the module. */
const struct ptx_variable *scope_find(struct parser *parser, const char *name);

/* Parses operands up to and with the token `close`. */
bool parse_list(struct parser *parser, const char *close, struct ptx_operand *list);
bool parse_term(struct parser *parser, struct ptx_operand *term);
/* Turns the unresolved names that are labels into those. */
void resolve_labels(struct parser *parser);

/* Parses a constant expression, and gives its value as a literal. */
bool parse_constant(struct parser *parser, struct ptx_operand *literal);
/* Skips the parentheses of an .attribute, none of which changes what a kernel computes. */
bool skip_attribute(struct parser *parser);
bool starts_declaration(const struct parser *parser);
/* Parses one parameter, or a whole declaration up to its semicolon. Appends to `declared`. */
bool parse_declaration(struct parser *parser, bool is_parameter, bool is_extern, GPtrArray *declared);
