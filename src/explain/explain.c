#include "explain/explain.h"

#include "explain/inquiry.h"

static const char *cause_words(enum cause_kind kind)
{
    return kind == CAUSE_FMA            ? "fused multiply-adds"
           : kind == CAUSE_FTZ          ? "subnormals flushed to zero"
           : kind == CAUSE_MATH_LIBRARY ? "their math libraries"
                                        : "the order of sums";
}

static void set_headline(struct record *record, enum verdict verdict, const char *headline)
{
    record->verdict = verdict;
    g_free(record->headline);
    record->headline = g_strdup(headline);
}

/* Small is not the same as explained: every difference needs an experiment that accounts for it. */
static bool conclude(struct inquiry *inquiry, GError **error)
{
    struct study *study = inquiry->study;
    struct record *record = study->record;
    const struct trial *plain = device_with(inquiry, inquiry->plain, error);
    if (!plain)
        return false;
    g_clear_pointer(&record->headline, g_free);
    give_verdict(study);
    g_autoptr(GPtrArray) reasons = g_ptr_array_new();
    const char *ruined = NULL;
    for (guint i = 0; i < record->causes->len; i++) {
        const struct cause *cause = &g_array_index(record->causes, struct cause, i);
        if (cause->kind == CAUSE_ILL_CONDITIONED)
            ruined = cause->arrays->pdata[0];
        else if (cause->active)
            g_ptr_array_add(reasons, (void *)cause_words(cause->kind));
    }

    bool plain_differs =
        !inquiry->order_matters && !inquiry->plain_is_explained && !trials_agree(plain, study->cpu);
    const char *device = study_device_word(study);
    const char *ruin =
        ruined ? text_format(" The problem is ill-conditioned: rounding ruins %s on both.", ruined) : "";
    if (record->verdict == VERDICT_ROUNDING && (reasons->len == 0 || plain_differs))
        set_headline(
            record, VERDICT_UNEXPLAINED,
            text_format("Unexplained: the %s and the CPU differ %s, and no experiment accounts for that.",
                        device, distance_text(inquiry, plain_differs ? plain : study->device, study->cpu)));
    else if (record->verdict == VERDICT_ROUNDING)
        set_headline(
            record, VERDICT_ROUNDING,
            text_format("%s: the %s and the CPU differ because of %s.%s%s",
                        study->device_adds_error || ruined ? "No defect" : "Rounding only, no defect", device,
                        text_listed(reasons), ruin,
                        study->nonfinite_array
                            ? text_format(" %s holds NaN or infinity.", study->nonfinite_array)
                            : ""));
    else if (record->verdict == VERDICT_IDENTICAL && ruined)
        set_headline(record, VERDICT_IDENTICAL,
                     text_format("The %s and the CPU agree bit for bit.%s", device, ruin));
    return true;
}

static int by_weight(const void *a, const void *b)
{
    const struct cause *x = a, *y = b;
    return x->active != y->active ? y->active - x->active : (int)x->kind - (int)y->kind;
}

static bool run_experiments(struct inquiry *inquiry, GError **error)
{
    struct study *study = inquiry->study;
    prepare_math_builds(inquiry);
    /* What needs no further build goes first, while nvcc is at work. */
    if (!test_conditioning(inquiry, error) || (study->reference && !rank_lines(inquiry, error)) ||
        !test_thread_order(inquiry, error) || !test_contraction(inquiry, error) ||
        !test_flushing(inquiry, error) || !test_math_library(inquiry, error) ||
        !test_block_sizes(inquiry, error) || !conclude(inquiry, error))
        return false;
    g_array_sort(study->record->causes, by_weight);
    fill_table(inquiry);
    if (study->record->verdict != VERDICT_UNEXPLAINED)
        give_advice(inquiry);
    return true;
}

static void free_trials(GArray *rows, guint first)
{
    for (guint i = first; i < rows->len; i++)
        trial_free(g_array_index(rows, struct row, i).trial);
}

struct record *explain_case(const char *name, const struct settings *settings, GError **error)
{
    if (!settings->cpu) {
        fail(error, "--no-cpu leaves nothing to explain; use 'fpcompare run' to dump the GPU's result alone");
        return NULL;
    }
    struct lab *lab = lab_open(name, settings, error);
    if (!lab)
        return NULL;
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct row)),
                      steady = g_array_new(FALSE, FALSE, sizeof(struct row));
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    struct inquiry inquiry = {.chosen = settings->arithmetic,
                              .plain = {.tpb = settings->arithmetic.tpb},
                              .rows = rows,
                              .steady = steady,
                              .functions = functions};
    study_prepare(lab);
    lab_prepare(lab, device_build((struct arithmetic){.fma = !inquiry.chosen.fma}));
    lab_prepare(lab, device_build(flushing_arithmetic(&inquiry)));
    struct study *study = inquiry.study = study_run(lab, true, error);
    if (!study)
        return NULL;

    study->record->explained = true;
    struct row first = {inquiry.chosen, false, study->device};
    g_array_append_val(rows, first);
    bool good = true;
    if (study->record->verdict == VERDICT_DEFECT)
        note_where_defect_hides(&inquiry);
    else
        good = run_experiments(&inquiry, error);
    free_trials(rows, 1);
    free_trials(steady, 0);
    return good ? study_finish(study) : study_abandon(study);
}
