/* The lines of a file or a pipe, plain or gzipped, whatever ends them, in bounded memory. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct lines {
    const char *path;
    struct pages *pages;
    GString *buffer;
    size_t at;
    bool at_end;
    uint64_t number; /* of the line read last */
};

/* Fails, naming the cause, for a file that is not text. Close the lines on failure too. */
bool lines_open(struct lines *lines, const char *path, GError **error);
void lines_close(struct lines *lines);
/* Appends the next line to `line`, without its end. Returns false at the end of the file, and on failure. */
bool lines_read(struct lines *lines, GString *line, GError **error);
