/* Binary files that do not say what they hold: plain elements, or Fortran's unformatted records of them. */
#pragma once

#include "io/catalog.h"

struct raw_layout {
    char type[8]; /* for datatype_named */
    bool has_records;
    bool is_big_endian;
};

/* Reads "f32", "f64be" or "fortran:f64". Returns false for anything else. */
bool raw_layout_parse(struct raw_layout *layout, const char *text);
/* The message of an error begins with the path. */
struct catalog *raw_open(const char *path, const struct raw_layout *layout, GError **error);
