/* Runs a program on its own GPU, with NVIDIA's runtime and driver, and turns what the injected library sees
 * into the events of a session.
 *
 * The program stops before and after each launch, and all its device memory is hashed. That shows what a
 * launch wrote, whether or not its code is known, and what changed by ways that are not followed, such as the
 * host's stores to managed memory. The session's sinks get two more kinds of event than under our own
 * runtime:
 *
 *   a launch of OPAQUE_MODULE   its `kernel` is a place in watch_opaque_kernels
 *   a restart with no bytes     something that is no event has changed this allocation */
#pragma once

#include "injection/protocol.h"
#include "program/session.h"

enum { OPAQUE_MODULE = G_MAXINT };

/* A kernel that cannot be run anywhere else. */
struct opaque_kernel {
    const char *name, *reason; /* interned */
    uint64_t launches;
};

/* An allocation or a variable, as it was last hashed. */
struct watched_memory {
    struct digest digest;
    uint64_t used_size; /* all bytes past these have always been zero */
    bool is_written;    /* by the last launch, as far as can be told */
};

struct watch;

/* The session must be new, and led by the emulated device. That is replaced by one which can only read the
 * program's memory, and only while a sink runs. Free the watch after the session. */
struct watch *watch_new(struct session *session);
void watch_free(struct watch *watch);
/* As session_run. */
bool watch_run(struct watch *watch, GError **error);

/* These are for the sinks of a launch. */
struct watched_memory watch_memory_at(const struct watch *watch, uint64_t address);
const GArray *watch_parameter_places(const struct watch *watch);

const GArray *watch_opaque_kernels(const struct watch *watch);
/* Whether an allocation may have been written by something that is no event. A write of zeros leaves no
 * trace, so nothing is known about which of its bytes are unwritten. */
bool watch_may_have_missed_writes(const struct watch *watch, int allocation);
