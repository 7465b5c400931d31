/* Where the CPU and the reference part ways: comparisons and roundings to integers that come out differently.
 * The same pass over the CPU side sees which line cancels the most digits. */
#include "explain/inquiry.h"
#include "run/watch.h"
#include "splitmix.h"

#include <math.h>

struct trace {
    GArray *outcomes; /* by launch: a sum over the threads, so that their order plays no part */
    double bits_cancelled;
    uint64_t sums;
};

struct tracer {
    GMutex lock;
    GHashTable *traces; /* instruction -> struct trace */
    bool watches_sums;
};

bool is_decision(const struct instruction *instruction)
{
    const struct float_op *op = &instruction->real;
    if (instruction->code != OP_FLOAT)
        return false;
    return op->code == FLOAT_ROUND_TO_INTEGER || !is_float(op->result) ||
           (op->function && g_str_has_prefix(math_function_name(op->function), "round"));
}

static void trace_free(void *trace)
{
    g_array_unref(((struct trace *)trace)->outcomes);
    g_free(trace);
}

static bool is_traced(void *context, const struct instruction *instruction)
{
    bool adds = instruction->real.code == FLOAT_ADD || instruction->real.code == FLOAT_SUB;
    return is_decision(instruction) || (adds && ((const struct tracer *)context)->watches_sums);
}

static void observe(void *context, const struct observation *observation)
{
    struct tracer *tracer = context;
    const struct instruction *instruction = observation->instruction;
    bool decides = is_decision(instruction);
    uint64_t outcome = 0, sums = 0;
    double bits_cancelled = 0;
    FOR_EACH_LANE(lane, observation->lanes) {
        if (decides) {
            outcome += scramble(scramble(observation->first_thread + lane) ^ observation->result.bits[lane]);
            continue;
        }
        double sum = observed_value(observation, -1, lane), term = observed_value(observation, 0, lane);
        if (isnormal(sum) && isnormal(term)) {
            bits_cancelled += MAX(ilogb(term) - ilogb(sum), 0);
            sums++;
        }
    }

    g_mutex_lock(&tracer->lock);
    struct trace *trace = g_hash_table_lookup(tracer->traces, instruction);
    if (!trace) {
        trace = g_new0(struct trace, 1);
        trace->outcomes = g_array_new(FALSE, TRUE, sizeof outcome);
        g_hash_table_insert(tracer->traces, (void *)instruction, trace);
    }
    if (decides) {
        g_array_set_size(trace->outcomes, MAX(trace->outcomes->len, (guint)observation->launch + 1));
        g_array_index(trace->outcomes, uint64_t, observation->launch) += outcome;
    }
    trace->bits_cancelled += bits_cancelled;
    trace->sums += sums;
    g_mutex_unlock(&tracer->lock);
}

static GHashTable *trace_side(struct inquiry *inquiry, struct simulation side, uint64_t thread_limit,
                              GError **error)
{
    struct tracer tracer = {.traces = g_hash_table_new_full(NULL, NULL, NULL, trace_free),
                            .watches_sums = side.numbers == NUMBERS_NATIVE};
    g_mutex_init(&tracer.lock);
    side.label = "comparing branches";
    side.thread_limit = thread_limit;
    side.machine.observer = observe;
    side.machine.is_observed = is_traced;
    side.machine.observer_context = &tracer;
    g_autoptr(trial_t) trial = simulate(inquiry->study->lab, inquiry->study->lab->stage, side, error);
    g_mutex_clear(&tracer.lock);
    if (!trial)
        g_clear_pointer(&tracer.traces, g_hash_table_unref);
    return tracer.traces;
}

/* 0 if they never differ. */
static uint64_t first_difference(const struct trace *a, const struct trace *b)
{
    for (guint launch = 1; a && b && launch < MIN(a->outcomes->len, b->outcomes->len); launch++)
        if (g_array_index(a->outcomes, uint64_t, launch) != g_array_index(b->outcomes, uint64_t, launch))
            return launch;
    return 0;
}

static void add_parting(GArray *partings, struct parting parting)
{
    guint place = 0;
    for (guint i = partings->len; i-- > 0;) {
        struct parting known = g_array_index(partings, struct parting, i);
        if (location_equal(known.location, parting.location) && known.launch <= parting.launch)
            return;
        if (location_equal(known.location, parting.location))
            g_array_remove_index(partings, i);
    }
    while (place < partings->len && g_array_index(partings, struct parting, place).launch <= parting.launch)
        place++;
    g_array_insert_val(partings, place, parting);
}

static void add_cancellation(struct cancellation worst[MOST_CANCELLATIONS], struct cancellation entry)
{
    struct location line = entry.location;
    for (int i = 0; i < MOST_CANCELLATIONS; i++) {
        struct cancellation known = worst[i];
        if (entry.digits > known.digits) {
            worst[i] = entry;
            entry = known;
        }
        if (location_equal(known.location, line))
            return;
    }
}

GArray *compare_decisions(struct inquiry *inquiry, uint64_t thread_limit,
                          struct cancellation worst[MOST_CANCELLATIONS], GError **error)
{
    struct study *study = inquiry->study;
    g_autoptr(GHashTable) cpu =
        trace_side(inquiry, (struct simulation){.variant = HOST_BUILD}, thread_limit, error);
    g_autoptr(GHashTable) exact =
        cpu ? trace_side(inquiry, reference_simulation(study), thread_limit, error) : NULL;
    if (!exact)
        return NULL;
    GArray *partings = g_array_new(FALSE, FALSE, sizeof(struct parting));

    FOR_EACH_KERNEL_INSTRUCTION(instruction, study) {
        const struct trace *trace = g_hash_table_lookup(cpu, instruction);
        struct parting parting = {instruction->location,
                                  first_difference(trace, g_hash_table_lookup(exact, instruction))};
        if (parting.launch)
            add_parting(partings, parting);
        double digits = trace && trace->sums ? trace->bits_cancelled / (double)trace->sums * log10(2) : 0;
        add_cancellation(worst, (struct cancellation){instruction->location, digits});
    }
    return partings;
}
