/* A plan on the executor. */
#include "base/progress.h"
#include "run/lab.h"
#include "run/sampling.h"

#include <omp.h>
#include <string.h>

struct walk {
    struct lab *lab;
    struct stage *stage;
    struct simulation simulation;
    const struct build *build;
    const GPtrArray *programs;
    struct machine *machine;
    struct trial *trial;
    uint64_t threads_left;
    unsigned step, steps;
    /* The stage's, as they were at the start. */
    bool *in_order;
    unsigned step_limit;

    bool has_run;
    enum launch_result result;
    GError *failure;
    guint last_kernel;
    bool is_cut_short; /* it saw a defect, after which fewer steps will do */
    bool is_outdated;  /* what it started from no longer holds */
};

static struct number_system numbers_for(const struct simulation *simulation, const GPtrArray *programs)
{
    bool narrow = false;
    for (guint i = 0; i < programs->len; i++)
        narrow |= ((const struct program *)programs->pdata[i])->is_narrow;
    return simulation->numbers == NUMBERS_MPFR            ? number_mpfr(simulation->precision, narrow)
           : simulation->numbers == NUMBERS_DOUBLE_DOUBLE ? number_double_double(narrow)
                                                          : number_native();
}

static bool add_arrays(const struct walk *walk, GError **error)
{
    for (guint i = 0; i < walk->stage->plan->arrays->len; i++) {
        const struct plan_array *array = plan_array(walk->stage->plan, i);
        if (!machine_add_array(walk->machine, array->name, plan_array_bytes(array), array->initial,
                               array->undefined, error))
            return false;
    }
    return true;
}

static enum launch_result run_launch(struct walk *walk, const struct plan_launch *launch, GError **error)
{
    const struct program *program = walk->programs->pdata[launch->kernel];
    g_autofree uint8_t *parameters = g_malloc0(MAX(program->parameter_bytes, launch->parameters->len) + 1);
    if (launch->parameters->len)
        memcpy(parameters, launch->parameters->data, launch->parameters->len);
    for (guint i = 0; i < launch->pointers->len; i++) {
        struct plan_pointer pointer = g_array_index(launch->pointers, struct plan_pointer, i);
        uint64_t address = machine_array_address(walk->machine, pointer.array);
        memcpy(parameters + pointer.offset, &address, sizeof address);
    }
    uint64_t block_size = (uint64_t)launch->block[0] * launch->block[1] * launch->block[2];
    uint64_t threads = plan_launch_threads(launch);
    struct machine_launch request = {
        .program = program,
        .shared_bytes = launch->shared_bytes,
        .parameters = parameters,
        .block_limit = threads > walk->threads_left ? walk->threads_left / block_size + 1 : 0,
        .in_order = walk->in_order[launch->kernel]};
    memcpy(request.grid, launch->grid, sizeof request.grid);
    memcpy(request.block, launch->block, sizeof request.block);
    walk->threads_left -= MIN(threads, walk->threads_left);
    walk->last_kernel = launch->kernel;
    return machine_launch(walk->machine, &request, error);
}

static const void *read_array(void *machine, unsigned array, G_GNUC_UNUSED GError **error)
{
    return machine_array_bytes(machine, array);
}

/* Once a defect is known, a few more steps show what it does; thousands would add nothing. */
static void shorten_after_defect(struct walk *walk)
{
    unsigned more = walk->simulation.steps_after_defect;
    if (!more || walk->step_limit || walk->step + 2 * more > walk->steps)
        return;
    g_autoptr(GArray) findings = machine_findings(walk->machine);
    walk->is_cut_short = findings->len && finding_is_defect(g_array_index(findings, struct finding, 0).kind);
}

