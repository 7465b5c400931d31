/* The HDF5 files that fpcompare writes itself: dumps and recordings. Each bears a mark and a format version.
 */
#pragma once

#include "io/h5.h"

struct own_format {
    const char *mark;
    unsigned version;
};

typedef bool own_file_filler(hid_t file, const void *contents);

/* The file appears whole or not at all. Its data goes to the disk as it is written, and is not held in
 * memory. */
bool own_file_write(const char *path, struct own_format format, own_file_filler *fill, const void *contents,
                    GError **error);
bool own_file_bears(hid_t file, const char *mark);
/* 0 if it cannot be read. */
unsigned own_file_version(hid_t file);

/* Attributes. A text that is NULL is left out, and one that cannot be read is NULL. */
bool attribute_write(hid_t owner, const char *name, hid_t type, hid_t space, const void *values);
bool attribute_write_scalar(hid_t owner, const char *name, hid_t type, const void *value);
bool attribute_write_text(hid_t owner, const char *name, const char *text);
bool attribute_write_texts(hid_t owner, const char *name, const GPtrArray *texts);
/* Returns how many numbers there were, or -1 if they cannot be read or are more than `most`. */
hssize_t attribute_read_numbers(hid_t owner, const char *name, hid_t type, void *values, hssize_t most);
bool attribute_read_number(hid_t owner, const char *name, hid_t type, void *value);
char *attribute_read_text(hid_t owner, const char *name);
bool attribute_read_texts(hid_t owner, const char *name, GPtrArray *texts);
