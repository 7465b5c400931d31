/* An observer of the executor that rounds at random, so that a run shows what rounding can do to each result.
 */
#pragma once

#include "machine.h"

/* The context of round_at_random. Equal ones give equal runs. */
struct random_rounding {
    uint64_t seed;
    /* A loop that waits for a value to settle can cycle for ever if equal operations always round alike. With
     * this, an operation also rounds by how many came before it. */
    bool varies_with_time;
};

/* The `is_observed` and the `observer` of a machine with native numbers. */
bool can_round_at_random(void *context, const struct machine_instruction *instruction);
void round_at_random(void *context, const struct observation *observation);