static enum launch_result run_op(struct walk *walk, size_t at, GError **error)
{
    const struct plan *plan = walk->stage->plan;
    const struct plan_op *op = &g_array_index(plan->ops, struct plan_op, at);
    switch (op->kind) {
    case PLAN_LAUNCH: return run_launch(walk, op->launch, error);
    case PLAN_COPY: machine_copy(walk->machine, op->copy.to, op->copy.from); break;
    case PLAN_FILL:
        machine_fill(walk->machine, op->fill.array, op->fill.bits,
                     element_size(plan_array(plan, op->fill.array)->type));
        break;
    case PLAN_CONSTANT:
        machine_set_variable(walk->machine, walk->build->variables->pdata[op->constant->variable],
                             op->constant->bytes->data, op->constant->bytes->len);
        break;
    case PLAN_STEP:
        walk->step++;
        if (walk->simulation.samples && step_is_sampled(walk->step, walk->steps))
            sample_step(walk->trial, at, walk->step, read_array, walk->machine, NULL);
        shorten_after_defect(walk);
        break;
    }
    return LAUNCH_DONE;
}

void walk_run(struct walk *walk)
{
    walk->has_run = true;
    struct trial *trial = walk->trial;
    struct progress *progress =
        progress_start(trial->op_count, "%s: %s", trial->plan->name, walk->simulation.label);
    walk->result = add_arrays(walk, &walk->failure) ? LAUNCH_DONE : LAUNCH_FAILED;
    for (size_t at = 0; at < trial->op_count && walk->result == LAUNCH_DONE; at++) {
        walk->result = run_op(walk, at, &walk->failure);
        if (walk->threads_left == 0 || walk->is_cut_short || machine_left_range(walk->machine))
            break;
        progress_advance(progress, 1);
    }
    progress_finish(progress);
}

static void keep_array(const struct walk *walk, unsigned index)
{
    enum { ELEMENTS_A_TASK = 4096 };
    const struct plan_array *array = plan_array(walk->stage->plan, index);
    struct trial_array *kept = &walk->trial->arrays[index];
    size_t size = element_size(array->type);
    kept->values = g_memdup2(machine_array_bytes(walk->machine, index), plan_array_bytes(array));
    if (walk->simulation.numbers != NUMBERS_NATIVE && element_is_float(array->type)) {
        kept->residual = g_new(double, array->count);
        for (size_t first = 0; first < array->count; first += ELEMENTS_A_TASK) {
#pragma omp task
            for (size_t i = first; i < MIN(first + ELEMENTS_A_TASK, array->count); i++)
                kept->residual[i] = machine_residual(walk->machine, index, i, size);
        }
#pragma omp taskwait
    }
    if (!machine_array_is_written(walk->machine, index)) {
        kept->written = g_new(uint8_t, array->count);
        for (size_t i = 0; i < array->count; i++)
            kept->written[i] = machine_element_written(walk->machine, index, i, size);
    }
}

static void keep_results(const struct walk *walk)
{
    struct stage *stage = walk->stage;
    bool is_partial = walk->simulation.thread_limit > 0, decides = !stage->compared && !is_partial;
    walk->trial->findings = machine_findings(walk->machine);
    /* A defect may be the very reason that nothing was written, and must still be reported. */
    bool takes_all = decides && trial_has_defect(walk->trial);
    for (guint i = 0; i < stage->plan->arrays->len; i++)
        takes_all &= !machine_array_changed(walk->machine, i);
    if (decides)
        stage->compared = g_new0(bool, stage->plan->arrays->len + 1);
    for (guint i = 0; i < stage->plan->arrays->len; i++) {
        bool changed = machine_array_changed(walk->machine, i);
        if (decides)
            stage->compared[i] = array_is_compared(stage->plan, i, changed || takes_all);
        if (is_partial ? changed : stage->compared[i])
            keep_array(walk, i);
    }
    if (!is_partial)
        stage_share_written(stage, walk->trial, decides);
    walk->trial->output = g_strdup(machine_output(walk->machine));
    walk->trial->work = machine_work(walk->machine);
    walk->trial->left_range = machine_left_range(walk->machine);
}

/* A failed assertion or an endless loop is often only the consequence. */
static void report_failure(const struct walk *walk, GError **error)
{
    g_autoptr(GArray) findings = machine_findings(walk->machine);
    const struct finding *first = findings->len ? &g_array_index(findings, struct finding, 0) : NULL;
    if (!first || first->kind > FINDING_STEERING) {
        fail(error, "%s", walk->failure->message);
        return;
    }
    g_autofree char *place = location_text(first->sites[0].location, first->kernel);
    fail(error, "%s. Before that, %s had %s", walk->failure->message, place, finding_words(first->kind));
}

