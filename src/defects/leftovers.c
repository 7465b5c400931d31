/* A branch on a value that nothing wrote is harmless if all that it decides is thrown away, as in the unused
 * end of a tile. So is a test that rejects the result of an invalid conversion whatever that is. Such
 * suspects are tried: the case runs again with other values at their lines alone, so that neither padding nor
 * another defect can move the result in their name. */
#include "defects/defects.h"

#include <string.h>

struct value_experiment {
    struct runner *runner;
    struct workload *workload;
    struct side_spec spec;
    const struct side_result *unchanged;
};

static bool write_alike(const struct side_result *a, const struct side_result *b)
{
    bool alike = a && b && side_results_agree(a, b) && side_result_has_defect(a) == side_result_has_defect(b);
    for (guint i = 0; alike && i < a->trace->views->len; i++) {
        const struct array_values *x = &a->arrays[i], *y = &b->arrays[i];
        bool have_same_parts = !x->values == !y->values && !x->written == !y->written;
        alike = have_same_parts &&
                (!x->written || memcmp(x->written, y->written, trace_view(a->trace, i)->count) == 0);
    }
    return alike;
}

/* A conversion has only two other results, those of x86 and of Arm. */
static unsigned kinds_to_try(const GArray *suspects)
{
    for (guint i = 0; i < suspects->len; i++)
        if (g_array_index(suspects, struct finding, i).kind == FINDING_SUSPECT_READ)
            return LEFTOVER_KINDS;
    return 2;
}

static bool values_matter(const struct value_experiment *result, const GArray *suspects)
{
    struct side_spec spec = result->spec;
    spec.machine.suspects = suspects;
    for (unsigned kind = 0; suspects->len && kind < kinds_to_try(suspects); kind++) {
        spec.machine.leftover = kind;
        g_autoptr(side_result_t) other = run_side(result->runner, result->workload, spec, NULL);
        if (!write_alike(other, result->unchanged))
            return true;
    }
    return false;
}

/* Suspects are taken away one by one. One is guilty if the rest no longer matter without it, or if it matters
 * alone. `suspects` holds copies of the findings in `originals`. */
static void convict(const struct value_experiment *result, GArray *suspects, const GPtrArray *originals)
{
    for (guint i = originals->len; i-- > 0;) {
        struct finding *finding = originals->pdata[i];
        g_autoptr(GArray) alone = g_array_new(FALSE, FALSE, sizeof *finding);
        g_array_append_val(alone, *finding);
        g_array_remove_index(suspects, i);
        bool is_needed = !values_matter(result, suspects);
        if (is_needed)
            g_array_append_val(suspects, *finding);
        if (is_needed || values_matter(result, alone))
            finding->kind = finding_if_confirmed(finding->kind);
    }
}

void try_suspect_values(struct runner *runner, struct workload *workload, struct side_spec spec,
                        const struct side_result *result)
{
    g_autoptr(GArray) suspects = g_array_new(FALSE, FALSE, sizeof(struct finding));
    g_autoptr(GPtrArray) originals = g_ptr_array_new();
    FOR_EACH_FINDING(finding, result) {
        if (finding->kind == FINDING_SUSPECT_READ || finding->kind == FINDING_SUSPECT_CONVERSION) {
            g_array_append_val(suspects, *finding);
            g_ptr_array_add(originals, finding);
        }
    }
    if (suspects->len == 0)
        return;
    /* With a limit, every array that was written is kept; the branch may write one that is not compared. */
    struct side_spec again = {.label = "other leftovers",
                              .variant = spec.variant,
                              .machine = {.finds_unwritten = true},
                              .thread_limit = spec.thread_limit ? spec.thread_limit : UINT64_MAX};
    g_autoptr(side_result_t) unchanged = run_side(runner, workload, again, NULL);
    struct value_experiment values = {runner, workload, again, unchanged};
    if (values_matter(&values, suspects))
        convict(&values, suspects, originals);
}
