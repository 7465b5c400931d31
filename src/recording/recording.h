/* One run of a program, as far as its device saw it: a trace, the device code, and how the run ended. It is
 * enough to replay the run on another machine, with no source and no host code.
 *
 * The trace has no views yet; infer/infer.h finds them. Its reads carry digests in place of their bytes.
 * Where the host has fed results back, it holds restarts: see recording/recorder.h. */
#pragma once

#include "recording/launch_log.h"

/* The device code of one of the trace's modules. */
struct recorded_code {
    char *name;
    bool is_given;                  /* it was built without fpcompare, so only its PTX is known */
    GPtrArray *kernels, *variables; /* PTX symbols, in the order of the trace's module */
    GArray *launches;               /* uint64_t, by kernel: all that the program made, also those left out */
    struct program_module *live;    /* NULL in a recording that was read from a file */
    GHashTable *ptx;                /* without that: the name of a variant -> GBytes, its text */
};

struct recording {
    struct trace *trace;
    GPtrArray *codes;             /* struct recorded_code, by module */
    GHashTable *sources;          /* the full path of a source file -> its text */
    struct arithmetic arithmetic; /* that the program was built with, and run with */
    struct launch_log *log;
    bool is_filtered; /* only some kernels or launches were asked for */

    char *command;
    char *output;         /* what it printed, up to a limit */
    char *failure;        /* how it failed, or NULL */
    bool was_interrupted; /* by the user or by an error of ours, so it is only to be kept; not in a file */
    GArray *refusals;     /* struct refused_call */

    /* Only under --live, and never in a file: what the host read, as recording/last_reads.h gives it, in this
     * run and in those that the CPU side and the reference led. The last may be NULL. */
    GHashTable *last_reads, *cpu_reads, *reference_reads;
};

struct recording *recording_new(const char *name);
void recording_free(struct recording *recording);
typedef struct recording recording_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(recording_t, recording_free)
struct recorded_code *recording_add_code(struct recording *recording, const char *name);
/* Gives the trace's kernels their numbers, once all modules are complete. */
void recording_number_kernels(struct recording *recording);

/* Equal for variants that give the same code. It is interned. */
const char *variant_name(const struct variant *variant);
/* The caller frees the build. A recording from a file has only the variants that were stored in it. */
struct build *recorded_code_build(const struct recorded_code *code, const struct toolkit *toolkit,
                                  const struct variant *variant, GError **error);
