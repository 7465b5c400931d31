/* NumPy's archives: a zip file with an npy file for each array. */
#include "io/formats/format.h"

#include "base/error.h"

#ifdef HAVE_ZIP
#include "io/flat.h"
#include "io/formats/npy.h"
#include "io/stream.h"

#include <string.h>
#include <zip.h>

/* Deflate cannot make more bytes than this of one. */
enum { MOST_INFLATION = 1032 };

struct archive {
    zip_t *zip;          /* one thread at a time may use it, as is so for sequential readers */
    struct source *file; /* while it is listed */
    uint64_t next_header;
};

struct member {
    struct archive *archive;
    zip_uint64_t index;
};

struct member_pass {
    zip_file_t *file;
};

static void clear_archive(void *archive)
{
    zip_discard(((struct archive *)archive)->zip);
}

static void free_member(void *member)
{
    g_rc_box_release_full(((struct member *)member)->archive, clear_archive);
    g_free(member);
}

static gssize pull_member(const void *data, void *state, uint8_t *out, GError **error)
{
    const struct member *member = data;
    struct member_pass *pass = state;
    if (!pass->file)
        pass->file = zip_fopen_index(member->archive->zip, member->index, 0);
    zip_int64_t size = pass->file ? zip_fread(pass->file, out, STREAM_PIECE) : -1;
    if (size < 0)
        fail(error, "cannot be unpacked (%s)",
             pass->file ? zip_file_strerror(pass->file) : zip_strerror(member->archive->zip));
    return size;
}

static void clear_pass(void *state)
{
    const struct member_pass *pass = state;
    if (pass->file)
        zip_fclose(pass->file);
}

/* libzip reads a member only in order, and does not say where it lies. But NumPy writes members one after
 * another, each behind a header with its name. If this one's is at `*offset`, returns the range of its stored
 * bytes and moves on to the next. */
static bool locate_member(struct byte_range *range, uint64_t *offset, const zip_stat_t *status)
{
    enum { NAME_LENGTH = 26, EXTRA_LENGTH = 28, NAME = 30 };
    const size_t length = strlen(status->name);
    g_autofree uint8_t *header = g_malloc(NAME + length);
    if (!source_read_once(range->source, *offset, NAME + length, header, NULL) ||
        memcmp(header, "PK\003\004", 4) != 0 || load_unsigned(header + NAME_LENGTH, 2, false) != length ||
        memcmp(header + NAME, status->name, length) != 0 || status->comp_size > range->source->size)
        return false;
    range->offset = *offset + NAME + length + load_unsigned(header + EXTRA_LENGTH, 2, false);
    range->size = status->comp_size;
    *offset = range->offset + range->size;
    return true;
}

static struct source *open_bytes(struct archive *archive, const zip_stat_t *status, GError **error)
{
    static const struct stream_methods methods = {sizeof(struct member_pass), pull_member, clear_pass,
                                                  free_member};
    struct byte_range range = {.source = archive->file};
    if (locate_member(&range, &archive->next_header, status) && status->comp_method == ZIP_CM_STORE &&
        status->encryption_method == ZIP_EM_NONE)
        return source_of_ranges(&range, 1);
    if (status->comp_method == ZIP_CM_DEFLATE && status->size / MOST_INFLATION > status->comp_size) {
        fail(error, "is damaged: it claims more than its compressed bytes can hold");
        return NULL;
    }
    struct member member = {g_rc_box_acquire(archive), status->index};
    return source_of_stream(&methods, g_memdup2(&member, sizeof member), status->size, true);
}

static struct reader *open_member(struct archive *archive, const zip_stat_t *status, GError **error)
{
    g_autoptr(Source) source = open_bytes(archive, status, error);
    if (!source)
        return NULL;
    if (!g_str_has_suffix(status->name, ".npy")) {
        g_autoptr(Datatype) byte = datatype_new(DATATYPE_OPAQUE, 1);
        return reader_of_flat(byte, &(struct box){.rank = 1, .count = {status->size}}, source, 0, error);
    }
    uint64_t end = 0;
    g_autoptr(Reader) reader = npy_open(source, &end, error);
    return reader && (end == source->size || fail(error, "holds more data than its shape allows"))
               ? g_steal_pointer(&reader)
               : NULL;
}

static bool list_npz(struct catalog *catalog, const char *path, GError **error)
{
    g_autoptr(Source) file = source_of_file(path, error);
    if (!file)
        return false;
    int code = 0;
    zip_t *zip = zip_open(path, ZIP_RDONLY, &code);
    if (!zip)
        return fail(error, "is not a zip archive, or is damaged or cut short");
    struct archive *archive = g_rc_box_new(struct archive);
    *archive = (struct archive){zip, file, 0};
    zip_stat_t status;
    for (zip_uint64_t i = 0; zip_stat_index(zip, i, 0, &status) == 0; i++) {
        size_t length = strlen(status.name) - (g_str_has_suffix(status.name, ".npy") ? strlen(".npy") : 0);
        g_autofree char *name = g_strndup(status.name, length);
        GError *cause = NULL;
        if (!g_str_has_suffix(name, "/"))
            catalog_add(catalog, name, NULL, open_member(archive, &status, &cause), &cause);
    }
    g_rc_box_release_full(archive, clear_archive);
    return true;
}
#else
static bool list_npz(struct catalog *catalog G_GNUC_UNUSED, const char *path G_GNUC_UNUSED, GError **error)
{
    return fail(error, "needs libzip, and this fpcompare was built without it");
}
#endif

const struct file_format npz_format = {"npz", list_npz, false, false};
