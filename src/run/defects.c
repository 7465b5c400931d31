/* The executor's findings as causes that a person can act on. */
#include "base/text.h"
#include "run/study.h"

#include <math.h>
#include <string.h>

/* "s" for `_ZZ6reducePdE1s`. */
static const char *variable_text(const struct place *place)
{
    if (place->array >= 0 || (place->name && strchr(place->name, ' ')))
        return place->name;
    if (place->space == SPACE_LOCAL)
        return "a local array";
    g_autofree char *name = cxx_demangle(place->name ? place->name : "memory", NULL);
    const char *scope = g_strrstr(name, "::");
    return text_format("%s%s", place->space == SPACE_SHARED ? "shared " : "", scope ? scope + 2 : name);
}

static int64_t element_bytes(const struct study *study, const struct place *place)
{
    const struct view *view = trace_view_of_allocation(study->trace, place->array);
    return (int64_t)(view ? element_size(view->type) : MAX(place->size, 1));
}

/* Structs are copied as vectors of words, which say nothing about the size of an element. */
static bool counts_bytes(const struct finding *finding)
{
    const char *opcode = finding->sites[0].opcode;
    return finding->place.array < 0 && strstr(opcode, ".v") && !ptx_has_modifier(opcode, "volatile") &&
           !strstr(opcode, ".f");
}

static const char *element_text(const struct study *study, const struct finding *finding)
{
    const struct place *place = &finding->place;
    if (counts_bytes(finding))
        return text_format("byte %lld of %s", (long long)place->offset, variable_text(place));
    int64_t size = element_bytes(study, place),
            index = (place->offset - (place->offset < 0 ? size - 1 : 0)) / size;
    const struct view *view = trace_view_of_allocation(study->trace, place->array);
    if (view && index >= 0 && (size_t)index < view->count) {
        const struct shape *shape = &view->shape;
        return text_format("%s%s", place->name, text_index(shape->rank, shape->extent, (uint64_t)index));
    }
    const char *name = variable_text(place);
    return g_str_has_prefix(name, "a ") ? text_format("element %lld of %s", (long long)index, name)
                                        : text_format("%s[%lld]", name, (long long)index);
}

static const char *thread_text(const struct site *site)
{
    return text_format("%u of block %" G_GUINT64_FORMAT, site->thread, site->block);
}

static const char *count_text(const struct finding *finding)
{
    return text_format("%s%s", finding->elements < MOST_PLACES ? "" : "at least ",
                       text_count(finding->elements));
}

static const char *in_all_text(const struct finding *finding)
{
    return finding->elements > 1 && !counts_bytes(finding)
               ? text_format(" (%s elements in all)", count_text(finding))
               : "";
}

static const char *verb_for(enum access_kind access)
{
    return access == ACCESS_WRITE ? "writes" : access == ACCESS_ATOMIC ? "atomically updates" : "reads";
}

static bool adds_in_place(const struct cause *cause)
{
    const char *text = cause->lines->len == 1 ? g_array_index(cause->lines, struct source_line, 0).text : "";
    return strstr(text, "+=") || strstr(text, "-=") || strstr(text, "++");
}

static const char *race_remedy(const struct finding *race, const struct cause *cause)
{
    const struct site *first = &race->sites[0], *second = &race->sites[1];
    if (race->lacks_fence)
        return "A flag or lock does come between them, but it can overtake the write: put __threadfence() "
               "after the write and before the flag is set.";
    if (race->place.space == SPACE_SHARED)
        return !race->leaves_warp ? "Lanes of a warp need not run in lockstep: put __syncwarp() between the "
                                    "read and the write, or use shuffles."
                                  : "Put __syncthreads() between the two accesses, or read from one buffer "
                                    "and write to another.";
    if (adds_in_place(cause))
        return "Use atomicAdd, or let each element gather its own terms to get the same bits on every run.";
    if (first->access == ACCESS_ATOMIC || second->access == ACCESS_ATOMIC)
        return "Make the plain access in a launch of its own, or order it with __threadfence() and an atomic "
               "flag.";
    if (first->access == second->access)
        return "Give each element one writer, or combine the values with an atomic.";
    return race->leaves_block ? "Write to a second array, or split the kernel into two launches: "
                                "__syncthreads() orders one block only."
                              : "Write to a second array, or put __syncthreads() between the two accesses.";
}

