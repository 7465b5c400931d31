/* Groups the findings into mistakes, each with one cause and one remedy, and measures what they can do. */
#include "defects/defects.h"
#include "trace/query.h"

#include <math.h>
#include <string.h>

static uint64_t allocation_address(const struct trace *trace, int number)
{
    for (size_t at = 0; at < trace->events->len; at++) {
        const struct event *event = trace_event(trace, at);
        if (event->kind == EVENT_ALLOCATE && event->allocation.number == number)
            return event->allocation.address;
    }
    return 0;
}

/* An array of structs has a view for each member, and the place belongs to the one whose column it lies in.
 */
static struct array_place locate_in_array(const struct trace *trace, const struct place *place)
{
    uint64_t address = allocation_address(trace, place->array) + (uint64_t)place->offset;
    for (guint i = 0; place->array >= 0 && i < trace->views->len; i++) {
        const struct view *view = trace_view(trace, i);
        if (view->allocation != place->array)
            continue;
        int64_t size = (int64_t)element_size(view->type), distance = (int64_t)(address - view->address);
        int64_t spacing = view->shape.rank ? (int64_t)view->strides[view->shape.rank - 1] : size;
        int64_t within = (distance % spacing + spacing) % spacing;
        if (within < size)
            return (struct array_place){view->name, view->shape, view->count, (distance - within) / spacing};
    }
    return (struct array_place){0};
}

static enum race_remedy remedy_for_unordered(const struct finding *race)
{
    enum access_kind first = race->sites[0].access, second = race->sites[1].access;
    if (race->place.space == SPACE_SHARED &&
        !(first == ACCESS_WRITE && second == ACCESS_WRITE &&
          location_equal(race->sites[0].location, race->sites[1].location)))
        return race->race.leaves_warp ? REMEDY_BLOCK_BARRIER : REMEDY_WARP_SYNC;
    if (first == ACCESS_ATOMIC || second == ACCESS_ATOMIC)
        return REMEDY_PLAIN_APART_FROM_ATOMIC;
    if (first == second)
        return REMEDY_ONE_WRITER;
    return race->race.leaves_block ? REMEDY_SECOND_LAUNCH : REMEDY_BARRIER_OR_SECOND_ARRAY;
}

static enum race_remedy remedy_for(const struct finding *race)
{
    switch (race->race.reason) {
    case RACE_LOST_SUM: return REMEDY_ATOMIC_SUM;
    case RACE_LOST_UPDATE: return REMEDY_ATOMIC_UPDATE;
    case RACE_STALE_TEST: return REMEDY_ONE_ATOMIC;
    case RACE_NARROW_SCOPE: return REMEDY_WIDER_SCOPE;
    case RACE_PENDING_COPY: return REMEDY_AWAIT_COPY;
    case RACE_NONCOHERENT_READ: return REMEDY_COHERENT_LOAD;
    case RACE_NO_RELEASE_FENCE: return REMEDY_RELEASE_FENCE;
    case RACE_NO_ACQUIRE_FENCE: return REMEDY_ACQUIRE_FENCE;
    case RACE_UNORDERED: break;
    }
    return remedy_for_unordered(race);
}

struct defect defect_of(const struct analysis *analysis, const struct finding *finding)
{
    struct defect defect = {.finding = *finding,
                            .array = locate_in_array(analysis->runner->workload->trace, &finding->place),
                            .remedy = remedy_for(finding)};
    defect.finding.kernel = g_intern_string(finding->kernel);
    defect.finding.place.name = g_intern_string(finding->place.name);
    for (size_t i = 0; i < 2; i++)
        defect.finding.sites[i].opcode = g_intern_string(finding->sites[i].opcode);
    return defect;
}

static bool loses_update(const struct finding *race)
{
    return race->race.reason >= RACE_LOST_SUM && race->race.reason <= RACE_STALE_TEST;
}

static bool lacks_fence(const struct finding *finding)
{
    return finding->kind == FINDING_RACE && finding->race.reason >= RACE_NO_RELEASE_FENCE;
}

/* Whether `finding` only follows from `other`. Threads that miss a barrier race with the rest of their block.
 * A lock of too narrow a scope orders nothing. And in the CPU's order, a read that should have waited for a
 * write finds nothing written. */
