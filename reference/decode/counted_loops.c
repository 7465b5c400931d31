/* A loop over time steps may take long and still end, so the watch for endless loops is patient with a loop
 * that has a counter, unless it lies within one that has none: that could start it again for ever. */
#include "decode/dataflow.h"

/* Whether a sum, or a comparison of one, decides when the loop ends. `i <= n` is often compiled as a test of
 * the last round's sum, so this follows two rounds. */
static bool has_counter(const struct routine *routine, uint32_t first, uint32_t last)
{
    g_autofree bool *is_count = g_new0(bool, routine->register_count);
    uint32_t length = last - first + 1;
    for (uint32_t taken = 0; taken < 2 * length; taken++) {
        const struct instruction *step = &routine_code(routine)[first + taken % length];
        bool uses_count = false;
        for (unsigned i = 0; i < step->operand_count; i++)
            uses_count |= is_marked(is_count, step->operands[i]);
        if (uses_count && leaves_loop_body(step, first, last))
            return true;
        if (step->code != OP_INTEGER || !is_register(step->result))
            continue;
        bool is_sum = step->integer == INTEGER_ADD || step->integer == INTEGER_SUB;
        bool passes_on = step->integer == INTEGER_MOVE || step->result_type.bits == 1;
        is_count[step->result] = is_sum || (uses_count && passes_on);
    }
    return false;
}

void routine_find_counted_loops(const struct routine *routine)
{
    uint32_t uncounted_from = UINT32_MAX;
    for (uint32_t at = routine->instructions->len; at-- > 0;) {
        struct instruction *branch = &routine_code(routine)[at];
        bool closes_loop = branch->code == OP_BRANCH && branch->target <= at;
        if (!closes_loop || at >= uncounted_from)
            continue;
        branch->counts = has_counter(routine, branch->target, at);
        if (!branch->counts)
            uncounted_from = branch->target;
    }
}
