/* What is known about the run of a whole program. All of it is zero for a Lua case. */
#pragma once

#include "ptx/ptx.h"

/* Calls that CUDA refused, where the program may have gone on regardless. The strings are interned. */
struct refused_calls {
    const char *call, *error;
    struct location origin;
    uint64_t count;
};

struct program_facts {
    char *arguments, *output;
    char *failure;        /* NULL if it exited with 0 */
    unsigned round_trips; /* the restarts of the sides; see recording/recorder.h */

    /* Not in a dump: */
    bool is_filtered, is_live;
    unsigned arrays_not_live; /* under --live, those that some side's run did not read at this size */
    struct refused_calls first_refused;
    unsigned other_refusals;
};

static inline void program_facts_clear(struct program_facts *facts)
{
    g_free(facts->arguments);
    g_free(facts->output);
    g_free(facts->failure);
}