static bool follows_from(const struct finding *finding, const struct finding *other)
{
    bool same_kernel = g_strcmp0(finding->kernel, other->kernel) == 0;
    if (other->kind == FINDING_DIVERGENT_BARRIER && other->divergence != DIVERGENCE_OUTSIDE_MASK) {
        bool is_in_block = finding->kind == FINDING_RACE
                               ? !finding->race.leaves_block
                               : finding->kind == FINDING_UNWRITTEN && finding->place.space == SPACE_SHARED;
        return same_kernel && is_in_block;
    }
    if (other->kind == FINDING_RACE && other->race.reason == RACE_NARROW_SCOPE && lacks_fence(finding))
        return same_kernel;
    bool shows_wrong_order = other->kind == FINDING_RACE || other->kind == FINDING_DIVERGENT_BARRIER;
    return shows_wrong_order && finding->kind == FINDING_UNWRITTEN &&
           (location_equal(other->sites[0].location, finding->sites[0].location) ||
            location_equal(other->sites[1].location, finding->sites[0].location));
}

static bool is_consequence(const struct analysis *analysis, const struct finding *finding)
{
    FOR_EACH_FINDING(other, analysis->cpu)
        if (follows_from(finding, other))
            return true;
    return finding->follows_race;
}

/* Remedies that differ only in how many threads they order. */
static enum race_remedy widest_form(enum race_remedy remedy)
{
    if (remedy == REMEDY_WARP_SYNC)
        return REMEDY_BLOCK_BARRIER;
    return remedy == REMEDY_BARRIER_OR_SECOND_ARRAY ? REMEDY_SECOND_LAUNCH : remedy;
}

/* Races with a line in common are one mistake if they have the same remedy, or an atomic would mend both, and
 * so are all uses of one variable that is unwritten, or of one shared array that is too short or misaligned.
 */
static bool are_one_mistake(const struct finding *a, const struct finding *b)
{
    if (a->kind != b->kind || a->kernel != b->kernel)
        return false;
    bool same_variable = a->place.name && a->place.name == b->place.name && a->place.space != SPACE_LOCAL;
    switch (a->kind) {
    case FINDING_RACE:
        if (same_variable && findings_share_line(a, b) && (loses_update(a) || loses_update(b)))
            return true;
        return widest_form(remedy_for(a)) == widest_form(remedy_for(b)) &&
               (findings_share_line(a, b) || lacks_fence(a));
    case FINDING_STREAM_RACE:
    case FINDING_DIVERGENT_BARRIER: return findings_share_line(a, b);
    case FINDING_UNWRITTEN: return same_variable;
    case FINDING_MISALIGNED: return same_variable && a->alignment && b->alignment;
    case FINDING_OUT_OF_BOUNDS:
        if (a->place.space == SPACE_GENERIC)
            return b->place.space == SPACE_GENERIC && a->place.offset == b->place.offset;
        return same_variable && a->place.space == SPACE_SHARED && a->place.offset > 0 && b->place.offset > 0;
    default: return false;
    }
}

/* The findings that are joined to `first`, directly or through others. `is_told` is by finding. */
static GPtrArray *gather_mistake(const struct analysis *analysis, const struct finding *first, bool *is_told)
{
    const struct finding *all = &g_array_index(analysis->cpu->findings, struct finding, 0);
    GPtrArray *members = g_ptr_array_new();
    g_ptr_array_add(members, (void *)first);
    is_told[first - all] = true;
    for (guint next = 0; next < members->len; next++) {
        FOR_EACH_FINDING(finding, analysis->cpu) {
            if (is_told[finding - all] || !are_one_mistake(members->pdata[next], finding))
                continue;
            is_told[finding - all] = true;
            g_ptr_array_add(members, finding);
        }
    }
    return members;
}

static int by_line(const void *a, const void *b)
{
    const struct source_line *x = a, *y = b;
    return strcmp(x->file, y->file) ? strcmp(x->file, y->file) : x->number - y->number;
}

static void add_lines_and_array(const struct analysis *analysis, struct cause *cause,
                                const struct defect *defect)
{
    const struct finding *finding = &defect->finding;
    bool second_is_at_fault =
        finding->kind == FINDING_RACE || finding->kind == FINDING_STREAM_RACE ||
        (finding->kind == FINDING_DIVERGENT_BARRIER && finding->divergence == DIVERGENCE_TWO_BARRIERS);
    cause_add_line(analysis, cause, finding->sites[0].location);
    if (second_is_at_fault)
        cause_add_line(analysis, cause, finding->sites[1].location);
    if (finding->place.array >= 0)
        cause_add_array(cause, defect->array.name ? defect->array.name : finding->place.name);
}

