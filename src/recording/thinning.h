/* Keeps a trace with many restarts within a budget of bytes.
 *
 * Each stretch from one restart to the next begins with the leader's own memory, so any of them can be left
 * out without harm to the others. The first and the last few stay, and so does each that launches a kernel
 * for the first time. Of the rest every n-th stays, and n doubles whenever the budget is used up again. */
#pragma once

#include "trace/trace.h"

struct stretch {
    size_t begin; /* its first event; its restarts come first */
    uint64_t ordinal;
    bool has_new_kernel;
    bool is_gap; /* what remains of stretches that were left out */
};

struct thinning {
    GArray *stretches; /* struct stretch, those that are still in the trace */
    uint64_t begun;    /* stretches so far */
    uint64_t stride;
    double budget, held; /* in bytes */
};

struct thinning thinning_new(double budget);
void thinning_clear(struct thinning *thinning);
/* Appends an event, and counts its bytes. */
void thinning_add(struct thinning *thinning, struct trace *trace, const struct event *event);
/* Call before adding a group of restarts. It may take events out of the trace. */
void thinning_begin_stretch(struct thinning *thinning, struct trace *trace);
void thinning_note_new_kernel(struct thinning *thinning);
