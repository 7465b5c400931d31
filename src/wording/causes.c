/* The evidence and the remedy of each cause that `explain` finds. */
#include "base/text.h"
#include "result/explanation.h"
#include "wording/explanation.h"
#include "wording/position.h"
#include "wording/wording.h"

#include <math.h>

const char *distance_words(struct distance distance)
{
    if (isinf(distance.size))
        return "as far as to NaN or infinity";
    if (distance.size == 0)
        return "in the sign of a zero";
    return text_format(distance.is_absolute ? "by up to %s, around zero" : "by up to %s of the largest value",
                       text_error(distance.size));
}

const char *sizes_words(const GArray *sizes)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (guint i = 0; i < sizes->len; i++)
        g_ptr_array_add(words, (void *)text_format("%u", g_array_index(sizes, unsigned, i)));
    return text_listed(words);
}

/* Adds a sentence of evidence, and the remedy unless that is NULL or the cause has one. */
static void add_evidence(struct cause *cause, const char *evidence, const char *remedy)
{
    g_autofree char *earlier = cause->evidence;
    cause->evidence = earlier ? g_strconcat(earlier, " ", evidence, NULL) : g_strdup(evidence);
    if (!cause->remedy)
        cause->remedy = g_strdup(remedy);
}

/* The flags that were given to make the device approximate, as the user's own build spells them. */
static GPtrArray *approximating_flags(struct arithmetic arithmetic)
{
    GPtrArray *flags = g_ptr_array_new();
    if (arithmetic.fast_math)
        g_ptr_array_add(flags, "--use_fast_math");
    if (arithmetic.approximate_division)
        g_ptr_array_add(flags, "-prec-div=false");
    if (arithmetic.approximate_sqrt)
        g_ptr_array_add(flags, "-prec-sqrt=false");
    return flags;
}

static void word_fast_math(const struct record *record, struct cause *cause, const char *distance)
{
    g_autoptr(GPtrArray) flags = approximating_flags(record->arithmetic);
    const char *what = record->arithmetic.fast_math
                           ? "--fast-math approximates float division, roots and functions"
                           : text_format("With %s the device only approximates", text_listed(flags));
    add_evidence(cause, text_format("%s, which moves the result %s.", what, distance),
                 text_format("Build without %s where that matters.", text_listed(flags)));
}

static const char *contraction_remedy(const struct record *record)
{
    struct rms_errors around_zero = record->explanation->absolute_rms;
    bool spoils_zero = around_zero.is_measured && around_zero.cpu == 0;
    if (record->arithmetic.fma && (spoils_zero || record->nonfinite[NONFINITE_ON_DEVICE].array))
        return "A fused product is not rounded, so two equal products no longer cancel. Build with "
               "-fmad=false, or "
               "write such products with __fmul_rn or __dmul_rn.";
    return "Build with -fmad=false to round as the CPU does; a fused result is no less accurate.";
}

static void word_effect(const struct record *record, enum effect_kind kind)
{
    static const char MATH_REMEDY[] =
        "Neither rounds correctly: compare within a tolerance, or use one implementation on both sides.";
    const struct effect *effect = &record->explanation->effects[kind];
    const GPtrArray *functions = record->explanation->functions;
    struct cause *cause = record_find_cause(record, effect_cause(kind));
    const char *distance = distance_words(effect->distance);
    switch (kind) {
    case EFFECT_ATOMIC_ORDER:
        add_evidence(cause,
                     text_format("Atomics add in another order each run, moving the result %s.", distance),
                     "For the same bits on every run, add in a fixed order: gather, or reduce as a tree.");
        break;
    case EFFECT_TREE_SHAPE:
        add_evidence(cause,
                     text_format("A sum's shape follows the block size: --tpb %u moves the result %s.",
                                 effect->tpb, distance),
                     "For the same bits at any block size, fix the shape of the sum, or add in fixed point.");
        break;
    case EFFECT_CONTRACTION:
        add_evidence(cause, text_format("Fusing a*b+c into one rounding moves the result %s.", distance),
                     contraction_remedy(record));
        break;
    case EFFECT_FLUSHED_ATOMICS:
        add_evidence(cause, "atomicAdd on a global float flushes subnormals to zero, whatever the settings.",
                     "If such small values matter, scale them up or add them in double.");
        break;
    case EFFECT_FLUSHED_VALUES:
        add_evidence(cause,
                     text_format("Values become subnormal%s, and flushing them to zero moves the result %s.",
                                 step_words(effect->step), distance),
                     "If such small values matter, scale them up or work with logarithms; if not, flush on "
                     "the CPU too.");
        break;
    case EFFECT_TENSOR_SUMS:
        add_evidence(cause,
                     text_format("Tensor cores add many products at once and cut off the last bits, which "
                                 "moves the result %s.",
                                 distance),
                     "Cutting off shrinks a long sum. Where that matters, start each product from zero and "
                     "add its result to the sum yourself.");
        break;
    case EFFECT_FAST_MATH: word_fast_math(record, cause, distance); break;
    case EFFECT_MATH_FUNCTIONS:
    case EFFECT_SOME_MATH_FUNCTIONS:
        add_evidence(cause,
                     text_format("%s %s %s differently from the host's, which moves the result %s.",
                                 kind == EFFECT_MATH_FUNCTIONS ? "CUDA's" : "Some of CUDA's",
                                 text_listed(functions), functions->len == 1 ? "rounds" : "round", distance),
                     MATH_REMEDY);
        break;
    case EFFECT_APPROXIMATION:
        add_evidence(cause,
                     text_format("The GPU only approximates %s, which moves the result %s.",
                                 text_listed(functions), distance),
                     MATH_REMEDY);
        break;
    case EFFECT_KIND_COUNT: g_assert_not_reached();
    }
}

