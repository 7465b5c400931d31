/* Rewrites the PTX of a host build, so that a GPU computes what the executor would: in double-double, as
 * tails.h describes it, or in the kernel's own types with the CPU's arithmetic. */
#pragma once

#include "machine.h"

enum forced_rounding { ROUNDS_NOTHING, ROUNDS_RESULT, ROUNDS_OPERANDS_TOO };

struct pair_recipe {
    /* Tail words: 1 if all arithmetic is in f64, and else 2. With none, values keep their types, and only
     * math functions change: they are computed in double-double and rounded. */
    unsigned words;
    bool rounds_at_random; /* without tails: each inexact result goes up or down */
    /* With tails: what an operation rounds to its type all the same, if a run switches that on. So the probes
     * of all lines need one assembly, which can take many seconds. */
    enum forced_rounding switchable;
};

struct pair_kernel {
    const struct machine_kernel *program; /* NULL for a kernel that is never launched */
    unsigned block_size;                  /* the largest that it gets, which bounds its registers */
    size_t shared_bytes;                  /* set by the rewriter: what its shared variables take */
};

/* A global variable that becomes an allocation, since only those have tails. */
struct moved_variable {
    const struct ptx_variable *variable;
    uint64_t address;
};

struct pair_source {
    const struct ptx_module *module;
    struct pair_kernel *kernels;
    size_t kernel_count;
    const GArray *moved; /* struct moved_variable */
    /* operations.cu as PTX, with the math functions that the kernels call */
    const struct ptx_module *operations;
    const char *header; /* its .version, .target and .address_size */
};

/* Fails, with the line, on what cannot be rewritten. Free the text with g_free. Each operation that
 * gets a switch is added to `switched`, where its place is the number of that switch. */
char *pair_rewrite(const struct pair_source *source, struct pair_recipe recipe, GPtrArray *switched,
                   GError **error);

/* The dynamic shared memory that a launch of a rewritten kernel needs, where the original had
 * `dynamic_bytes`. */
size_t pair_shared_bytes(const struct pair_kernel *kernel, size_t dynamic_bytes, unsigned words);
/* The name in pair_functions.def of the math function that an operation needs, or NULL if it needs none or
 * there is no such function. */
const char *pair_function_for(const struct float_op *op);
