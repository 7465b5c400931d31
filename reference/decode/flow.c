/* A thread has gone round a barrier if its way has joined that of the waiting threads again. So the search is
 * for a meeting point: an instruction that every way from the barrier to the exit passes, that every way from
 * the start to the work passes too, and from which no way leads back to the barrier. Such a point is the
 * target of a branch. Each is tested by taking it out of the code and looking what can still be reached. */
#include "decode/flow.h"

#include <string.h>

static const uint32_t NOWHERE = UINT32_MAX;

/* Marks what can be reached from `start` without passing `avoided`, and returns whether an exit can. */
static bool mark_reachable(const struct program *program, uint32_t start, uint32_t avoided, bool *is_reached)
{
    const struct instruction *code = &g_array_index(program->instructions, struct instruction, 0);
    memset(is_reached, 0, program->instructions->len);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof start);
    g_array_append_val(pending, start);
    bool exits = false;
    for (guint next = 0; next < pending->len; next++) {
        for (uint32_t at = g_array_index(pending, uint32_t, next); at != avoided && !is_reached[at]; at++) {
            is_reached[at] = true;
            exits |= code[at].code == OP_EXIT || code[at].code == OP_RETURN;
            if (is_call(&code[at]))
                continue;
            if (code[at].code == OP_BRANCH)
                g_array_append_val(pending, code[at].target);
            if (ends_flow(&code[at]))
                break;
        }
    }
    return exits;
}

static bool is_meeting_point(const struct program *program, uint32_t point, struct barrier_bypass bypass,
                             bool *is_reached)
{
    if (mark_reachable(program, bypass.barrier, point, is_reached))
        return false;
    mark_reachable(program, bypass.entry, point, is_reached);
    if (is_reached[bypass.work])
        return false;
    mark_reachable(program, point, NOWHERE, is_reached);
    return !is_reached[bypass.barrier];
}

bool lies_past_barrier(const struct program *program, struct barrier_bypass bypass)
{
    const struct instruction *code = &g_array_index(program->instructions, struct instruction, 0);
    guint count = program->instructions->len;
    g_autofree bool *is_untried = g_new(bool, count), *is_reached = g_new(bool, count);
    mark_reachable(program, bypass.barrier, NOWHERE, is_untried);
    if (!is_untried[bypass.work] || bypass.work == bypass.barrier)
        return false;
    /* A call may hold both the barrier and the way round it. */
    if (is_call(&code[bypass.barrier]) && is_meeting_point(program, bypass.barrier + 1, bypass, is_reached))
        return true;
    FOR_EACH_INSTRUCTION(branch, program->instructions) {
        if (branch->code != OP_BRANCH || !is_untried[branch->target])
            continue;
        is_untried[branch->target] = false;
        if (is_meeting_point(program, branch->target, bypass, is_reached))
            return true;
    }
    return false;
}
