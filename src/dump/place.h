/* A dump's name in a folder that several cases share. */
#pragma once

#include "dump/dump.h"

/* Writes FOLDER/STEM.h5, or if that is another case's dump, STEM.2.h5 and so on, and returns the path.
 * `origin` is the file that was run, or NULL for a built-in case; the record notes it. `taken` lists the
 * paths that this command has written so far, which are passed over too. */
char *dump_write_in(struct record *record, const char *folder, const char *stem, const char *origin,
                    GPtrArray *taken, GError **error);
