/* A barrier does not wait for threads that have exited, so a kernel may return early before one. What CUDA
 * does not allow is to go round a barrier and carry on with the code that follows it. Each lane therefore
 * remembers the last work that it did apart from the others, and when a barrier opens without it, ptx/flow.c
 * says which of the two it was. */
#include "exec/batch.h"
#include "ptx/flow.h"

static uint32_t place_in_kernel(const struct batch *batch, uint32_t at, size_t lane)
{
    return is_in_callee(batch->program, at) ? batch->divergence.call[lane] : at;
}

static const struct instruction *waits_at(const struct batch *batch, size_t lane)
{
    return &batch->code[batch->scheduler.resume_pc[lane] - 1];
}

void divergence_begin(struct batch *batch)
{
    struct divergence_watch *watch = &batch->divergence;
    if (watch->has_work)
        memset(watch->last_work, 0, sizeof watch->last_work);
    watch->has_work = false;
}

void note_call(struct batch *batch)
{
    FOR_EACH_LANE(lane, batch->active)
        batch->divergence.call[lane] = batch->pc;
}

void note_work(struct batch *batch, const struct instruction *instruction)
{
    if (!batch->program->has_barrier || all_lanes_active(batch) || instruction->access.space == SPACE_LOCAL)
        return;
    batch->divergence.has_work = true;
    FOR_EACH_LANE(lane, batch->active)
        batch->divergence.last_work[lane] = place_in_kernel(batch, batch->pc, lane);
}

static void report(struct batch *batch, enum barrier_fault divergence, const struct instruction *first,
                   size_t lane, const struct instruction *second, size_t other)
{
    struct finding finding = finding_at(batch, FINDING_DIVERGENT_BARRIER, first, lane);
    finding.sites[1] = site_of_thread(batch->launch, second, batch->first_thread + other);
    finding.divergence = divergence;
    findings_add(batch->launch->machine->findings, &finding);
}

void report_separate_waits(struct batch *batch, size_t lane, size_t other)
{
    report(batch, DIVERGENCE_TWO_BARRIERS, waits_at(batch, lane), lane, waits_at(batch, other), other);
}

static bool went_round(struct batch *batch, uint32_t barrier, uint32_t work)
{
    struct divergence_watch *watch = &batch->divergence;
    if (!watch->verdicts)
        watch->verdicts = g_hash_table_new(NULL, NULL);
    void *key = GSIZE_TO_POINTER((uint64_t)barrier << 32 | work), *verdict = NULL;
    if (!g_hash_table_lookup_extended(watch->verdicts, key, NULL, &verdict)) {
        verdict = GINT_TO_POINTER(lies_past_barrier(batch->program, barrier, work));
        g_hash_table_insert(watch->verdicts, key, verdict);
    }
    return verdict != NULL;
}

/* Only barriers that are not .aligned may be reached from different places, and then under one number. */
static bool can_meet(const struct batch *batch, size_t lane, size_t other)
{
    const struct instruction *a = waits_at(batch, lane), *b = waits_at(batch, other);
    if (!a->aligned && !b->aligned)
        return a->target == b->target;
    uint32_t at = batch->scheduler.resume_pc[lane] - 1;
    return a == b && place_in_kernel(batch, at, lane) == place_in_kernel(batch, at, other);
}

void check_barrier(struct batch *batch, size_t block)
{
    size_t begin = block * batch->width, end = begin + batch->width;
    size_t first =
        (size_t)((const uint8_t *)memchr(batch->scheduler.state + begin, LANE_AT_BARRIER, batch->width) -
                 batch->scheduler.state);
    uint32_t barrier = place_in_kernel(batch, batch->scheduler.resume_pc[first] - 1, first), tried_work = 0;
    size_t reported = first;
    for (size_t lane = begin; lane < end; lane++) {
        if (batch->scheduler.state[lane] == LANE_AT_BARRIER) {
            bool is_like_reported = reported != first && can_meet(batch, reported, lane);
            if (!can_meet(batch, first, lane) && !is_like_reported) {
                report_separate_waits(batch, first, lane);
                reported = lane;
            }
            continue;
        }
        uint32_t work = batch->divergence.last_work[lane];
        if (work && work != tried_work && went_round(batch, barrier, work))
            report(batch, DIVERGENCE_PASSED_BY, waits_at(batch, first), first, &batch->code[work], lane);
        tried_work = work;
    }
}

void check_masks(struct batch *batch, const struct instruction *instruction, const uint64_t *masks)
{
    FOR_EACH_LANE(lane, batch->active) {
        if (!(masks[lane] >> (lane - first_lane_of_warp(batch, lane)) & 1)) {
            report(batch, DIVERGENCE_OUTSIDE_MASK, instruction, lane, instruction, lane);
            return;
        }
    }
}
