#include "run/watch.h"

#include "number/mathlib.h"

#include <string.h>

struct watch {
    GMutex lock;
    lane_test *test;
    struct sighting first;
};

int observed_operand_count(const struct observation *observation)
{
    return (int)observation->instruction->operand_count;
}

struct scalar_type observed_type(const struct observation *observation, int index)
{
    const struct float_op *op = &observation->instruction->real;
    return index < 0      ? op->result
           : op->function ? math_function_operand(op->function, (size_t)index)
                          : op->source;
}

double observed_value(const struct observation *observation, int index, size_t lane)
{
    struct scalar_type type = observed_type(observation, index);
    uint64_t bits = (index < 0 ? observation->result : observation->operands[index]).bits[lane];
    if (type.kind != SCALAR_FLOAT || type.bits < 32)
        return 1;
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } value = {bits};
    return type.bits == 64 ? value.wide : value.narrow;
}

static void observe(void *context, const struct observation *observation)
{
    struct watch *watch = context;
    FOR_EACH_LANE(lane, observation->lanes) {
        if (!watch->test(observation, lane))
            continue;
        struct sighting seen = {.was_seen = true,
                                .location = observation->instruction->location,
                                .launch = observation->launch,
                                .thread = observation->first_thread + lane,
                                .result = observed_value(observation, -1, lane),
                                .operand_count = observed_operand_count(observation),
                                .code = observation->instruction->real.code};
        for (int i = 0; i < seen.operand_count; i++)
            seen.operands[i] = observed_value(observation, i, lane);
        g_mutex_lock(&watch->lock);
        if (!watch->first.was_seen ||
            (seen.launch == watch->first.launch && seen.thread < watch->first.thread))
            watch->first = seen;
        g_mutex_unlock(&watch->lock);
        return;
    }
}

bool watch_for(struct study *study, struct simulation simulation, lane_test *test, struct sighting *first,
               GError **error)
{
    struct watch watch = {.test = test};
    g_mutex_init(&watch.lock);
    simulation.machine.observer = observe;
    simulation.machine.observer_context = &watch;
    g_autoptr(trial_t) trial = simulate(study->lab, study->lab->stage, simulation, error);
    g_mutex_clear(&watch.lock);
    *first = watch.first;
    return trial != NULL;
}
