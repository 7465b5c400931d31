/* A loop over time steps may take long and still end, so the watch for endless loops is patient with an
 * outermost loop that has a counter. */
#include "decode/dataflow.h"

/* Whether a sum, or a comparison of one, decides when the loop ends. */
static bool has_counter(const struct routine *routine, uint32_t first, uint32_t last)
{
    g_autofree bool *is_count = g_new0(bool, routine->register_count);
    for (uint32_t at = first; at <= last; at++) {
        const struct instruction *step = &routine_code(routine)[at];
        bool uses_count = false;
        for (unsigned i = 0; i < step->operand_count; i++)
            uses_count |= is_marked(is_count, step->operands[i]);
        if (uses_count && leaves_loop_body(step, first, last))
            return true;
        if (step->code == OP_INTEGER && is_register(step->result))
            is_count[step->result] =
                step->integer == INTEGER_ADD || (uses_count && step->result_type.bits == 1);
    }
    return false;
}

void routine_find_counted_loops(const struct routine *routine)
{
    uint32_t enclosed_from = UINT32_MAX;
    for (uint32_t at = routine->instructions->len; at-- > 0;) {
        struct instruction *branch = &routine_code(routine)[at];
        bool closes_outermost_loop = branch->code == OP_BRANCH && branch->target <= at && at < enclosed_from;
        if (!closes_outermost_loop)
            continue;
        enclosed_from = branch->target;
        branch->counts = has_counter(routine, branch->target, at);
    }
}