struct walk *walk_new(struct lab *lab, struct stage *stage, struct simulation simulation, GError **error)
{
    const GPtrArray *programs = lab_programs(lab, stage, simulation.variant, error);
    if (!programs)
        return NULL;
    const struct build *build = lab_build(lab, stage, simulation.variant, NULL);
    simulation.machine.numbers = numbers_for(&simulation, programs);
    simulation.machine.loop_limit = lab->loop_limit;
    struct machine *machine = machine_new(build->module, &simulation.machine, error);
    if (!machine)
        return NULL;
    struct walk *walk = g_new(struct walk, 1);
    *walk = (struct walk){.lab = lab,
                          .stage = stage,
                          .simulation = simulation,
                          .build = build,
                          .programs = programs,
                          .machine = machine,
                          .trial = trial_new(stage->plan),
                          .threads_left = simulation.thread_limit ? simulation.thread_limit : UINT64_MAX,
                          .in_order = g_memdup2(stage->in_order, programs->len * sizeof(bool)),
                          .step_limit = stage->step_limit};
    walk->trial->op_count = stage_op_count(stage);
    walk->steps = steps_within(stage->plan, walk->trial->op_count);
    return walk;
}

void walk_free(struct walk *walk)
{
    if (!walk)
        return;
    trial_free(walk->trial);
    machine_free(walk->machine);
    g_clear_error(&walk->failure);
    g_free(walk->in_order);
    g_free(walk);
}

void walk_update(struct walk *walk)
{
    machine_limit_loops(walk->machine, walk->lab->loop_limit);
    if (walk->step_limit != walk->stage->step_limit ||
        memcmp(walk->in_order, walk->stage->in_order, walk->programs->len * sizeof(bool)) != 0)
        walk_abandon(walk);
}

void walk_abandon(struct walk *walk)
{
    walk->is_outdated = true;
    machine_abandon(walk->machine);
}

/* Tells the stage what a walk has learnt, and returns whether that calls for a fresh start. Each puts one
 * more kernel in order, so there are few, or sets the step limit, so that every side samples the same steps.
 */
static bool calls_for_fresh_start(const struct walk *walk)
{
    /* A loop fails in the first round past the limit, unless the limit came too late for it. */
    uint64_t rounds = machine_work(walk->machine).longest_loop, limit = walk->lab->loop_limit;
    if (walk->is_outdated || (rounds > limit && (rounds - 1 > limit || !walk->failure)))
        return true;
    if (walk->result == LAUNCH_NEEDS_ORDER)
        walk->stage->in_order[walk->last_kernel] = true;
    if (walk->is_cut_short)
        walk->stage->step_limit = walk->step + walk->simulation.steps_after_defect;
    return walk->result == LAUNCH_NEEDS_ORDER || walk->is_cut_short;
}

static struct trial *finish_in_team(struct walk *walk, GError **error)
{
    if (!walk->has_run && !walk->is_outdated)
        walk_run(walk);
    while (calls_for_fresh_start(walk)) {
        struct walk *stale = walk;
        walk = walk_new(stale->lab, stale->stage, stale->simulation, error);
        walk_free(stale);
        if (!walk)
            return NULL;
        walk_run(walk);
    }
    struct trial *trial = NULL;
    if (walk->failure) {
        report_failure(walk, error);
    } else {
        keep_results(walk);
        trial = g_steal_pointer(&walk->trial);
    }
    walk_free(walk);
    return trial;
}

struct trial *walk_finish(struct walk *walk, GError **error)
{
    if (omp_in_parallel())
        return finish_in_team(walk, error);
    struct trial *trial = NULL;
#pragma omp parallel
#pragma omp master
    trial = finish_in_team(walk, error);
    return trial;
}

struct trial *simulate(struct lab *lab, struct stage *stage, struct simulation simulation, GError **error)
{
    struct walk *walk = walk_new(lab, stage, simulation, error);
    return walk ? walk_finish(walk, error) : NULL;
}
