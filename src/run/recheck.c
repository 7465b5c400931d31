/* Second opinions on the CPU side's findings: for defects that the optimiser erased, and for those that may
 * be harmless. */
#include "base/text.h"
#include "run/study.h"

#include <math.h>
#include <string.h>

static bool write_alike(const struct trial *a, const struct trial *b)
{
    bool alike = a && b && trials_agree(a, b) && trial_has_defect(a) == trial_has_defect(b);
    for (guint i = 0; alike && i < a->trace->views->len; i++) {
        const struct array_values *x = &a->arrays[i], *y = &b->arrays[i];
        alike = !x->values == !y->values && !x->written == !y->written &&
                (!x->written || memcmp(x->written, y->written, trace_view(a->trace, i)->count) == 0);
    }
    return alike;
}

/* Only the suspects' own reads get other leftovers, so that neither padding nor another defect can move the
 * result in their name. */
static bool leftovers_matter(struct lab *lab, struct stage *stage, struct simulation simulation,
                             const GArray *suspects, const struct trial *with_zeros)
{
    simulation.machine.suspects = suspects;
    bool matter = false;
    for (unsigned junk = 0; junk < JUNK_KINDS && !matter; junk++) {
        simulation.machine.junk = junk;
        g_autoptr(trial_t) other = simulate(lab, stage, simulation, NULL);
        matter = !write_alike(other, with_zeros);
    }
    return matter;
}

/* A branch on a value that nothing wrote is harmless if all that it decides is thrown away, as in the unused
 * end of a tile. `trial` is what `simulation` gave. */
static void judge_steering(struct lab *lab, struct stage *stage, struct simulation simulation,
                           const struct trial *trial)
{
    g_autoptr(GArray) suspects = g_array_new(FALSE, FALSE, sizeof(struct finding));
    g_autoptr(GPtrArray) steering = g_ptr_array_new();
    for (guint i = 0; i < trial->findings->len; i++) {
        struct finding *finding = &g_array_index(trial->findings, struct finding, i);
        if (finding->kind == FINDING_STEERING) {
            g_array_append_val(suspects, *finding);
            g_ptr_array_add(steering, finding);
        }
    }
    if (steering->len == 0)
        return;
    /* With a limit, every array that was written is kept; the branch may write one that is not compared. */
    simulation =
        (struct simulation){.label = "other leftovers",
                            .variant = simulation.variant,
                            .machine = {.finds_unwritten = true},
                            .thread_limit = simulation.thread_limit ? simulation.thread_limit : UINT64_MAX};
    g_autoptr(trial_t) with_zeros = simulate(lab, stage, simulation, NULL);
    if (!leftovers_matter(lab, stage, simulation, suspects, with_zeros))
        return;
    /* Those without which the rest still matter are cleared, unless they matter alone. */
    for (guint i = steering->len; i-- > 0;) {
        struct finding *finding = steering->pdata[i];
        g_autoptr(GArray) alone = g_array_new(FALSE, FALSE, sizeof *finding);
        g_array_append_val(alone, *finding);
        g_array_remove_index(suspects, i);
        bool is_needed =
            suspects->len == 0 || !leftovers_matter(lab, stage, simulation, suspects, with_zeros);
        if (is_needed)
            g_array_append_val(suspects, *finding);
        if (is_needed || leftovers_matter(lab, stage, simulation, alone, with_zeros))
            finding->kind = FINDING_UNWRITTEN;
    }
}

static bool can_hide_defect(const struct program *program)
{
    FOR_EACH_INSTRUCTION(instruction, program->instructions)
        if (instruction->code == OP_OPEN_LOCAL || instruction->code == OP_UNDEFINED)
            return true;
    return false;
}

static bool was_erased(const struct trial *cpu, const struct finding *finding)
{
    bool is_variable = finding->place.space == SPACE_REG && !ptx_is(finding->sites[0].opcode, "shfl");
    if (!finding_is_defect(finding->kind) || (finding->place.space != SPACE_LOCAL && !is_variable))
        return false;
    /* The two builds meet an unwritten variable at different lines. */
    for (guint i = 0; i < cpu->findings->len; i++) {
        const struct finding *known = &g_array_index(cpu->findings, struct finding, i);
        if (known->kind == finding->kind &&
            (location_equal(known->sites[0].location, finding->sites[0].location) ||
             (known->kind == FINDING_UNWRITTEN &&
              location_equal(known->sites[1].location, finding->sites[1].location))))
            return false;
    }
    return true;
}

/* The optimiser may erase a bad use of a local array or variable, so a -G build runs the start of the trace.
 * Where that build cannot be made or run, the record says so and the run goes on. */
