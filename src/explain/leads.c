/* The program that wrote the expected values cannot be seen, but the kernel can be changed.
 *
 * First each line is perturbed, which shows the elements that it reaches. The best suspects reach the
 * elements that differ, and none of those that agree. Then the suspects are mutated, in the ways in which a
 * port commonly slips. A mutant that gives the expected values in every element shows both the line and the
 * slip. */
#include "explain/leads.h"

#include "analysis/observe.h"
#include "explain/lines.h"
#include "explain/mutation.h"
#include "explain/probe.h"
#include "rounding/envelope.h"

#include <math.h>

/* One array in which the kernel and the user's program disagree. */
struct disagreement {
    struct analysis *analysis;
    unsigned array;
    const struct view *described;
    const uint8_t *is_beyond; /* by element: the expected value is beyond rounding */
    double *cpu_distances;    /* by element, from the expected value; 0 where the kernel writes nothing */
    size_t differing;
    unsigned runs_left;
};

/* Elements that the kernel never writes do not count, since no line is behind them. */
static bool differs(const struct disagreement *disagreement, size_t index)
{
    return disagreement->is_beyond[index] && disagreement->cpu_distances[index] > 0;
}

static double *distances_from_expected(const struct disagreement *disagreement,
                                       const struct side_result *result)
{
    const struct view *described = disagreement->described;
    return element_errors(described->type, described->count, &result->arrays[disagreement->array],
                          &(struct array_values){.values = described->expected});
}

/* A mutant has rounding errors of its own, which may be larger than the kernel's. So it is enough that it
 * comes far closer than the kernel does. */
static bool gives_expected(const struct disagreement *disagreement, const struct side_result *mutant)
{
    const double MARGIN = 4, FAR_CLOSER = 1e-3;
    g_autofree double *distances = distances_from_expected(disagreement, mutant);
    for (size_t i = 0; i < disagreement->described->count; i++) {
        double before = disagreement->cpu_distances[i], after = distances[i];
        double allowed = allowed_error(disagreement->analysis, disagreement->array, i);
        bool is_within_rounding = after <= (differs(disagreement, i) ? allowed : MARGIN * allowed);
        bool is_far_closer = isfinite(before) && after <= FAR_CLOSER * before;
        if (!is_within_rounding && !is_far_closer)
            return false;
    }
    return true;
}

static bool take_run(struct disagreement *disagreement)
{
    if (disagreement->runs_left == 0)
        return false;
    disagreement->runs_left--;
    return true;
}

/* A line that reaches most of the differing elements gets 1, and up to 1 more for the share of the agreeing
 * elements that it does not reach. Any other line gets 0. */
static double suspicion_of(const struct disagreement *disagreement, struct location line)
{
    struct analysis *analysis = disagreement->analysis;
    const struct view *described = disagreement->described;
    g_autoptr(side_result_t) perturbed = run_perturbed(analysis, line);
    if (!perturbed)
        return 0;
    g_autofree double *moves =
        element_errors(described->type, described->count, &perturbed->arrays[disagreement->array],
                       &analysis->cpu->arrays[disagreement->array]);
    size_t differing = 0, agreeing = 0, all_agreeing = described->count - disagreement->differing;
    for (size_t i = 0; i < described->count; i++) {
        differing += moves[i] > 0 && differs(disagreement, i);
        agreeing += moves[i] > 0 && !differs(disagreement, i);
    }
    if (2 * differing <= disagreement->differing)
        return 0;
    return all_agreeing ? 2 - (double)agreeing / (double)all_agreeing : 1;
}

static bool mutant_gives_expected(struct disagreement *disagreement, struct mutant mutant)
{
    bool drops_either = mutant.mutation == MUTATION_DROP_TERM || mutant.mutation == MUTATION_DROP_FACTOR;
    for (; mutant.kept_operand <= drops_either && take_run(disagreement); mutant.kept_operand++) {
        g_autoptr(side_result_t) result = run_mutant(disagreement->analysis, mutant);
        if (result && gives_expected(disagreement, result))
            return true;
    }
    return false;
}

/* Several instructions on a line are either copies of one operation, in an unrolled loop, or several
 * operations. So they are mutated all together, and the first few also one by one. */
static bool mutation_gives_expected(struct disagreement *disagreement, enum mutation mutation,
                                    struct location line)
{
    enum { MAX_SINGLY = 6 };
    g_autoptr(GPtrArray) instructions = g_ptr_array_new();
    FOR_EACH_KERNEL_INSTRUCTION(instruction, disagreement->analysis)
        if (location_equal(instruction->location, line) && mutation_applies(mutation, instruction))
            g_ptr_array_add(instructions, (void *)instruction);
    struct mutant mutant = {.mutation = mutation, .line = line};
    if (instructions->len > 1 && mutant_gives_expected(disagreement, mutant))
        return true;
    for (guint i = 0; i < MIN(instructions->len, MAX_SINGLY); i++) {
        mutant.only = instructions->pdata[i];
        if (mutant_gives_expected(disagreement, mutant))
            return true;
    }
    return false;
}

