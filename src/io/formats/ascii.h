/* Arrays that are written out as numbers with white space between them. */
#pragma once

#include "io/reader.h"

uint64_t ascii_count(const struct source *text);
/* `declared` is the type that the file states. The text holds as many numbers as `whole` has elements. */
struct reader *ascii_reader(struct source *text, const struct datatype *declared, const struct box *whole,
                            GError **error);
