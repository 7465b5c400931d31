/* PTX text as a tree: variables, functions and their statements. Names are resolved, meanings are not. */
#pragma once

#include "base/error.h"
#include "base/floats.h"

enum ptx_space {
    SPACE_GENERIC,
    SPACE_GLOBAL,
    SPACE_CONST,
    SPACE_SHARED,
    SPACE_LOCAL,
    SPACE_PARAM,
    SPACE_REG
};

/* A place in the user's source. Code inlined from CUDA's headers has the line of the user's call. */
struct location {
    const char *file; /* interned, so equal files are equal pointers; NULL when unknown */
    int line;
};

/* "file:line", or `fallback` where the place is unknown. Free it with g_free. */
char *location_text(struct location location, const char *fallback);

static inline bool location_equal(struct location a, struct location b)
{
    return a.file == b.file && a.line == b.line;
}

/* The address of `symbol`, plus `addend`, stands at `offset` in a variable's initial bytes. */
struct ptx_relocation {
    size_t offset;
    const char *symbol;
    int64_t addend;
};

/* A register, a parameter, or a variable in memory. */
struct ptx_variable {
    const char *name;
    enum ptx_space space;
    struct scalar_type type; /* .bN counts as unsigned, .pred as one bit */
    size_t size, align;      /* in bytes; the size of `name[]` is 0 */
    bool is_array, is_extern;
    GByteArray *initial; /* NULL, or up to `size` bytes */
    GArray *relocations; /* NULL, or struct ptx_relocation */
};

enum ptx_operand_kind {
    OPERAND_VARIABLE, /* `variable` + `value` */
    OPERAND_NAME,     /* a special register, a function, or `_` */
    OPERAND_LABEL,    /* `value` is the index of the statement that follows the label */
    OPERAND_INTEGER,
    OPERAND_F32, /* `value` holds the bits */
    OPERAND_F64,
    OPERAND_LIST, /* {a, b}, (a, b), a|b, or the labels of .branchtargets */
};

struct ptx_operand {
    enum ptx_operand_kind kind;
    bool is_address; /* stood in brackets */
    bool negated;    /* !p */
    const struct ptx_variable *variable;
    const char *name;
    /* Of `variable[index + index_offset]`, which counts elements. NULL without a register in the brackets. */
    const struct ptx_variable *index;
    uint64_t index_offset;
    const char *selector; /* "b0" of %r1.b0, or NULL */
    uint64_t value;
    size_t count;
    struct ptx_operand *elements;
};

struct ptx_statement {
    const char *opcode;               /* with its modifiers: "add.rn.f64" */
    const struct ptx_variable *guard; /* @p, or NULL */
    bool guard_negated;
    size_t operand_count;
    struct ptx_operand *operands;
    struct location location;
    size_t begin, end; /* its bytes in the text, guard and semicolon included */
};

struct ptx_function {
    const char *name;
    bool is_kernel, is_defined;
    GPtrArray *results, *parameters; /* struct ptx_variable */
    GPtrArray *locals;               /* likewise: what its body declares */
    GArray *statements;              /* struct ptx_statement */
    unsigned max_threads;            /* from .maxntid or .reqntid; 0 without */
};

struct ptx_module {
    unsigned target;          /* 90 for sm_90 */
    bool is_debug;            /* from a -G build */
    GPtrArray *variables;     /* struct ptx_variable, at module scope */
    GPtrArray *functions;     /* struct ptx_function */
    GPtrArray *all_variables; /* of every scope */
    GPtrArray *owned;         /* every other allocation that the tree points into */
    GStringChunk *names;
};

/* Says how messages spell a path that the PTX names, or NULL if it is not the user's code. */
typedef const char *ptx_file_namer(const char *path, void *context);

/* `name` stands for the text in errors, and in the locations of a text without .loc. `namer` may be NULL. */
struct ptx_module *ptx_parse(const char *text, const char *name, ptx_file_namer *namer, void *context,
                             GError **error);
void ptx_module_free(struct ptx_module *module);

const struct ptx_function *ptx_find_function(const struct ptx_module *module, const char *name);
const struct ptx_variable *ptx_find_variable(const struct ptx_module *module, const char *name);
/* Whether "add.rn.f64" has the modifier "rn". */
bool ptx_has_modifier(const char *opcode, const char *modifier);
/* Whether the mnemonic of "add.rn.f64" is "add". */
bool ptx_is(const char *opcode, const char *mnemonic);
/* The list ends with NULL. */
bool ptx_is_any(const char *opcode, const char *const *mnemonics);
/* Look up "f64" or "shared", without the dot. */
bool ptx_type_named(const char *name, struct scalar_type *type);
bool ptx_space_named(const char *name, enum ptx_space *space);
/* A literal as an instruction or variable of this type reads it. */
uint64_t ptx_literal_bits(const struct ptx_operand *literal, struct scalar_type type);
