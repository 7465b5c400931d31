/* A source is a sequence of bytes that can be read at any offset: a file, or something decoded from one.
 * Sources count their references. A function that takes one adds a reference of its own. */
#pragma once

#include "io/cursor.h"

struct source;

struct source_methods {
    /* The bytes lie within the source's size. */
    bool (*read)(const struct source *source, struct cursor *cursor, uint64_t offset, size_t size,
                 uint8_t *out, GError **error);
    void (*clear)(struct source *source);
};

/* Each kind of source is a struct that begins with this one. */
struct source {
    const struct source_methods *methods;
    uint64_t serial;
    uint64_t size;
    bool sequential; /* reading at an offset decodes all that comes before it */
};

void *source_new(size_t struct_size, const struct source_methods *methods, uint64_t size);
struct source *source_ref(struct source *source);
void source_unref(struct source *source);
typedef struct source Source;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_unref)

/* The message of an error continues a sentence that begins with an array's name: "is cut short". */
bool source_read(const struct source *source, struct cursor *cursor, uint64_t offset, size_t size, void *out,
                 GError **error);
/* The same for a header, which is read once. */
bool source_read_once(const struct source *source, uint64_t offset, size_t size, void *out, GError **error);

/* Fails unless `path` is a regular file. The file is open only while it is read. */
struct source *source_of_file(const char *path, GError **error);
/* For a file that another one names. Its errors name it, and come only when it is read. */
struct source *source_of_part_file(const char *path);
/* For a file that another keeps open. */
struct source *source_of_descriptor(int descriptor);
/* Copies the bytes. */
struct source *source_of_memory(const void *bytes, size_t size);

struct byte_range {
    struct source *source;
    uint64_t offset, size;
};

/* The ranges, one after another. */
struct source *source_of_ranges(const struct byte_range *ranges, size_t count);

/* An unsigned integer of up to 8 bytes. */
uint64_t load_unsigned(const uint8_t *bytes, size_t size, bool big_endian);
/* Reads all of `size` bytes at `offset` from an open file. */
bool read_fully(int descriptor, uint64_t offset, size_t size, uint8_t *out, GError **error);
