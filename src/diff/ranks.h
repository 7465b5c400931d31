/* The processes that mpirun has started for one command.
 *
 * All ranks go through the same files in the same order. Where there is work to share, each does its part and
 * then all exchange what they found. Every exchange names its subject, so a rank that has failed and gone
 * another way is noticed at the next one. The job then ends with that rank's cause, and never hangs. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct ranks {
    int own, count;
    const struct mpi_calls *mpi;
    char *last_failure;
};

/* Returns NULL, with no error, unless a launcher has started several processes with the same `command`. Only
 * then is MPI loaded. */
struct ranks *ranks_start(const char *command, GError **error);
/* All ranks have ended alike if they give the same `outcome`. `ranks` may be NULL, here and in the next. */
void ranks_finish(struct ranks *ranks, const char *outcome);
/* Keeps the cause, in case the other ranks do not fail in the same way. */
void ranks_note_failure(struct ranks *ranks, const char *message);
/* Gives each rank the bytes (GBytes) of all. `own` may be NULL. */
GPtrArray *ranks_exchange(struct ranks *ranks, const char *subject, const GByteArray *own);
