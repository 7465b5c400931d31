/* The source around the lines that a record names. A dump keeps it, so that a report can show whole
 * statements and a listing on a machine that does not have the files. */
#pragma once

#include "result/record.h"

/* Returns the whole text of a file, to be freed with g_free, or NULL if it cannot be read. */
typedef char *source_reader(void *context, const char *file);

/* Fills the record's `listings` from the lines of its causes and line errors. Their size is bounded. */
void record_add_listings(struct record *record, source_reader *read, void *context);
bool listing_holds(const struct source_listing *listing, const struct source_line *line);
/* The listing that holds a line, or NULL. */
const struct source_listing *record_find_listing(const struct record *record, const struct source_line *line);
