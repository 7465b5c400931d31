/* The parsers of all formats of arrays but HDF5. Each lists its arrays or gives an error, and each array can
 * be read or gives one. An input is the name of what to open, and then files, each after a line "@@NAME". */
#include "io/formats/format.h"
#include "io/formats/raw.h"

#include <ftw.h>
#include <glib/gstdio.h>
#include <string.h>

enum { MOST_ENTRIES = 40, MOST_BYTES = 1 << 14, LARGEST_CHUNK = 1 << 24 };

static const char separator[] = "\n@@";

/* Returns NULL for a name that could lead out of the folder. */
static char *path_within(const char *folder, const char *name, size_t length)
{
    g_autofree char *own = g_strndup(name, length);
    const bool is_plain =
        length && length < 80 && strspn(own, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "./_-") == length;
    return is_plain && !strstr(own, "..") ? g_build_filename(folder, own, NULL) : NULL;
}

static const char *next_file(const char *at, const char *end)
{
    const char *found = memmem(at, (size_t)(end - at), separator, strlen(separator));
    return found ? found : end;
}

static void write_files(const char *folder, const char *at, const char *end)
{
    while (at < end) {
        const char *name = at + strlen(separator);
        at = next_file(name, end);
        const char *line_end = memchr(name, '\n', (size_t)(at - name));
        g_autofree char *path = line_end ? path_within(folder, name, (size_t)(line_end - name)) : NULL;
        if (!path)
            continue;
        g_autofree char *parent = g_path_get_dirname(path);
        g_mkdir_with_parents(parent, 0700);
        g_file_set_contents_full(path, line_end + 1, at - line_end - 1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    }
}

/* Reads a box at the start of the array, and one at its end. */
static void read_corners(const struct reader *reader)
{
    double chunk_size = (double)reader->type->size;
    struct box box = reader->whole;
    uint64_t room = MOST_BYTES / reader->type->size;
    for (int axis = box.rank - 1; axis >= 0; axis--) {
        chunk_size *= reader->storage.chunked ? (double)reader->storage.chunk[axis] : 1;
        box.count[axis] = MIN(box.count[axis], MAX(room, 1));
        room /= MAX(box.count[axis], 1);
    }
    g_auto(Cursor) cursor = {0};
    struct buffer buffer = {0};
    for (int corner = 0; corner < 2 && box_volume(&box) && chunk_size <= LARGEST_CHUNK; corner++) {
        g_autoptr(GError) error = NULL;
        const uint8_t *elements = reader_read(reader, &cursor, &box, &buffer, &error);
        g_assert(!elements == (error != NULL));
        g_free(g_memdup2(elements, box_volume(&box) * reader->type->size));
        for (int axis = 0; axis < box.rank; axis++)
            box.start[axis] = reader->whole.count[axis] - box.count[axis];
    }
    g_autoptr(GArray) parts = box_volume(&box) ? reader_written_parts(reader) : NULL;
    for (guint i = 0; parts && i < parts->len; i++)
        g_assert(box_meets(&g_array_index(parts, struct box, i), &reader->whole));
    cursor_release_held();
    buffer_clear(&buffer);
}

static void read_all(const char *path)
{
    const struct raw_layout records = {"f64", .has_records = true};
    const struct file_format *format = format_of(path);
    if (format == &hdf5_format)
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(Catalog) catalog =
        g_str_has_suffix(path, ".dat") ? raw_open(path, &records, &error) : catalog_open(path, &error);
    g_assert(!catalog == (error != NULL));
    for (guint i = 0; catalog && i < MIN(catalog->entries->len, MOST_ENTRIES); i++) {
        g_autoptr(GError) cause = NULL;
        g_autoptr(Reader) reader = entry_open(catalog->entries->pdata[i], &cause);
        g_assert(!reader == (cause != NULL));
        if (reader)
            read_corners(reader);
    }
}

static int remove_one(const char *path, const struct stat *status G_GNUC_UNUSED, int kind G_GNUC_UNUSED,
                      struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *start = (const char *)data, *end = start + size, *files = next_file(start, end);
    /* The same path each time, since the paths of part files are interned. */
    static char *folder;
    if (!folder)
        folder = g_dir_make_tmp("fpcompare-fuzz-XXXXXX", NULL);
    g_mkdir(folder, 0700);
    g_autofree char *opened = path_within(folder, start, (size_t)(files - start));
    if (opened) {
        write_files(folder, files, end);
        read_all(opened);
    }
    nftw(folder, remove_one, 16, FTW_DEPTH | FTW_PHYS);
    return 0;
}
