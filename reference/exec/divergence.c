/* A barrier does not wait for threads that have exited, so a kernel may return early before one. What CUDA
 * does not allow is to go round a barrier and carry on with the code that follows it. Each lane therefore
 * remembers the last work that it did apart from the others, and when a barrier opens without it,
 * decode/flow.c says which of the two it was. */
#include "decode/address.h"
#include "decode/flow.h"
#include "exec/batch.h"

static size_t depth_of(const struct batch *batch, size_t lane)
{
    return batch->program->call_depth > 1 ? bits_of(batch, SLOT_FRAME)[lane] >> DEPTH_SHIFT : 0;
}

static struct call_path path_to(const uint32_t *calls, size_t depth, uint32_t at)
{
    struct call_path path = {.length = (uint32_t)MIN(depth + 1, PATH_LENGTH)};
    for (size_t i = 0; i < path.length; i++)
        path.steps[i] = i < depth ? calls[i] : at;
    return path;
}

static struct call_path path_to_barrier(const struct batch *batch, size_t lane)
{
    return path_to(batch->divergence.calls[lane], depth_of(batch, lane),
                   batch->scheduler.resume_pc[lane] - 1);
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
        memset(watch->work_ends, 0, sizeof watch->work_ends);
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
    struct divergence_watch *watch = &batch->divergence;
    watch->has_work = true;
    uint32_t end = batch->pc + 1;
    FOR_EACH_LANE(lane, batch->active)
        watch->work_ends[lane] = end;
    if (batch->program->call_depth == 1)
        return;
    const uint64_t *frames = bits_of(batch, SLOT_FRAME);
    FOR_EACH_RUN(run, batch->active)
        memcpy(watch->work_calls[run->begin], watch->calls[run->begin],
               (size_t)(run->end - run->begin) * sizeof *watch->calls);
    FOR_EACH_LANE(lane, batch->active)
        watch->work_depths[lane] = (uint8_t)(frames[lane] >> DEPTH_SHIFT);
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
    const struct divergence_watch *watch = &batch->divergence;
    struct call_path tried = barrier;
    for (size_t lane = begin; lane < begin + batch->width; lane++) {
        if (batch->scheduler.state[lane] != LANE_EXITED || !watch->work_ends[lane])
            continue;
        struct call_path work =
            path_to(watch->work_calls[lane], watch->work_depths[lane], watch->work_ends[lane] - 1);
        if (paths_equal(&work, &tried))
            continue;
        tried = work;
        if (went_round(batch, &barrier, &work))
            report(batch, DIVERGENCE_PASSED_BY, waits_at(batch, waiting), waiting,
                   &batch->code[work.steps[work.length - 1]], lane);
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
