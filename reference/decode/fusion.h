/* What the two halves of the model of ptxas share. fuse_analysis.c finds out, for each statement, where its
 * operands were computed, whether its result is a product that may be fused, and how often that is used.
 * fuse.c then gives products to sums, and writes the new statements.
 *
 * Invariant: a producer is never a copy or a negation of a known value. Those are seen through, so all uses
 * of one product name the same statement. */
#pragma once

#include "ptx/ptx.h"

enum { UNKNOWN = -1 };

/* The statement that computed an operand's value, or UNKNOWN. */
struct producer {
    int statement;
    bool negated; /* on its way to the operand */
};

/* What is known about a statement's result. */
struct result_facts {
    unsigned block;             /* the number of its basic block, as ptxas cuts them */
    struct producer sources[2]; /* of its first two operands */
    struct producer copied;     /* itself, unless it is a copy or a negation */
    double number;              /* if ptxas can work it out, else NaN */
    bool is_constant;           /* it is loaded from constant memory or a kernel parameter */

    /* Of a product: */
    bool is_product;
    bool must_round; /* something needs the rounded product, so no further sum may fuse it */
    bool is_fused;
    unsigned uses;
    struct ptx_operand factors[2]; /* as its sums can read them */

    int fused_term; /* of a sum: which of its two terms it has fused, or UNKNOWN */
};

struct register_facts {
    unsigned writes; /* a guarded one counts twice, since the old value may stay */
    int writer;      /* the latest so far */
    bool is_merged;  /* some read cannot tell which write it sees */
    bool may_be_product;
};

struct fusion {
    const struct ptx_function *function;
    const struct ptx_statement *statements;
    int count;
    struct result_facts *facts; /* by statement, and one more for a label at the end */
    GHashTable *registers;      /* variable -> struct register_facts */
};

#define IS_ANY(statement, ...) ptx_is_any((statement)->opcode, (const char *const[]){__VA_ARGS__, NULL})
#define HAS(statement, modifier) ptx_has_modifier((statement)->opcode, modifier)

/* The last modifier: "f64" of "add.rn.f64". */
const char *statement_type_name(const struct ptx_statement *statement);
/* These two are for statements that do not name their rounding, and so leave ptxas free to fuse them. */
bool is_fusable_sum(const struct ptx_statement *statement);
bool is_fusable_product(const struct ptx_statement *statement);
/* NULL for an operand that is no register. */
struct register_facts *register_of(const struct fusion *fusion, const struct ptx_operand *operand);
/* The value of source 0 or 1 of a statement, if ptxas can tell it; else NaN. */
double known_number(const struct fusion *fusion, int at, size_t source);

/* Fills the facts, but for what fuse.c decides. */
void fusion_analyse(const struct fusion *fusion);
/* Whether a product can reach a sum along any path, whatever this model makes of it. */
bool product_may_reach_sum(const struct fusion *fusion);