static void add_mistake(struct analysis *analysis, const GPtrArray *members)
{
    static const enum cause_kind kinds[] = {
        [FINDING_RACE] = CAUSE_DATA_RACE,           [FINDING_DIVERGENT_BARRIER] = CAUSE_DIVERGENT_BARRIER,
        [FINDING_UNWRITTEN] = CAUSE_UNINITIALIZED,  [FINDING_OUT_OF_BOUNDS] = CAUSE_OUT_OF_BOUNDS,
        [FINDING_MISALIGNED] = CAUSE_OUT_OF_BOUNDS, [FINDING_INVALID_CONVERSION] = CAUSE_INVALID_CONVERSION,
        [FINDING_STREAM_RACE] = CAUSE_STREAM_RACE,  [FINDING_FAILED_LAUNCH] = CAUSE_FAILED_LAUNCH};
    struct defect shown = defect_of(analysis, members->pdata[0]);
    struct cause *cause = record_add_cause(analysis->record, kinds[shown.finding.kind]);
    cause->active = true;
    for (guint i = 0; i < members->len; i++) {
        struct defect member = defect_of(analysis, members->pdata[i]);
        add_lines_and_array(analysis, cause, &member);
        if (member.finding.kind == FINDING_RACE && member.remedy > shown.remedy)
            shown = member;
    }
    g_array_sort(cause->lines, by_line);
    if (analysis->runner->subject->recording && shown.finding.launch) {
        size_t at = trace_find_launch(analysis->trace, shown.finding.launch);
        if (at < analysis->trace->events->len)
            cause_add_line(analysis, cause, trace_event(analysis->trace, at)->origin);
    }
    shown.cause = analysis->record->causes->len - 1;
    g_array_append_val(analysis->record->defects->mistakes, shown);
}

static void note_movement(struct analysis *analysis, const struct side_result *result, bool is_by_order)
{
    struct defects *defects = analysis->record->defects;
    FOR_EACH_COMPARED(index, analysis) {
        double ratio = gap_ratio(side_result_gap(result, analysis->cpu, index));
        struct recorded_array *array = analysis_array(analysis, index);
        if (is_by_order)
            array->order_spread = fmax(array->order_spread, ratio);
        if (ratio > defects->moved_by) {
            defects->moved_by = ratio;
            defects->moved_array = g_intern_string(array->name);
        }
    }
}

/* Other thread orders show how far a race can move the result. For other defects, other values take the place
 * of the undefined ones until one of them moves it. */
static void measure_movement(struct analysis *analysis)
{
    bool is_by_order = analysis->record->order_dependent;
    for (unsigned i = 0; i < (is_by_order ? THREAD_ORDERS : LEFTOVER_KINDS); i++) {
        struct side_spec other = {
            .label = "another thread order", .variant = HOST_BUILD, .machine.seed = i + 1};
        if (!is_by_order) {
            other.label = "other leftovers";
            other.machine = (struct machine_options){
                .finds_unwritten = true, .suspects = analysis->cpu->findings, .leftover = i};
        }
        g_autoptr(side_result_t) result = run_side(analysis->runner, analysis->runner->workload, other, NULL);
        if (result)
            note_movement(analysis, result, is_by_order);
        if (work_of(analysis->cpu) > LONG_RUN_WORK ||
            (!is_by_order && analysis->record->defects->moved_array))
            return;
    }
}

void report_defects(struct analysis *analysis)
{
    /* Causes come before what they bring with them. */
    static const enum finding_kind order[] = {FINDING_FAILED_LAUNCH,
                                              FINDING_STREAM_RACE,
                                              FINDING_DIVERGENT_BARRIER,
                                              FINDING_INVALID_CONVERSION,
                                              FINDING_OUT_OF_BOUNDS,
                                              FINDING_MISALIGNED,
                                              FINDING_RACE,
                                              FINDING_UNWRITTEN};
    const GArray *findings = analysis->cpu->findings;
    g_autofree bool *is_told = g_new0(bool, findings->len);
    for (guint i = 0; i < findings->len; i++)
        is_told[i] = is_consequence(analysis, &g_array_index(findings, struct finding, i));
    for (size_t k = 0; k < G_N_ELEMENTS(order); k++) {
        for (guint i = 0; i < findings->len; i++) {
            const struct finding *finding = &g_array_index(findings, struct finding, i);
            if (finding->kind != order[k] || is_told[i])
                continue;
            g_autoptr(GPtrArray) members = gather_mistake(analysis, finding, is_told);
            add_mistake(analysis, members);
        }
    }
    bool is_in_kernel = false;
    FOR_EACH_FINDING(finding, analysis->cpu)
        is_in_kernel |= finding->kind < FINDING_FAILED_LAUNCH;
    if (is_in_kernel && !analysis->runner->is_sampled)
        measure_movement(analysis);
}