/* The narrowest mutations come first, since they say the most. A perturbation does not show what a decision
 * reaches, so those are tried on every line. */
static bool find_mutation(struct disagreement *disagreement, const GArray *lines, struct lead *lead)
{
    for (enum mutation mutation = MUTATION_NONE + 1; mutation < MUTATION_COUNT; mutation++) {
        bool is_for_every_line = mutation <= MUTATION_ROUND_NEAREST;
        for (guint i = 0; i < lines->len; i++) {
            const struct weighted_line *line = line_at(lines, i);
            if ((line->weight > 0 || is_for_every_line) &&
                mutation_gives_expected(disagreement, mutation, line->location)) {
                lead->kind = LEAD_MUTATION;
                lead->mutation = mutation;
                lead->lines[0] = position_of(disagreement->analysis, line->location, 0);
                return true;
            }
        }
    }
    return false;
}

static bool stores_globally(const struct machine_instruction *instruction)
{
    bool is_global = instruction->space == SPACE_GLOBAL || instruction->space == SPACE_GENERIC;
    return (instruction->kind == INSTRUCTION_STORE || instruction->kind == INSTRUCTION_ATOMIC) && is_global;
}

/* Of the lines that tie for the first place, the last ones in the source are nearest to the result. */
static void name_heaviest(const struct analysis *analysis, const GArray *lines, struct lead *lead)
{
    guint ties = 0;
    while (ties < lines->len && line_at(lines, ties)->weight == line_at(lines, 0)->weight)
        ties++;
    guint named = MIN(ties, MAX_LEAD_LINES);
    for (guint i = 0; i < named; i++)
        lead->lines[i] = position_of(analysis, line_at(lines, ties - named + i)->location, 0);
}

static struct lead find_lead(struct disagreement *disagreement)
{
    const double MOSTLY_SELECTIVE = 1.5;
    struct analysis *analysis = disagreement->analysis;
    struct lead lead = {.array = g_intern_string(disagreement->described->name)};
    g_autoptr(GArray) lines = lines_with(analysis->decoded_kernels, machine_computes_floats);
    /* These runs may take half of all, and the lines nearest to the result go first. */
    unsigned for_mutants = disagreement->runs_left / 2;
    for (guint i = lines->len; i-- > 0 && disagreement->runs_left > for_mutants && take_run(disagreement);)
        line_at(lines, i)->weight = suspicion_of(disagreement, line_at(lines, i)->location);
    lines_sort(lines);
    if (find_mutation(disagreement, lines, &lead))
        return lead;

    if (lines->len > 0 && line_at(lines, 0)->weight > 0) {
        lead.kind = line_at(lines, 0)->weight >= MOSTLY_SELECTIVE ? LEAD_SELECTIVE : LEAD_COMPUTING;
        name_heaviest(analysis, lines, &lead);
    } else {
        g_autoptr(GArray) stores = lines_with(analysis->decoded_kernels, stores_globally);
        lead.kind = LEAD_STORING;
        name_heaviest(analysis, stores, &lead);
    }
    return lead;
}

void find_leads(struct analysis *analysis)
{
    enum { MAX_ARRAYS = 3, MIN_RUNS = 12, MAX_RUNS = 600 };
    GArray *leads = analysis->record->explanation->leads;
    double affordable_runs = LONG_RUN_WORK / fmax(work_of(analysis->cpu), 1);
    FOR_EACH_COMPARED(index, analysis) {
        if (!analysis_array(analysis, index)->expected_unexplained || leads->len == MAX_ARRAYS)
            continue;
        struct disagreement disagreement = {.analysis = analysis,
                                            .array = index,
                                            .described = trace_view(analysis->trace, index),
                                            .is_beyond = analysis_array(analysis, index)->expected_beyond,
                                            .runs_left =
                                                (unsigned)CLAMP(affordable_runs, MIN_RUNS, MAX_RUNS)};
        disagreement.cpu_distances = distances_from_expected(&disagreement, analysis->cpu);
        for (size_t i = 0; i < disagreement.described->count; i++)
            disagreement.differing += differs(&disagreement, i);
        struct lead lead = disagreement.differing ? find_lead(&disagreement) : (struct lead){0};
        g_free(disagreement.cpu_distances);
        if (lead.lines[0].file)
            g_array_append_val(leads, lead);
    }
}
