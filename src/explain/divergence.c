/* Each decision leaves a checksum for each launch: the sum, over the threads, of a hash of the thread and its
 * outcome. A sum does not depend on the order in which threads are observed, so two sides have decided alike
 * where their checksums are equal. */
#include "explain/divergence.h"

#include "analysis/observe.h"
#include "base/floats.h"
#include "base/splitmix.h"
#include "exact/exact.h"
#include "explain/probe.h"

#include <math.h>

/* What one instruction did in a run. */
struct instruction_history {
    GArray *checksums; /* of a decision: uint64_t, by launch */
    double bits_cancelled;
    uint64_t sums;
};

struct history_log {
    GMutex lock;
    GHashTable *histories; /* instruction -> struct instruction_history */
    bool records_sums;
};

static void history_free(void *history)
{
    g_array_unref(((struct instruction_history *)history)->checksums);
    g_free(history);
}

static bool is_recorded(void *context, const struct machine_instruction *instruction)
{
    const struct history_log *recorder = context;
    bool is_sum = instruction->real.code == FLOAT_ADD || instruction->real.code == FLOAT_SUB;
    return is_decision(instruction) || (is_sum && recorder->records_sums);
}

static struct instruction_history *history_of(struct history_log *recorder,
                                              const struct machine_instruction *instruction)
{
    struct instruction_history *history = g_hash_table_lookup(recorder->histories, instruction);
    if (!history) {
        history = g_new0(struct instruction_history, 1);
        history->checksums = g_array_new(false, true, sizeof(uint64_t));
        g_hash_table_insert(recorder->histories, (void *)instruction, history);
    }
    return history;
}

static void record_decision(struct history_log *recorder, const struct observation *observation)
{
    uint64_t checksum = 0;
    FOR_EACH_LANE(lane, observation->lanes)
        checksum += scramble(scramble(observation->first_thread + lane) ^ observation->result.bits[lane]);

    g_mutex_lock(&recorder->lock);
    GArray *checksums = history_of(recorder, observation->instruction)->checksums;
    g_array_set_size(checksums, MAX(checksums->len, (guint)observation->launch + 1));
    g_array_index(checksums, uint64_t, observation->launch) += checksum;
    g_mutex_unlock(&recorder->lock);
}

static void record_sum(struct history_log *recorder, const struct observation *observation)
{
    double bits_cancelled = 0;
    uint64_t sums = 0;
    FOR_EACH_LANE(lane, observation->lanes) {
        double sum = observed_value(observation, OBSERVED_RESULT, lane);
        double term = observed_value(observation, 0, lane);
        if (!isnormal(term) || !isfinite(sum))
            continue;
        int all_bits = 1 + (int)format_fraction(observed_type(observation, OBSERVED_RESULT));
        bits_cancelled += sum == 0 ? all_bits : MAX(ilogb(term) - ilogb(sum), 0);
        sums++;
    }

    g_mutex_lock(&recorder->lock);
    struct instruction_history *history = history_of(recorder, observation->instruction);
    history->bits_cancelled += bits_cancelled;
    history->sums += sums;
    g_mutex_unlock(&recorder->lock);
}

static void record_operation(void *recorder, const struct observation *observation)
{
    if (is_decision(observation->instruction))
        record_decision(recorder, observation);
    else
        record_sum(recorder, observation);
}

static GHashTable *record_side(struct analysis *analysis, struct side_spec side, uint64_t thread_limit,
                               GError **error)
{
    struct history_log recorder = {.histories = g_hash_table_new_full(NULL, NULL, NULL, history_free),
                                   .records_sums = side.numbers == NUMBERS_NATIVE};
    g_mutex_init(&recorder.lock);
    side.label = "comparing branches";
    side.thread_limit = thread_limit;
    side.machine.observer = record_operation;
    side.machine.is_observed = is_recorded;
    side.machine.observer_context = &recorder;
    g_autoptr(side_result_t) result = run_side(analysis->runner, analysis->runner->workload, side, error);
    g_mutex_clear(&recorder.lock);
    if (!result)
        g_clear_pointer(&recorder.histories, g_hash_table_unref);
    return recorder.histories;
}

/* The launch, or 0 if they never differ. */
static uint64_t first_difference(const struct instruction_history *a, const struct instruction_history *b)
{
    for (guint launch = 1; launch < MIN(a->checksums->len, b->checksums->len); launch++)
        if (g_array_index(a->checksums, uint64_t, launch) != g_array_index(b->checksums, uint64_t, launch))
            return launch;
    return 0;
}

static void add_divergence(GArray *divergences, struct divergence divergence)
{
    for (guint i = 0; i < divergences->len; i++) {
        struct divergence *known = &g_array_index(divergences, struct divergence, i);
        if (location_equal(known->location, divergence.location)) {
            known->launch = MIN(known->launch, divergence.launch);
            return;
        }
    }
    g_array_append_val(divergences, divergence);
}

static int by_launch(const void *a, const void *b)
{
    uint64_t x = ((const struct divergence *)a)->launch, y = ((const struct divergence *)b)->launch;
    return (x > y) - (x < y);
}

bool compare_sides(struct analysis *analysis, uint64_t thread_limit, struct side_comparison *comparison,
                   GError **error)
{
    *comparison = (struct side_comparison){g_array_new(false, false, sizeof(struct divergence)), lines_new()};
    g_autoptr(GHashTable) cpu =
        record_side(analysis, (struct side_spec){.variant = HOST_BUILD}, thread_limit, error);
    if (!cpu)
        return false;
    g_autoptr(GHashTable) reference = record_side(analysis, reference_spec(analysis), thread_limit, error);
    if (!reference)
        return false;

    FOR_EACH_KERNEL_INSTRUCTION(instruction, analysis) {
        const struct instruction_history *on_cpu = g_hash_table_lookup(cpu, instruction);
        const struct instruction_history *in_reference = g_hash_table_lookup(reference, instruction);
        uint64_t launch = on_cpu && in_reference ? first_difference(on_cpu, in_reference) : 0;
        if (launch)
            add_divergence(comparison->divergences, (struct divergence){instruction->location, launch});
        if (on_cpu && on_cpu->sums) {
            struct weighted_line *line = lines_add(comparison->cancellations, instruction->location);
            line->weight = fmax(line->weight, on_cpu->bits_cancelled / (double)on_cpu->sums * log10(2));
        }
    }
    g_array_sort(comparison->divergences, by_launch);
    lines_sort(comparison->cancellations);
    return true;
}

void side_comparison_clear(struct side_comparison *comparison)
{
    g_array_unref(comparison->divergences);
    g_array_unref(comparison->cancellations);
}