static void describe_race(const struct study *study, const struct finding *race, struct cause *cause)
{
    const struct site *first = &race->sites[0], *second = &race->sites[1];
    const char *element = element_text(study, race);
    const char *threads =
        first->block == second->block
            ? text_format("Threads %u and %s", first->thread, thread_text(second))
            : text_format("Thread %s and thread %s", thread_text(first), thread_text(second));
    const char *what =
        race->place.space != SPACE_SHARED && adds_in_place(cause)
            ? text_format("%s both update %s", threads, element)
        : first->access == second->access
            ? text_format("%s both write %s", threads, element)
            : text_format("Thread %s %s %s, thread %s %s it", thread_text(first), verb_for(first->access),
                          element, thread_text(second), verb_for(second->access));
    cause->evidence = g_strdup_printf("%s, and nothing orders them%s.", what, in_all_text(race));
    cause->remedy = g_strdup(race_remedy(race, cause));
}

static void describe_barrier(const struct finding *finding, struct cause *cause)
{
    const struct site *first = &finding->sites[0], *second = &finding->sites[1];
    cause->evidence = g_strdup_printf(
        "Thread %u waits at %s while thread %s waits at %s. That is undefined, and some GPUs hang.",
        first->thread, place_text(first->location), thread_text(second),
        location_equal(first->location, second->location) ? "another copy of it"
                                                          : place_text(second->location));
    cause->remedy =
        g_strdup("Move the barrier out of the condition, so that all threads reach the same one; a warp's "
                 "mask must name only lanes that get there.");
}

static void describe_unwritten(const struct study *study, const struct finding *finding, struct cause *cause)
{
    const struct site *read = &finding->sites[0];
    bool is_shuffle = ptx_is(read->opcode, "shfl"), is_register = finding->place.space == SPACE_REG;
    const char *what = is_shuffle
                           ? text_format("takes a value from lane %d, which has exited or is not in the mask",
                                         (int)finding->place.offset)
                       : is_register ? "uses a variable before anything has written it"
                                     : text_format("reads %s before anything has written it%s",
                                                   element_text(study, finding), in_all_text(finding));
    const struct location *effect = &finding->sites[1].location;
    cause->evidence =
        g_strdup_printf("Thread %s %s%s.", thread_text(&finding->sites[is_register && !is_shuffle]), what,
                        location_equal(*effect, read->location)
                            ? ""
                            : text_format(", and the value takes effect at %s", place_text(*effect)));
    cause->remedy =
        g_strdup(is_shuffle ? "Keep all lanes alive through the shuffle, holding a neutral value, or leave "
                              "such a lane's value out."
                 : is_register ? "Give the variable a first value."
                 : finding->place.space == SPACE_GLOBAL
                     ? "Fill the array first, or do not read it: even 0 times a leftover NaN is NaN."
                     : "Write every element that is read, also in the threads past the end of the data.");
}

static void describe_bounds(const struct study *study, const struct finding *finding, struct cause *cause)
{
    const struct place *place = &finding->place;
    const char *who =
        text_format("Thread %s %s", thread_text(&finding->sites[0]), verb_for(finding->sites[0].access));
    if (finding->kind == FINDING_MISALIGNED) {
        cause->evidence = g_strdup_printf("%s %zu bytes at byte %lld of %s, which is misaligned.", who,
                                          place->size, (long long)place->offset, variable_text(place));
        cause->remedy = g_strdup("Cast to a wider type only at a multiple of its size.");
        return;
    }
    if (place->space == SPACE_GLOBAL && place->array < 0 && place->capacity == 0) {
        cause->evidence = g_strdup_printf("%s %s.", who, element_text(study, finding));
        cause->remedy = g_strdup("Free the block only after its last use.");
        return;
    }
    const char *name = variable_text(place);
    const char *size =
        counts_bytes(finding)
            ? text_counted(place->capacity, "byte", "bytes")
            : text_counted(place->capacity / (size_t)element_bytes(study, place), "element", "elements");
    if (place->space == SPACE_GENERIC)
        cause->evidence = g_strdup_printf("%s address 0x%llx, which lies in no array.", who,
                                          (unsigned long long)place->offset);
    else
        cause->evidence = g_strdup_printf(
            "%s %s, but %s %s%s.", who, element_text(study, finding),
            g_str_has_prefix(name, "a ") ? "it" : name,
            place->offset < 0 ? "starts at 0" : text_format("has only %s", size),
            finding->elements > 1 ? text_format(" (%s places are outside)", count_text(finding)) : "");
    cause->remedy = g_strdup(place->space == SPACE_SHARED
                                 ? "Check the index, or make room for it; an extern array gets its size from "
                                   "`shared` in the launch."
                                 : "Check the index against the bounds, or make the array larger.");
}

