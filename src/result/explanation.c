#include "result/explanation.h"

struct explanation *explanation_new(void)
{
    struct explanation *explanation = g_new(struct explanation, 1);
    *explanation = (struct explanation){
        .functions = g_ptr_array_new(),
        .sweep = {.clean = g_array_new(false, false, sizeof(unsigned)),
                  .invalid = g_array_new(false, false, sizeof(unsigned)),
                  .differing = g_array_new(false, false, sizeof(unsigned)),
                  .agreeing = g_array_new(false, false, sizeof(unsigned)),
                  .dependent = g_ptr_array_new()},
        .leads = g_array_new(false, false, sizeof(struct lead)),
        .runs = g_array_new(false, false, sizeof(struct setting_run)),
    };
    return explanation;
}

void explanation_free(struct explanation *explanation)
{
    if (!explanation)
        return;
    g_ptr_array_unref(explanation->functions);
    g_array_unref(explanation->sweep.clean);
    g_array_unref(explanation->sweep.invalid);
    g_array_unref(explanation->sweep.differing);
    g_array_unref(explanation->sweep.agreeing);
    g_ptr_array_unref(explanation->sweep.dependent);
    g_array_unref(explanation->leads);
    g_array_unref(explanation->runs);
    g_free(explanation);
}

enum cause_kind effect_cause(enum effect_kind kind)
{
    static const enum cause_kind causes[EFFECT_KIND_COUNT] = {
        [EFFECT_ATOMIC_ORDER] = CAUSE_SUMMATION_ORDER,
        [EFFECT_TREE_SHAPE] = CAUSE_SUMMATION_ORDER,
        [EFFECT_CONTRACTION] = CAUSE_FMA,
        [EFFECT_FLUSHED_ATOMICS] = CAUSE_FTZ,
        [EFFECT_FLUSHED_VALUES] = CAUSE_FTZ,
        [EFFECT_TENSOR_SUMS] = CAUSE_TENSOR_CORES,
        [EFFECT_FAST_MATH] = CAUSE_MATH_LIBRARY,
        [EFFECT_MATH_FUNCTIONS] = CAUSE_MATH_LIBRARY,
        [EFFECT_SOME_MATH_FUNCTIONS] = CAUSE_MATH_LIBRARY,
        [EFFECT_APPROXIMATION] = CAUSE_MATH_LIBRARY,
    };
    return causes[kind];
}
