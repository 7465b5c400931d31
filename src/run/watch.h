/* Finds the first operation of a run that does something: by launch, then thread, then time. */
#pragma once

#include "run/study.h"

/* Whether a lane of the operation is of interest. */
typedef bool lane_test(const struct observation *observation, size_t lane);

struct sighting {
    bool was_seen;
    struct location location;
    uint64_t launch, thread;
    double result, operands[MAX_FLOAT_OPERANDS];
    int operand_count;
    enum float_opcode code;
};

bool watch_for(struct study *study, struct simulation simulation, lane_test *test, struct sighting *first,
               GError **error);

/* An operand, or for index -1 the result, as a double; 1 where that is not an f32 or f64. */
double observed_value(const struct observation *observation, int index, size_t lane);
struct scalar_type observed_type(const struct observation *observation, int index);
int observed_operand_count(const struct observation *observation);
