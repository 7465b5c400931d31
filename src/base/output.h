/* Files that appear whole or not at all. Whatever stops the program, an earlier file survives.
 *
 * A file is written as a draft beside its target, and renamed once it is complete. A symbolic link is
 * followed, and a file that is replaced keeps its permissions. */
#pragma once

#include "base/error.h"

struct draft {
    const char *path;     /* where to write; the file exists and is empty */
    const char *target;   /* what it becomes */
    const char *spelling; /* the target as the user wrote it, for messages */
};

/* Makes the folders on the way. A signal that stops the program removes the drafts that are open. */
bool draft_open(struct draft *draft, const char *target, GError **error);
/* One of these ends each open draft. The file must have been closed. */
bool draft_commit(const struct draft *draft, GError **error);
void draft_discard(const struct draft *draft);
/* For a signal handler that is about to end the program. */
void drafts_remove(void);

/* Fails if `path` could not be written. */
bool output_check(const char *path, GError **error);
bool output_write(const char *path, const void *bytes, size_t size, GError **error);