static struct cause *add_cause(struct study *study, const struct finding *finding)
{
    static const enum cause_kind kinds[] = {[FINDING_RACE] = CAUSE_DATA_RACE,
                                            [FINDING_DIVERGENT_BARRIER] = CAUSE_DIVERGENT_BARRIER,
                                            [FINDING_UNWRITTEN] = CAUSE_UNINITIALIZED,
                                            [FINDING_OUT_OF_BOUNDS] = CAUSE_OUT_OF_BOUNDS,
                                            [FINDING_MISALIGNED] = CAUSE_OUT_OF_BOUNDS};
    struct cause *cause = record_add_cause(study->record, kinds[finding->kind]);
    cause->active = true;
    cause_add_line(study, cause, finding->sites[0].location);
    if (finding->kind != FINDING_UNWRITTEN)
        cause_add_line(study, cause, finding->sites[1].location);
    if (finding->place.array >= 0)
        cause_add_array(cause, finding->place.name);
    if (finding->kind == FINDING_RACE)
        describe_race(study, finding, cause);
    else if (finding->kind == FINDING_DIVERGENT_BARRIER)
        describe_barrier(finding, cause);
    else if (finding->kind == FINDING_UNWRITTEN)
        describe_unwritten(study, finding, cause);
    else
        describe_bounds(study, finding, cause);
    return cause;
}

struct reach {
    double ratio;
    const char *array;
};

static void extend_reach(const struct study *study, struct reach *reach, const struct trial *trial,
                         bool is_order)
{
    FOR_EACH_COMPARED(index, study) {
        double ratio = gap_ratio(trial_gap(trial, study->cpu, index));
        struct recorded_array *array = study_array(study, index);
        if (is_order)
            array->order_spread = fmax(array->order_spread, ratio);
        if (ratio > reach->ratio)
            *reach = (struct reach){ratio, array->name};
    }
}

/* Other thread orders, and other leftovers in memory, show how far the defects can move the result. */
static struct reach measure_reach(struct study *study)
{
    bool by_order = study->record->order_dependent;
    struct reach reach = {0};
    for (unsigned i = 0; i < (by_order ? THREAD_ORDERS : JUNK_KINDS) && (by_order || !reach.array); i++) {
        struct simulation other = {.label = by_order ? "another thread order" : "other leftovers",
                                   .variant = HOST_BUILD,
                                   .machine = {.seed = i + 1}};
        if (!by_order)
            other.machine = (struct machine_options){
                .finds_unwritten = true, .suspects = study->cpu->findings, .junk = i};
        g_autoptr(trial_t) trial = simulate(study->lab, study->lab->stage, other, NULL);
        if (trial)
            extend_reach(study, &reach, trial, by_order);
        if (work_of(study->cpu) > LONG_RUN_WORK)
            break;
    }
    return reach;
}

