/* Prints a parsed module as PTX text again. Every variable of a function gets a new name, so that its scopes
 * can go, and a label is named after the statement that follows it. */
#pragma once

#include "ptx/ptx.h"

/* What the printers of one text share. */
struct ptx_text {
    GString *code;
    GStringChunk *strings; /* for what text_part makes */
    GPtrArray *files;      /* that .loc has named */
};

/* Prints one function, or one copy of its body. */
struct printer {
    struct ptx_text *text;
    const char *prefix;        /* of the names that it makes up */
    const char *symbol_prefix; /* of the module's own functions and variables */
    const struct ptx_module *module;
    GHashTable *names; /* struct ptx_variable -> its name */
    GString *declarations;
    size_t start; /* where the declarations go */
    unsigned name_count;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name that the loop declares
#define FOR_EACH_STATEMENT(name, list) \
    for (const struct ptx_statement *name = (const void *)(list)->data, *name##_end = name + (list)->len; \
         name < name##_end; name++)
// NOLINTEND(bugprone-macro-parentheses)

struct ptx_text ptx_text_new(void);
/* Appends the table of files, frees the rest, and returns the text. */
char *ptx_text_finish(struct ptx_text *text);
/* A formatted string that lives as long as the text. */
const char *text_part(struct ptx_text *text, const char *format, ...) G_GNUC_PRINTF(2, 3);

struct printer printer_new(struct ptx_text *text, const struct ptx_module *module, const char *prefix,
                           const char *symbol_prefix);
/* These print a pair of braces. The second puts the declarations after the first, and frees the printer. */
void printer_open(struct printer *printer);
void printer_close(struct printer *printer);

/* Appends a line. */
void print(struct printer *printer, const char *format, ...) G_GNUC_PRINTF(2, 3);
void print_location(struct printer *printer, struct location location);
/* A register of one bit is a predicate. */
void declare_register(struct printer *printer, const char *name, unsigned bits);
/* Gives a variable a new name, and returns that. Declaring it is left to the caller. */
const char *printer_name_anew(struct printer *printer, const struct ptx_variable *variable, bool is_register);
/* ".local .align 8 .b8 NAME[SIZE]" */
const char *declaration_text(struct printer *printer, const struct ptx_variable *variable, const char *name,
                             size_t size);
/* A variable of the function is declared as it was, unless it has a name already. */
const char *variable_text(struct printer *printer, const struct ptx_variable *variable);
const char *operand_text(struct printer *printer, const struct ptx_operand *operand);
const char *label_text(struct printer *printer, size_t statement);
/* By statement, and one for the function's end: whether a branch leads there. Free it with g_free. */
bool *find_labels(const struct ptx_function *function);

/* Where `replacements` is not NULL and has a text for an operand, that stands in its place. */
void print_instruction(struct printer *printer, const char *opcode, const struct ptx_statement *statement,
                       const char *const *replacements);
/* The statement as it was, with its guard. */
void print_statement(struct printer *printer, const struct ptx_statement *statement);

/* The bytes that a parameter of a device function is to have. */
typedef size_t parameter_size(const struct ptx_variable *parameter, void *context);
/* Up to the body or the semicolon. `size_of` may be NULL. */
void print_signature(struct printer *printer, const struct ptx_function *function, parameter_size *size_of,
                     void *context);
/* One at module scope, with its first value. */
void print_variable(struct printer *printer, const struct ptx_variable *variable);

/* "add.rn.f64" with `type` in place of its last modifier, and without `dropped`, which may be NULL. */
const char *opcode_retyped(struct ptx_text *text, const char *opcode, const char *type, const char *dropped);
/* The type that the last modifier names; a pair of halves counts as 32 bits. No bits if there is none. */
struct scalar_type opcode_type(const char *opcode);
