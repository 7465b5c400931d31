#include "io/source.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void *source_new(size_t struct_size, const struct source_methods *methods, uint64_t size)
{
    struct source *source = g_atomic_rc_box_alloc0(struct_size);
    *source = (struct source){.methods = methods, .serial = cursor_new_owner(), .size = size};
    return source;
}

struct source *source_ref(struct source *source)
{
    return g_atomic_rc_box_acquire(source);
}

static void clear_source(void *data)
{
    struct source *source = data;
    if (source->methods->clear)
        source->methods->clear(source);
}

void source_unref(struct source *source)
{
    if (source)
        g_atomic_rc_box_release_full(source, clear_source);
}

bool source_read(const struct source *source, struct cursor *cursor, uint64_t offset, size_t size, void *out,
                 GError **error)
{
    if (offset > source->size || size > source->size - offset)
        return fail(error, "is cut short");
    return size == 0 || source->methods->read(source, cursor, offset, size, out, error);
}

bool source_read_once(const struct source *source, uint64_t offset, size_t size, void *out, GError **error)
{
    g_auto(Cursor) cursor = {0};
    return source_read(source, &cursor, offset, size, out, error);
}

uint64_t load_unsigned(const uint8_t *bytes, size_t size, bool big_endian)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    return value;
}

bool read_fully(int descriptor, uint64_t offset, size_t size, uint8_t *out, GError **error)
{
    while (size > 0) {
        ssize_t got = pread(descriptor, out, size, (off_t)offset);
        if (got <= 0)
            return got ? fail(error, "cannot be read (%s)", g_strerror(errno)) : fail(error, "is cut short");
        out += got;
        size -= (size_t)got;
        offset += (uint64_t)got;
    }
    return true;
}

struct file_source {
    struct source base;
    char *path;
    bool is_part;
};

struct open_file {
    bool is_open;
    int descriptor;
};

static void close_file(void *state)
{
    const struct open_file *file = state;
    if (file->is_open)
        close(file->descriptor);
}

static bool read_file(const struct source *base, struct cursor *cursor, uint64_t offset, size_t size,
                      uint8_t *out, GError **error)
{
    const struct file_source *source = (const void *)base;
    struct open_file *file = cursor_state(cursor, base->serial, sizeof *file, close_file);
    if (!file->is_open) {
        file->descriptor = open(source->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        file->is_open = file->descriptor >= 0;
    }
    bool ok = file->is_open ? read_fully(file->descriptor, offset, size, out, error)
                            : fail(error, "cannot be opened (%s)", g_strerror(errno));
    if (!ok && source->is_part)
        g_prefix_error(error, "is stored in %s, which ", source->path);
    return ok;
}

static void clear_file(struct source *base)
{
    g_free(((struct file_source *)base)->path);
}

static struct source *new_file_source(const char *path, uint64_t size, bool is_part)
{
    static const struct source_methods methods = {read_file, clear_file};
    struct file_source *source = source_new(sizeof *source, &methods, size);
    source->path = g_strdup(path);
    source->is_part = is_part;
    return &source->base;
}

struct source *source_of_file(const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        fail(error, "cannot be opened (%s)", g_strerror(errno));
    else if (!S_ISREG(status.st_mode))
        fail(error, "is not a regular file");
    else
        return new_file_source(path, (uint64_t)status.st_size, false);
    return NULL;
}

struct source *source_of_part_file(const char *path)
{
    return new_file_source(path, INT64_MAX, true);
}

struct descriptor_source {
    struct source base;
    int descriptor;
};

static bool read_descriptor(const struct source *base, struct cursor *cursor G_GNUC_UNUSED, uint64_t offset,
                            size_t size, uint8_t *out, GError **error)
{
    return read_fully(((const struct descriptor_source *)base)->descriptor, offset, size, out, error);
}

struct source *source_of_descriptor(int descriptor)
{
    static const struct source_methods methods = {read_descriptor, NULL};
    struct descriptor_source *source = source_new(sizeof *source, &methods, INT64_MAX);
    source->descriptor = descriptor;
    return &source->base;
}

struct memory_source {
    struct source base;
    uint8_t bytes[];
};

static bool read_memory(const struct source *base, struct cursor *cursor G_GNUC_UNUSED, uint64_t offset,
                        size_t size, uint8_t *out, GError **error G_GNUC_UNUSED)
{
    memcpy(out, ((const struct memory_source *)base)->bytes + offset, size);
    return true;
}

struct source *source_of_memory(const void *bytes, size_t size)
{
    static const struct source_methods methods = {read_memory, NULL};
    struct memory_source *source = source_new(sizeof *source + size, &methods, size);
    if (size)
        memcpy(source->bytes, bytes, size);
    return &source->base;
}

struct ranges_source {
    struct source base;
    size_t count;
    struct byte_range ranges[];
};

static bool read_ranges(const struct source *base, struct cursor *cursor, uint64_t offset, size_t size,
                        uint8_t *out, GError **error)
{
    const struct ranges_source *source = (const void *)base;
    for (const struct byte_range *range = source->ranges; size > 0; range++) {
        if (offset >= range->size) {
            offset -= range->size;
            continue;
        }
        size_t part = MIN(size, range->size - offset);
        if (!source_read(range->source, cursor, range->offset + offset, part, out, error))
            return false;
        out += part;
        size -= part;
        offset = 0;
    }
    return true;
}

static void clear_ranges(struct source *base)
{
    struct ranges_source *source = (void *)base;
    for (size_t i = 0; i < source->count; i++)
        source_unref(source->ranges[i].source);
}

struct source *source_of_ranges(const struct byte_range *ranges, size_t count)
{
    static const struct source_methods methods = {read_ranges, clear_ranges};
    struct ranges_source *source = source_new(sizeof *source + count * sizeof *ranges, &methods, 0);
    source->count = count;
    for (size_t i = 0; i < count; i++) {
        source->ranges[i] = ranges[i];
        source->base.size += MIN(ranges[i].size, INT64_MAX - source->base.size);
        source->base.sequential |= source_ref(ranges[i].source)->sequential;
    }
    return &source->base;
}
