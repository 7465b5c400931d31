/* A progress line with the time left, on stderr if that is a terminal. Short work shows nothing.
 * Any thread may call these, and several pieces of work may be under way at once. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct progress;

/* `total` is in any unit. The label is copied. */
struct progress *progress_start(uint64_t total, const char *label_format, ...) G_GNUC_PRINTF(2, 3);
/* Costs an atomic add and a look at the clock. These two do nothing with NULL. */
void progress_advance(struct progress *progress, uint64_t amount);
/* Wipes the line and frees `progress`. */
void progress_finish(struct progress *progress);

/* Prints a line on stderr, terminal or not, in place of the progress line. Any text may be passed. */
void progress_note(const char *format, ...) G_GNUC_PRINTF(1, 2);
