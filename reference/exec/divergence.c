/* A barrier does not wait for threads that have exited, so a kernel may return early before one. What CUDA
 * does not allow is to go round a barrier and carry on with the code that follows it. Each lane therefore
 * remembers the last work that it did apart from the others, and when a barrier opens without it, ptx/flow.c
 * says which of the two it was. */
#include "exec/batch.h"
#include "ptx/address.h"
#include "ptx/flow.h"

static size_t depth_of(const struct batch *batch, size_t lane)
{
    return batch->program->call_depth > 1 ? bits_of(batch, SLOT_FRAME)[lane] >> DEPTH_SHIFT : 0;
}

FOLDED void find_path(const struct batch *batch, size_t lane, uint32_t at, struct call_path *restrict path)
{
    uint32_t depth = (uint32_t)depth_of(batch, lane);
    const uint32_t *calls = batch->divergence.calls[lane];
    path->length = MIN(depth + 1, PATH_LENGTH);
#pragma GCC unroll 1
    for (uint32_t i = 0; i < PATH_LENGTH; i++) {
        uint32_t call = calls[i], last = i == depth ? at : 0;
        path->steps[i] = i < depth ? call : last;
    }
}

static struct call_path path_to_barrier(const struct batch *batch, size_t lane)
{
    struct call_path path;
    find_path(batch, lane, batch->scheduler.resume_pc[lane] - 1, &path);
    return path;
}

static bool paths_equal(const struct call_path *a, const struct call_path *b)
{
    return memcmp(a, b, sizeof *a) == 0;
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
    if (!batch->program->has_barrier)
        return;
    /* The lanes have stepped into the callee's frame already. */
    FOR_EACH_LANE(lane, batch->active)
        if (depth_of(batch, lane) - 1 < PATH_LENGTH)
            batch->divergence.calls[lane][depth_of(batch, lane) - 1] = batch->pc;
}

VECTORISED void note_work(struct batch *batch, const struct instruction *instruction)
{
    if (!batch->program->has_barrier || all_lanes_active(batch) || instruction->access.space == SPACE_LOCAL)
        return;
    batch->divergence.has_work = true;
    FOR_EACH_LANE(lane, batch->active)
        find_path(batch, lane, batch->pc, &batch->divergence.last_work[lane]);
}

static void report(struct batch *batch, enum barrier_fault divergence, const struct instruction *first,
                   size_t lane, const struct instruction *second, size_t other)
{
    struct finding finding = finding_at(batch, FINDING_DIVERGENT_BARRIER, first, lane);
    finding.sites[1] = site_of_thread(batch->launch, second, batch->first_thread + other);
    finding.divergence = divergence;
    /* The optimiser can give an early return and the kernel's end the same store. */
    if (divergence == DIVERGENCE_PASSED_BY && !batch->program->is_debug)
        finding.kind = FINDING_SUSPECT_BARRIER;
    findings_add(batch->launch->machine->findings, &finding);
}

void report_separate_waits(struct batch *batch, size_t lane, size_t other)
{
    report(batch, DIVERGENCE_TWO_BARRIERS, waits_at(batch, lane), lane, waits_at(batch, other), other);
}

/* The question is asked in the innermost function that holds both. */
static bool went_round(struct batch *batch, const struct call_path *barrier, const struct call_path *work)
{
    size_t depth = 0;
    while (depth + 1 < MIN(barrier->length, work->length) && barrier->steps[depth] == work->steps[depth])
        depth++;
    struct barrier_bypass bypass = {depth ? batch->code[barrier->steps[depth - 1]].target
                                          : batch->program->entry,
                                    barrier->steps[depth], work->steps[depth]};
    struct divergence_watch *watch = &batch->divergence;
    if (!watch->verdicts)
        watch->verdicts = g_hash_table_new(NULL, NULL);
    void *key = GSIZE_TO_POINTER((uint64_t)bypass.barrier << 32 | bypass.work), *verdict = NULL;
    if (!g_hash_table_lookup_extended(watch->verdicts, key, NULL, &verdict)) {
        verdict = GINT_TO_POINTER(lies_past_barrier(batch->program, bypass));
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
    if (a != b || batch->program->call_depth == 1)
        return a == b;
    struct call_path one = path_to_barrier(batch, lane), another = path_to_barrier(batch, other);
    return paths_equal(&one, &another);
}

static void check_absent_lanes(struct batch *batch, size_t begin, size_t waiting)
{
    struct call_path barrier = path_to_barrier(batch, waiting);
    const struct call_path *tried = &barrier;
    for (size_t lane = begin; lane < begin + batch->width; lane++) {
        const struct call_path *work = &batch->divergence.last_work[lane];
        if (batch->scheduler.state[lane] != LANE_EXITED || !work->length || paths_equal(work, tried))
            continue;
        tried = work;
        if (went_round(batch, &barrier, work))
            report(batch, DIVERGENCE_PASSED_BY, waits_at(batch, waiting), waiting,
                   &batch->code[work->steps[work->length - 1]], lane);
        else
            note_once(batch, FINDING_EARLY_RETURN, waits_at(batch, waiting));
    }
}

void check_barrier(struct batch *batch, size_t block)
{
    const uint8_t *states = batch->scheduler.state;
    size_t begin = block * batch->width;
    size_t first = (size_t)((const uint8_t *)memchr(states + begin, LANE_AT_BARRIER, batch->width) - states);
    for (size_t lane = first + 1, reported = first; lane < begin + batch->width; lane++) {
        if (states[lane] != LANE_AT_BARRIER || can_meet(batch, first, lane) ||
            can_meet(batch, reported, lane))
            continue;
        report_separate_waits(batch, first, lane);
        reported = lane;
    }
    if (batch->divergence.has_work)
        check_absent_lanes(batch, begin, first);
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
