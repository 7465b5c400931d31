/* Each allocation as the host has last read it. Runs of one program on several sides are compared by these.
 */
#pragma once

#include "trace/trace.h"

struct last_reads;

struct last_reads *last_reads_new(void);
/* `modules` is a trace with the modules that the event may name. */
void last_reads_note(struct last_reads *reads, const struct trace *modules, const struct event *event);
/* Frees it. Returns a table from the interned name of an allocation or variable to GBytes of its whole size,
 * with zeros where it was never read. Of allocations with one name, the last that was read counts. */
GHashTable *last_reads_finish(struct last_reads *reads);
