/* Studies what threads can do between one barrier and the next, to spare the race check work.
 *
 * A phase is the code that threads can reach from a barrier, or from the kernel's start, without passing
 * another. All threads of a block leave the same barrier, so they are all in the same phase. */
#include "decode/decoder.h"

#include <string.h>

struct phase {
    bool writes_shared, ends_in_barrier;
};

static bool may_write_shared(const struct instruction *instruction)
{
    bool writes = instruction->code == OP_STORE || instruction->code == OP_ATOMIC;
    return writes &&
           (instruction->access.space == SPACE_SHARED || instruction->access.space == SPACE_GENERIC);
}

static struct phase mark_phase(const struct instruction *code, uint32_t start, bool *in_phase)
{
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof start);
    g_array_append_val(pending, start);
    struct phase phase = {0};
    for (guint next = 0; next < pending->len; next++) {
        for (uint32_t at = g_array_index(pending, uint32_t, next); !in_phase[at]; at++) {
            in_phase[at] = true;
            phase.writes_shared |= may_write_shared(&code[at]);
            phase.ends_in_barrier |= code[at].code == OP_BARRIER;
            if (code[at].code == OP_BRANCH)
                g_array_append_val(pending, code[at].target);
            if (code[at].code == OP_BARRIER || ends_flow(&code[at]))
                break;
        }
    }
    return phase;
}

/* By instruction, whether a thread can go from there to its exit without meeting a barrier. Free it with
 * g_free. */
static bool *find_ways_out(const struct instruction *code, uint32_t count)
{
    bool *leads_out = g_new0(bool, count + 1);
    for (bool grew = true; grew;) {
        grew = false;
        for (uint32_t at = count; at-- > 0;) {
            bool by_branch = code[at].code == OP_BRANCH && leads_out[code[at].target];
            bool by_next = code[at].code != OP_BARRIER && !ends_flow(&code[at]) && leads_out[at + 1];
            bool now = code[at].code == OP_EXIT || by_branch || by_next;
            grew |= now != leads_out[at];
            leads_out[at] = now;
        }
    }
    return leads_out;
}

static bool may_race(const struct access *access)
{
    return access->size &&
           (access->space == SPACE_GLOBAL || access->space == SPACE_SHARED || access->space == SPACE_GENERIC);
}

/* Whether it orders some threads and not others, or takes part in such an order. */
static bool orders_some_threads(const struct instruction *instruction)
{
    const struct access *access = &instruction->access;
    bool shares_copies =
        access->agent == AGENT_BULK_COPY || (access->agent == AGENT_COPY && instruction->code == OP_ATOMIC);
    return instruction->code == OP_FENCE || instruction->orders_memory || shares_copies ||
           access->ordering.releases || access->ordering.block_wide;
}

/* Whether every phase is known: no function returns to a place that only the run tells, no barrier lets
 * threads leave from different places, and no copy outlasts its phase. */
static bool has_plain_phases(const struct program *program)
{
    FOR_EACH_INSTRUCTION(instruction, program->instructions) {
        bool is_unaligned_barrier = instruction->code == OP_BARRIER && !instruction->aligned;
        if (instruction->code == OP_RETURN || is_unaligned_barrier ||
            instruction->access.agent != AGENT_THREAD)
            return false;
    }
    return true;
}

/* A read of shared memory has no rival if no thread can write there in its phase. That does not hold for a
 * thread that exits while others go on to a barrier, since the barrier then orders nothing for it. Only the
 * run shows whether one does; see exec/races.c. */
void program_study_phases(struct program *program)
{
    struct instruction *code = &g_array_index(program->instructions, struct instruction, 0);
    uint32_t count = program->instructions->len;
    bool is_plain = has_plain_phases(program);
    for (uint32_t at = 0; at < count; at++) {
        struct access *access = &code[at].access;
        access->is_unrivalled =
            is_plain && code[at].code == OP_LOAD && access->space == SPACE_SHARED && !access->ordered;
        program->has_thread_copies |= access->agent == AGENT_COPY;
        program->has_partial_order |=
            orders_some_threads(&code[at]) || (code[at].code == OP_RETURN && program->has_barrier);
    }

    g_autofree bool *in_phase = g_new(bool, count), *leads_out = find_ways_out(code, count);
    for (uint32_t start = 0; start < count; start++) {
        bool starts_phase = start == program->entry || (start > 0 && code[start - 1].code == OP_BARRIER);
        if (!starts_phase)
            continue;
        memset(in_phase, 0, count);
        struct phase phase = mark_phase(code, start, in_phase);
        for (uint32_t at = 0; at < count; at++) {
            bool may_miss_barrier = in_phase[at] && phase.ends_in_barrier && leads_out[at];
            struct access *access = &code[at].access;
            access->is_unrivalled &= !(in_phase[at] && phase.writes_shared);
            access->may_miss_barrier |= may_miss_barrier && code[at].code != OP_STORE && may_race(access);
            program->may_miss_barrier |= access->may_miss_barrier;
        }
    }
}
