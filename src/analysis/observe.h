/* Watches the floating-point operations of a run on the executor, to find those that do something. */
#pragma once

#include "analysis/analysis.h"

/* Stands for the result where an operand's index is asked for. */
enum { OBSERVED_RESULT = -1 };

int observed_operand_count(const struct observation *observation);
struct scalar_type observed_type(const struct observation *observation, int index);
/* An operand or the result in one lane, rounded to its type; 1 where that is no floating-point type. */
double observed_value(const struct observation *observation, int index, size_t lane);
/* Replaces a floating-point result in one lane. */
void observed_set_result(const struct observation *observation, size_t lane, double value);
/* Computes `op` in the kernel's own types, in the observed lanes, from the operands' rounded values. It
 * leaves `result` alone if there is no such operation. */
void observed_compute(const struct observation *observation, const struct float_op *op, uint64_t *result,
                      const struct column *operands);

/* Whether a lane of the operation is of interest. */
typedef bool lane_test(const struct observation *observation, size_t lane);

/* One operation of one thread that passed a test. */
struct match {
    struct location location;
    uint64_t launch, thread;
    enum float_opcode code;
    double result, operands[MAX_FLOAT_OPERANDS];
    int operand_count;
};

/* Runs the spec, and returns the first struct match of each source line that has one. They are in the
 * order of a CPU loop: by launch, then thread, then time. */
GArray *find_matches(struct analysis *analysis, struct side_spec spec, lane_test *test, GError **error);

/* A location with its text, and the time step of a launch. Launches count from 1; 0 stands for none. */
struct position position_of(const struct analysis *analysis, struct location location, uint64_t launch);
