/* Readers of arrays whose elements lie in a source, or in memory, in C order. */
#pragma once

#include "io/reader.h"

/* Fails at once if the source is too short for the shape. */
struct reader *reader_of_flat(struct datatype *type, const struct box *whole, struct source *source,
                              uint64_t offset, GError **error);
/* The same where a step along the first axis moves on by `record_size` bytes, as other data lies between. */
struct reader *reader_of_records(struct datatype *type, const struct box *whole, struct source *source,
                                 uint64_t offset, uint64_t record_size, GError **error);

/* These copy their values. */
struct reader *reader_of_memory(struct datatype *type, const struct box *whole, const void *elements);
/* A scalar. */
struct reader *reader_of_string(const char *text, size_t length);
/* One axis of strings. */
struct reader *reader_of_strings(const GPtrArray *strings);
/* One axis of numbers that were read from text. */
struct reader *reader_of_doubles(const double *values, size_t count);