/* `kinds` are the words for the kinds of defect that were found. */
static void write_headline(struct study *study, const GPtrArray *kinds)
{
    g_autoptr(GString) headline = g_string_new("Defect: ");
    g_string_append(headline, text_listed(kinds));
    struct reach reach = measure_reach(study);
    const char *depends_on = study->record->order_dependent ? "thread order" : "what memory happens to hold";
    if (!reach.array)
        g_string_append_printf(headline, ". It did not move the result here, but that can depend on %s.",
                               depends_on);
    else if (isinf(reach.ratio))
        g_string_append_printf(headline, ". %s depends on %s, which can make it NaN or infinite.",
                               reach.array, depends_on);
    else
        g_string_append_printf(headline, ". %s depends on %s, which moved it by %s of its largest value.",
                               reach.array, depends_on, text_error(reach.ratio));
    study->record->headline = g_strdup(headline->str);
}

/* What follows from a race or a divergent barrier is no defect of its own: in the CPU's order, a read
 * that should have waited for a write finds nothing written. */
static bool is_consequence(const struct study *study, const struct finding *finding)
{
    if (finding->kind != FINDING_UNWRITTEN)
        return false;
    for (guint i = 0; i < study->cpu->findings->len; i++) {
        const struct finding *other = &g_array_index(study->cpu->findings, struct finding, i);
        if (other->kind == FINDING_DIVERGENT_BARRIER && other->kernel == finding->kernel &&
            finding->place.space == SPACE_SHARED)
            return true;
        if (other->kind == FINDING_RACE &&
            (location_equal(other->sites[0].location, finding->sites[0].location) ||
             location_equal(other->sites[1].location, finding->sites[0].location)))
            return true;
    }
    return false;
}

static bool share_line(const struct finding *a, const struct finding *b)
{
    bool shared = false;
    for (size_t i = 0; i < 4; i++)
        shared |= location_equal(a->sites[i / 2].location, b->sites[i % 2].location);
    return shared;
}

/* Steps that count on a warp's lockstep race with each other in many pairs, which are one mistake. */
static void join_lockstep_races(struct study *study, struct cause *cause, const struct finding *first,
                                bool *is_told)
{
    const GArray *findings = study->cpu->findings;
    g_autoptr(GPtrArray) joined = g_ptr_array_new();
    g_ptr_array_add(joined, (void *)first);
    for (guint next = 0; next < joined->len; next++) {
        for (guint i = 0; i < findings->len; i++) {
            const struct finding *race = &g_array_index(findings, struct finding, i);
            if (is_told[i] || race->kind != FINDING_RACE || race->leaves_warp ||
                race->place.name != first->place.name || !share_line(race, joined->pdata[next]))
                continue;
            is_told[i] = true;
            g_ptr_array_add(joined, (void *)race);
            cause_add_line(study, cause, race->sites[0].location);
            cause_add_line(study, cause, race->sites[1].location);
        }
    }
}

static int by_line(const void *a, const void *b)
{
    const struct source_line *x = a, *y = b;
    return strcmp(x->file, y->file) ? strcmp(x->file, y->file) : x->number - y->number;
}

void report_defects(struct study *study)
{
    /* Causes come before what they bring with them. */
    static const enum finding_kind order[] = {FINDING_DIVERGENT_BARRIER, FINDING_OUT_OF_BOUNDS,
                                              FINDING_MISALIGNED, FINDING_RACE, FINDING_UNWRITTEN};
    g_autoptr(GPtrArray) kinds = g_ptr_array_new();
    g_autofree bool *is_told = g_new0(bool, study->cpu->findings->len);
    for (size_t k = 0; k < G_N_ELEMENTS(order); k++) {
        for (guint i = 0; i < study->cpu->findings->len; i++) {
            const struct finding *finding = &g_array_index(study->cpu->findings, struct finding, i);
            if (finding->kind != order[k] || is_told[i] || is_consequence(study, finding))
                continue;
            is_told[i] = true;
            if (!g_ptr_array_find_with_equal_func(kinds, finding_words(finding->kind), g_str_equal, NULL))
                g_ptr_array_add(kinds, (void *)finding_words(finding->kind));
            struct cause *cause = add_cause(study, finding);
            if (finding->kind == FINDING_RACE && !finding->leaves_warp)
                join_lockstep_races(study, cause, finding, is_told);
            g_array_sort(cause->lines, by_line);
        }
    }
    write_headline(study, kinds);
}
