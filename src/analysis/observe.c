#include "analysis/observe.h"

#include "result/statement.h"

#include <math.h>

#include "number/numbers.h"

int observed_operand_count(const struct observation *observation)
{
    return (int)operation_arity(&observation->instruction->real);
}

struct scalar_type observed_type(const struct observation *observation, int index)
{
    const struct float_op *op = &observation->instruction->real;
    return index == OBSERVED_RESULT ? op->result : operation_operand(op, (size_t)index);
}

double observed_value(const struct observation *observation, int index, size_t lane)
{
    struct scalar_type type = observed_type(observation, index);
    struct column column = index == OBSERVED_RESULT ? observation->result : observation->operands[index];
    return type_is_float(type) ? format_value(type, column.bits[lane]) : 1;
}

void observed_set_result(const struct observation *observation, size_t lane, double value)
{
    struct scalar_type type = observed_type(observation, OBSERVED_RESULT);
    g_assert(type_is_float(type));
    observation->result.bits[lane] = format_round_double(type, ROUND_NEAREST, value);
}

void observed_compute(const struct observation *observation, const struct float_op *op, uint64_t *result,
                      const struct column *operands)
{
    struct number_system native = number_native();
    struct column rounded[MAX_FLOAT_OPERANDS] = {0};
    for (size_t i = 0; i < MAX_FLOAT_OPERANDS; i++)
        rounded[i].bits = operands[i].bits;
    float_kernel *kernel = native.select(&native, op);
    if (kernel)
        kernel(&native, op, observation->lanes, (struct column){result, NULL}, rounded);
}

struct match_search {
    lane_test *test;
    GMutex lock;
    GArray *matches; /* struct match; invariant: in order, and at most one for each line */
};

static bool is_earlier(const struct match *a, const struct match *b)
{
    return a->launch != b->launch ? a->launch < b->launch : a->thread < b->thread;
}

/* Threads are observed in any order, but the operations of one thread in theirs. So a match goes after all
 * those that it is not earlier than. */
static void add_match(GArray *matches, const struct match *match)
{
    guint place = 0;
    for (guint i = matches->len; i-- > 0;) {
        const struct match *known = &g_array_index(matches, struct match, i);
        if (!location_equal(known->location, match->location))
            continue;
        if (!is_earlier(match, known))
            return;
        g_array_remove_index(matches, i);
    }
    while (place < matches->len && !is_earlier(match, &g_array_index(matches, struct match, place)))
        place++;
    g_array_insert_vals(matches, place, match, 1);
}

static void observe(void *context, const struct observation *observation)
{
    struct match_search *watch = context;
    bool are_threads = observation->instruction->kind != INSTRUCTION_ATOMIC;
    FOR_EACH_LANE(lane, observation->lanes) {
        if (!watch->test(observation, lane))
            continue;
        struct match match = {.location = observation->instruction->location,
                              .launch = observation->launch,
                              .thread = observation->first_thread + (are_threads ? lane : 0),
                              .code = observation->instruction->real.code,
                              .result = observed_value(observation, OBSERVED_RESULT, lane),
                              .operand_count = observed_operand_count(observation)};
        for (int i = 0; i < match.operand_count; i++)
            match.operands[i] = observed_value(observation, i, lane);
        g_mutex_lock(&watch->lock);
        add_match(watch->matches, &match);
        g_mutex_unlock(&watch->lock);
        return; /* the other lanes are later threads */
    }
}

GArray *find_matches(struct analysis *analysis, struct side_spec spec, lane_test *test, GError **error)
{
    struct match_search watch = {.test = test, .matches = g_array_new(false, false, sizeof(struct match))};
    g_mutex_init(&watch.lock);
    spec.machine.observer = observe;
    spec.machine.observer_context = &watch;
    if (analysis->runner->is_sampled && !spec.thread_limit)
        spec.thread_limit = analysis_threads_for(analysis, INFINITY);
    g_autoptr(side_result_t) result = run_side(analysis->runner, analysis->runner->workload, spec, error);
    g_mutex_clear(&watch.lock);
    if (!result)
        g_clear_pointer(&watch.matches, g_array_unref);
    return watch.matches;
}

struct position position_of(const struct analysis *analysis, struct location location, uint64_t launch)
{
    unsigned step = launch ? analysis_step_of(analysis, launch) : 0;
    bool is_in_a_step = analysis->trace->steps > 1 && step <= analysis->trace->steps;
    struct position position = {.line = location.line, .step = is_in_a_step ? step : 0};
    if (location.file) {
        struct subject *subject = analysis->runner->subject;
        g_autofree char *text = subject->methods->source_text(subject, location.file);
        g_autofree char *statement = statement_in_text(text, location.file, location.line);
        position.file = g_intern_string(location.file);
        position.text = g_intern_string(statement);
    }
    return position;
}
