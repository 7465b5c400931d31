/* A cubin's table of lines, in the format of DWARF 2. libdw cannot serve here: it reads one section only, and
 * sorts the rows of all functions together, though each function's addresses start at zero. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

struct line_row {
    uint64_t function; /* the number of its symbol */
    uint64_t address;
    unsigned file, line; /* the file is a place in the table's list, if that has any */
    unsigned caller;     /* of inlined code, an earlier row counted from 1; or 0 */
};

struct line_table {
    GPtrArray *files; /* paths */
    GArray *rows;     /* struct line_row, as they are stored */
};

/* A section that is missing or damaged gives fewer rows, or none. */
struct line_table line_table_read(Elf *elf, const char *section);
void line_table_clear(struct line_table *table);
