/* Left to itself, ptxas spends registers on overlapping the long chains of pair arithmetic, until too few
 * threads fit a multiprocessor to hide the waits for memory. A bound prevents that. But a kernel that really
 * holds more values than the bound allows would spill them, so it gets none. */
#include "pairs/rewriter.h"

/* So many threads on a multiprocessor leave each so many registers. */
enum { WANTED_THREADS = 768, REGISTERS = 80 };

/* The statements from a register's first mention to its last. */
struct lifetime {
    guint first, last;
};

static void note_mentions(GHashTable *lifetimes, const struct ptx_operand *operand, guint at)
{
    for (size_t i = 0; i < element_count(operand); i++) {
        const struct ptx_operand *element = element_at(operand, i);
        if (element->kind != OPERAND_VARIABLE || element->variable->space != SPACE_REG)
            continue;
        struct lifetime *known = g_hash_table_lookup(lifetimes, element->variable);
        if (known)
            known->last = at;
        else
            g_hash_table_insert(lifetimes, (void *)element->variable,
                                g_memdup2(&(struct lifetime){at, at}, sizeof *known));
    }
}

/* The most registers of 32 bits that the function's values take at once, with each float as a pair. */
static int register_pressure(const struct ptx_function *function)
{
    const GArray *statements = function->statements;
    g_autoptr(GHashTable) lifetimes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint at = 0; at < statements->len; at++) {
        const struct ptx_statement *statement = &g_array_index(statements, struct ptx_statement, at);
        for (size_t i = 0; i < statement->operand_count; i++)
            note_mentions(lifetimes, &statement->operands[i], at);
    }
    g_autofree int *changes = g_new0(int, statements->len + 1);
    GHashTableIter each;
    g_hash_table_iter_init(&each, lifetimes);
    const struct ptx_variable *variable;
    const struct lifetime *lifetime;
    while (g_hash_table_iter_next(&each, (void **)&variable, (void **)&lifetime)) {
        int registers = type_is_float(variable->type) ? 4 : (int)(variable->type.bits + 16) / 32;
        changes[lifetime->first] += registers;
        changes[lifetime->last] -= registers;
    }
    int live = 0, most = 0;
    for (guint at = 0; at < statements->len; at++) {
        live += changes[at];
        most = MAX(most, live);
    }
    return most;
}

void print_launch_bounds(struct rewriter *rewriter, const struct pair_kernel *kernel)
{
    enum { MOST_BLOCKS = 16 }; /* that every card has room for */
    EMIT(rewriter, ".maxntid %u, 1, 1", kernel->block_size);
    unsigned blocks = MIN(WANTED_THREADS / kernel->block_size, MOST_BLOCKS);
    if (rewriter->recipe.words && blocks > 1 && register_pressure(rewriter->function) <= REGISTERS)
        EMIT(rewriter, ".minnctapersm %u", blocks);
}
