/* A -G build calls atomicAdd where an optimised one inlines it, and the function returns the old value
 * whether or not its caller wants it. An atomic whose result is read must wait for its turn, which is many
 * times slower. So a function whose result no caller reads stops returning it. That may leave the results of
 * its own calls unread, so the pass repeats until nothing changes. */
#include "decode/decoder.h"

static bool names(const struct instruction *instruction, const struct ptx_variable *variable)
{
    const struct ptx_statement *statement = instruction->statement;
    for (size_t i = 0; statement && i < statement->operand_count; i++)
        if (statement->operands[i].variable == variable)
            return true;
    return false;
}

/* Whether the routine does anything with a .param variable but store to it. */
static bool is_read_in(const struct routine *routine, const struct ptx_variable *variable)
{
    FOR_EACH_INSTRUCTION(instruction, routine->instructions)
        if (instruction->code != OP_STORE && names(instruction, variable))
            return true;
    return false;
}

static bool reads_result_of(const struct routine *caller, const struct instruction *call)
{
    const struct ptx_operand *results = &call->statement->operands[0];
    for (size_t i = 0; results->kind == OPERAND_LIST && i < results->count; i++)
        if (is_read_in(caller, results->elements[i].variable))
            return true;
    return false;
}

/* By routine; free it with g_free. */
static bool *find_read_results(const GPtrArray *routines)
{
    bool *is_read = g_new0(bool, routines->len);
    for (guint i = 0; i < routines->len; i++) {
        const struct routine *caller = routines->pdata[i];
        FOR_EACH_INSTRUCTION(call, caller->instructions)
            if (call->code == OP_CALL && !is_read[call->target])
                is_read[call->target] = reads_result_of(caller, call);
    }
    return is_read;
}

/* Returns whether the routine has changed. */
static bool drop_result(struct routine *routine)
{
    const GPtrArray *results = routine->function->results;
    if (results->len != 1 || is_read_in(routine, results->pdata[0]))
        return false;
    GArray *list = routine->instructions;
    guint length = list->len;
    g_autofree bool *is_dropped = g_new(bool, length);
    for (guint at = 0; at < length; at++)
        is_dropped[at] = names(&g_array_index(list, struct instruction, at), results->pdata[0]);
    remove_instructions(list, is_dropped);
    if (list->len == length)
        return false;
    routine_simplify(routine);
    return true;
}

void routines_drop_unused_returns(const GPtrArray *routines)
{
    for (bool has_changed = true; has_changed;) {
        g_autofree bool *is_read = find_read_results(routines);
        has_changed = false;
        for (guint i = 0; i < routines->len; i++)
            has_changed |= !is_read[i] && drop_result(routines->pdata[i]);
    }
}
