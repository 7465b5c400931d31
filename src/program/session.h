/* One run of a user's program on a leading device. Each of its calls to CUDA becomes an event, which the
 * device performs and a sink may keep. */
#pragma once

#include "program/leader.h"
#include "program/module.h"
#include "program/process.h"
#include "program/sources.h"

struct session;

/* Gets each event just after the device has taken it, a launch that faults included. A read has its bytes.
 * Returning false ends the run. */
typedef bool event_sink(void *context, const struct event *event, GError **error);

struct session_request {
    struct program_spec program;
    const struct settings *settings;
    enum leading_side side;
    unsigned repetition; /* the emulated device orders its blocks and warps differently in each */
    double timeout;      /* in seconds; 0 for none */
    bool keeps_output; /* its output goes to our standard error and into `output`; else it has our streams */
    event_sink *sink;  /* may be NULL, which spares the search for lines and names */
    event_sink *forewarning; /* may be NULL; gets each write and launch just before the device does */
    void *context;           /* of those two */
};

/* Calls that CUDA refused: one of these for each line, call and error. */
struct refused_call {
    const char *call, *error; /* interned: "cudaMemcpy" and "cudaErrorInvalidValue" */
    const char *kernel;       /* interned, for a launch; otherwise NULL */
    struct location origin;
    uint64_t count;
    uint64_t unnoticed; /* launches whose error the program never asked for */
};

/* A module that the program has used. */
struct loaded_module {
    struct program_module *code;
    struct build *build; /* the leader's */
    struct image *image;
};

struct session {
    struct session_request request;
    struct leader *leader;
    struct trace *trace; /* has the modules, and no events unless the sink adds them */
    GArray *modules;     /* struct loaded_module, by the trace's numbers */

    /* What has happened. */
    unsigned processes; /* that called CUDA */
    uint64_t launches;
    GArray *refusals; /* struct refused_call */
    enum fault fault; /* the first, as the program was told of it */
    char *fault_message;
    GString *output; /* the first megabyte, with `keeps_output` */
    struct process_ending ending;
};

/* Opens the leading device. The request's strings and settings are borrowed. */
struct session *session_new(const struct session_request *request, GError **error);
/* Builds the program if it is sources, and runs it to its end. That it fails, crashes or is interrupted is no
 * error: see `ending`. After an error too, no process is left and the session says what happened until then.
 * Call it once, and not from within a parallel region. */
bool session_run(struct session *session, GError **error);
void session_free(struct session *session);

/* "./solver was killed by signal 11 (Segmentation fault)"; NULL if it exited with 0 by itself. */
char *session_failure(const struct session *session);
