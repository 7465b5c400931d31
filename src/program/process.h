/* Runs the user's program so that none of its processes outlives it, or fpcompare. */
#pragma once

#include "base/error.h"

struct process_ending {
    int status;         /* of the first process, as waitpid gives it */
    int interruption;   /* the signal that fpcompare got meanwhile, or 0 */
    bool timed_out;     /* it was ended for that */
    unsigned left_over; /* processes that it left running, which were ended */
};

struct process;

struct process_request {
    char *const *command; /* a path and its arguments */
    char *const *environment;
    double timeout;  /* in seconds; 0 for none */
    GString *output; /* NULL: it has our streams. Otherwise both go to our stderr, and their start to here. */
    /* Called from another thread once the program has ended; and, if `is_cut_short` was false, again if
     * fpcompare is interrupted after that. */
    void (*ended)(void *context, bool is_cut_short);
    void *context;
};

/* Until process_finish, a signal that asks fpcompare to stop goes to the program. One at a time may run. */
struct process *process_start(const struct process_request *request, GError **error);
/* A descriptor that can be read once the program and all its processes have ended. */
int process_descriptor(const struct process *process);
/* Ends the program if it still runs, waits for it, and frees `process`. */
struct process_ending process_finish(struct process *process);