static const char REARRANGE[] =
    "Rearrange the formula so that it does not subtract nearly equal numbers, or use a wider type there.";
static const char SCALE[] =
    "Scale the values so that they stay within the type's range, or use a wider type.";

static const char *loss_words(const struct accuracy_loss *loss)
{
    const char *on_cpu = loss->spares_device ? "On the CPU" : "On the CPU too";
    if (loss->kind == LOSS_NONFINITE)
        return text_format("%s, %s has NaN or infinity where the reference has a number.", on_cpu,
                           loss->array);
    if (loss->kind == LOSS_HIDDEN_SINGULARITY)
        return text_format("The reference's %s has NaN or infinity where rounding gives the CPU a number, "
                           "which means nothing.",
                           loss->array);
    if (loss->kind == LOSS_MANY_ELEMENTS)
        return text_format("%s, %.0f%% of %s has lost nearly all its digits.", on_cpu, 100 * loss->size,
                           loss->array);
    if (loss->size >= 2)
        return text_format(
            "The CPU's own %s has lost every digit: it is off by %s times its largest exact value.",
            loss->array, text_error(loss->size));
    return text_format("The CPU's own %s is off by %s of its largest value.", loss->array,
                       text_error(loss->size));
}

static const char *zero_remedy(const struct accuracy_loss *loss)
{
    if (!loss->zero_underflows)
        return REARRANGE;
    if (!loss->zero_cancels)
        return SCALE;
    return "Use a wider type. Or else rearrange the formula if that zero is a difference, and scale the "
           "values if "
           "it is an underflow.";
}

static void word_nonfinite_loss(const struct record *record, struct cause *cause)
{
    const struct accuracy_loss *loss = &record->explanation->loss;
    bool is_on_cpu = loss->kind == LOSS_NONFINITE;
    const struct nonfinite *first = &record->nonfinite[is_on_cpu ? NONFINITE_ON_CPU : NONFINITE_IN_REFERENCE];
    if (!first->origin.file)
        return;
    const char *arises = text_format("The first arises at %s", position_words(first->origin));
    if (!is_on_cpu)
        add_evidence(cause, text_format("%s.", arises),
                     "The formula is singular there, in any precision. Treat that case apart.");
    else if (first->source == SOURCE_ZERO_OPERAND)
        add_evidence(cause, text_format("%s, from an operand that has become zero.", arises),
                     zero_remedy(loss));
    else if (first->source == SOURCE_OVERFLOW)
        add_evidence(cause, text_format("%s.", arises), SCALE);
    else
        add_evidence(cause, text_format("%s, from an operand outside the function's domain.", arises),
                     "Rearrange the formula so that rounding cannot take the operand there, or clamp it.");
}

static void word_loss(const struct record *record, struct cause *cause)
{
    const struct accuracy_loss *loss = &record->explanation->loss;
    add_evidence(cause, loss_words(loss), NULL);
    if (loss->branch.file)
        add_evidence(
            cause,
            text_format("The CPU and the reference part%s at %s, where they round or branch differently.",
                        step_words(loss->branch.step), position_words(loss->branch)),
            "The result jumps there when a last bit changes. Make it continuous, or keep values off that "
            "edge.");
    else if (loss->kind == LOSS_NONFINITE || loss->kind == LOSS_HIDDEN_SINGULARITY)
        word_nonfinite_loss(record, cause);
    if (loss->growth_to.step)
        add_evidence(cause,
                     text_format("The error grows from %s in step %u to %s in step %u.",
                                 text_error(loss->growth_from.error), loss->growth_from.step,
                                 text_error(loss->growth_to.error), loss->growth_to.step),
                     "No two machines stay together this long. Compare early steps, or statistics and "
                     "conserved quantities.");
    if (loss->subtraction.file)
        add_evidence(cause,
                     text_format("%s subtracts numbers that share about %.0f digits.",
                                 position_words(loss->subtraction), loss->cancelled_digits),
                     REARRANGE);
    if (!cause->remedy)
        cause->remedy =
            g_strdup("Use a wider type on the lines that lose the most, or a formula that magnifies "
                     "their rounding less. For a long sum, use compensated summation.");
}

static void word_block_size(const struct record *record, struct cause *cause)
{
    const struct block_sweep *sweep = &record->explanation->sweep;
    add_evidence(
        cause,
        text_format("With %s threads a block the exact result is one and the same. With %u it differs %s, "
                    "which is no rounding.",
                    sizes_words(sweep->agreeing), record->arithmetic.tpb, distance_words(sweep->distance)),
        "Launch with one of those sizes, or make the kernel right for any. A tree that halves the block "
        "size needs a power of two, and a grid must be rounded up to cover every element.");
}

void word_explained_causes(struct record *record)
{
    const struct explanation *explanation = record->explanation;
    for (enum effect_kind kind = 0; kind < EFFECT_KIND_COUNT; kind++)
        if (explanation->effects[kind].is_found)
            word_effect(record, kind);
    if (explanation->loss.kind != LOSS_NONE)
        word_loss(record, record_find_cause(record, CAUSE_ILL_CONDITIONED));
    if (explanation->sweep.agreeing->len > 0)
        word_block_size(record, record_find_cause(record, CAUSE_BLOCK_SIZE));
}
