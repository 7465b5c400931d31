/* A record as an HDF5 file. fpcompare-case(5) describes the format. */
#pragma once

#include "base/error.h"
#include "result/record.h"

/* Fails unless a dump may be written at `path`: it is writable, and free or held by an earlier dump. */
bool dump_check(const char *path, GError **error);
/* The file appears whole or not at all. */
bool dump_write(const struct record *record, const char *path, GError **error);

/* Whether `path` is an HDF5 file that calls itself a dump, of any format version. */
bool dump_is_dump(const char *path);
/* One attribute of a dump, or NULL if it lacks that or is no dump. */
char *dump_read_text(const char *path, const char *attribute);
/* NULL for a file that is damaged, of a newer format or no dump. Texts but `name` may be NULL. */
struct record *dump_read(const char *path, GError **error);