static void check_unoptimised(struct study *study)
{
    enum { BUDGET = 3000000, SHARE = 1000 };
    struct lab *lab = study->lab;
    g_autoptr(GError) error = NULL;
    const GPtrArray *programs = lab_programs(lab, lab->stage, DEBUG_BUILD, &error);
    bool can_hide = false;
    for (guint i = 0; programs && i < programs->len; i++) {
        struct program *program = programs->pdata[i];
        const struct program *optimised = lab_programs(lab, lab->stage, HOST_BUILD, NULL)->pdata[i];
        can_hide |= can_hide_defect(program);
        /* Without inlining, a wait is hard to tell. */
        program->has_polling |= optimised->has_polling;
    }

    /* Its kernels stay in order where the real ones do, but what it learns is its own. */
    struct stage stage = *lab->stage;
    g_autofree bool *in_order =
        g_memdup2(stage.in_order, (study->trace->kernel_count + 1) * sizeof *in_order);
    stage.in_order = in_order;
    struct simulation debug = {.label = "local arrays",
                               .variant = DEBUG_BUILD,
                               .machine = {.finds_unwritten = true},
                               .thread_limit =
                                   study_threads_for(study, fmax(BUDGET, work_of(study->cpu) / SHARE))};
    g_autoptr(trial_t) trial = can_hide ? simulate(lab, &stage, debug, &error) : NULL;
    if (error)
        study_note(study,
                   "Local arrays were checked only in the optimised build, since the -G build failed: %s.",
                   error->message);
    if (trial)
        judge_steering(lab, &stage, debug, trial);
    for (guint i = 0; trial && i < trial->findings->len; i++)
        if (was_erased(study->cpu, &g_array_index(trial->findings, struct finding, i)))
            g_array_append_val(study->cpu->findings, g_array_index(trial->findings, struct finding, i));
}

/* Float atomics elsewhere in the case may round differently in another order. */
static bool ends_alike(const struct study *study, const struct trial *trial)
{
    enum { ROUNDINGS = 256 };
    FOR_EACH_COMPARED(index, study) {
        struct gap gap = trial_gap(trial, study->cpu, index);
        if (gap.mismatched ||
            gap.largest > ROUNDINGS * spacing_at(trace_view(study->trace, index)->type, gap.scale))
            return false;
    }
    return true;
}

/* Another order may take a kernel that marks along a path with a true race. */
static bool races_beside_marking(const struct trial *cpu, const struct trial *other)
{
    for (guint i = 0; i < other->findings->len; i++) {
        const struct finding *race = &g_array_index(other->findings, struct finding, i);
        for (guint k = 0; race->kind == FINDING_RACE && k < cpu->findings->len; k++) {
            const struct finding *marking = &g_array_index(cpu->findings, struct finding, k);
            if (marking->kind == FINDING_MARKING && marking->kernel == race->kernel &&
                race->place.space == SPACE_GLOBAL)
                return true;
        }
    }
    return false;
}

static bool order_changes_nothing(struct study *study)
{
    bool harmless = true;
    for (unsigned seed = 1; seed <= THREAD_ORDERS && harmless; seed++) {
        struct simulation other = {.label = "another thread order",
                                   .variant = HOST_BUILD,
                                   .machine = {.seed = seed, .finds_races = true}};
        g_autoptr(trial_t) trial = simulate(study->lab, study->lab->stage, other, NULL);
        harmless = trial && !races_beside_marking(study->cpu, trial) && ends_alike(study, trial);
    }
    return harmless;
}

static bool has_race_in(const struct trial *trial, const struct place *place)
{
    for (guint i = 0; i < trial->findings->len; i++) {
        const struct finding *finding = &g_array_index(trial->findings, struct finding, i);
        if (finding->kind == FINDING_RACE && finding->place.name == place->name)
            return true;
    }
    return false;
}

/* Graph searches race on purpose, to mark a node or lower its distance. That is no defect as long as every
 * order ends alike. Beside a true race the orders prove nothing, so only its own array is blamed. */
static void judge_marking(struct study *study)
{
    const struct finding *marking = trial_finding(study->cpu, FINDING_MARKING);
    if (!marking)
        return;
    bool has_race = trial_finding(study->cpu, FINDING_RACE);
    if (!has_race && order_changes_nothing(study)) {
        bool writes_first = marking->sites[0].access != ACCESS_READ;
        study_note(study,
                   "%s reads what other threads are marking at %s. That race is taken as meant, since %d "
                   "other thread orders gave the same result.",
                   place_text(marking->sites[writes_first].location),
                   place_text(marking->sites[!writes_first].location), THREAD_ORDERS);
        return;
    }
    for (guint i = 0; i < study->cpu->findings->len; i++) {
        struct finding *finding = &g_array_index(study->cpu->findings, struct finding, i);
        if (finding->kind == FINDING_MARKING && (!has_race || has_race_in(study->cpu, &finding->place)))
            finding->kind = FINDING_RACE;
    }
}

/* An unwritten member of a struct passes for padding, so the user should hear of it. */
static void note_padding(struct study *study)
{
    FOR_EACH_COMPARED(index, study) {
        const struct view *array = trace_view(study->trace, index);
        const uint8_t *written = study->cpu->arrays[index].written;
        size_t count = 0;
        bool was_all_written = !view_starts_unwritten(study->trace, array);
        for (size_t i = 0; written && was_all_written && i < array->count; i++)
            count += !written[i];
        if (count)
            study_note(study,
                       "In %s, %s copied from where nothing wrote, as a struct's padding is, and left out.",
                       array->name, text_counted(count, "element was", "elements were"));
    }
}

void recheck_findings(struct study *study)
{
    judge_marking(study);
    judge_steering(study->lab, study->lab->stage, (struct simulation){.variant = HOST_BUILD}, study->cpu);
    const struct finding *steering = trial_finding(study->cpu, FINDING_STEERING);
    if (steering)
        study_note(study,
                   "%s branches or votes on a value that nothing wrote. No leftover that was tried changed "
                   "the result.",
                   place_text(steering->sites[1].location));
    note_padding(study);
    check_unoptimised(study);
}
