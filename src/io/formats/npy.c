/* An npy file is a signature, a version, the length of the header, the header, and the elements. The header
 * is a Python literal such as {'descr': '<f8', 'fortran_order': False, 'shape': (6, 8), }. */
#include "io/formats/npy.h"

#include "base/error.h"
#include "io/flat.h"
#include "io/formats/dtype.h"
#include "io/formats/format.h"
#include "io/view.h"

#include <string.h>

enum { MAX_HEADER = 1 << 20 };

/* json-c takes single quotes, True and trailing commas. That leaves tuples, and the L of Python 2's integers.
 */
static void python_to_json(char *text, size_t size)
{
    char quote = '\0';
    for (size_t i = 0; i < size; i++) {
        char c = text[i];
        if (quote && c == '\\')
            i++;
        else if (quote ? c == quote : c == '\'' || c == '"')
            quote = (char)(quote ? '\0' : c);
        else if (!quote && (c == '(' || c == ')'))
            text[i] = c == '(' ? '[' : ']';
        else if (!quote && c == 'L')
            text[i] = ' ';
    }
}

static json_object *read_header(const struct source *source, uint64_t *offset, GError **error)
{
    enum { VERSION = 6, LENGTH = 8, LONGEST_PREFIX = 12 };
    uint8_t prefix[LONGEST_PREFIX];
    g_auto(Cursor) cursor = {0};
    if (!source_read(source, &cursor, *offset, sizeof prefix, prefix, error))
        return NULL;
    size_t length_size = prefix[VERSION] == 1 ? 2 : 4,
           size = load_unsigned(prefix + LENGTH, length_size, false);
    if (memcmp(prefix, "\223NUMPY", VERSION) != 0 || size > MAX_HEADER) {
        fail(error, "is damaged, or is not a NumPy array");
        return NULL;
    }
    g_autofree char *text = g_malloc(size + 1);
    if (!source_read(source, &cursor, *offset + LENGTH + length_size, size, text, error))
        return NULL;
    *offset += LENGTH + length_size + size;
    python_to_json(text, size);
    return json_parse(text, size, error);
}

/* An array of Python objects is a pickle, which takes up the rest of the file. */
static struct reader *open_pickle(struct source *source, uint64_t *offset, GError **error)
{
    g_autoptr(Datatype) byte = datatype_new(DATATYPE_OPAQUE, 1);
    struct reader *reader = reader_of_flat(byte, &(struct box){.rank = 1, .count = {source->size - *offset}},
                                           source, *offset, error);
    reader->meaning.is_pickled = true;
    *offset = source->size;
    return reader;
}

struct reader *npy_open(struct source *source, uint64_t *offset, GError **error)
{
    g_autoptr(json_object) header = read_header(source, offset, error);
    if (header && g_str_equal(json_string(json_member(header, "descr")), "|O"))
        return open_pickle(source, offset, error);
    g_autoptr(Datatype) type = header ? dtype_read(json_member(header, "descr"), error) : NULL;
    struct box shape;
    if (!type || !(json_shape(json_member(header, "shape"), &shape) || fail(error, "has a damaged shape")))
        return NULL;
    bool is_reversed = json_object_get_boolean(json_member(header, "fortran_order"));
    struct box stored_shape = shape;
    for (int axis = 0; is_reversed && axis < shape.rank; axis++)
        stored_shape.count[axis] = shape.count[shape.rank - 1 - axis];
    g_autoptr(Reader) stored = reader_of_flat(type, &stored_shape, source, *offset, error);
    if (!stored)
        return NULL;
    *offset += box_volume(&shape) * type->size;
    return is_reversed ? view_transposed(stored) : g_steal_pointer(&stored);
}

/* Several calls of numpy.save on one open file leave one array after another. */
static bool list_npy(struct catalog *catalog, const char *path, GError **error)
{
    g_autoptr(Source) file = source_of_file(path, error);
    if (!file)
        return false;
    uint64_t offset = 0;
    for (guint number = 1; number == 1 || offset < file->size; number++) {
        struct reader *reader = npy_open(file, &offset, error);
        if (!reader) {
            if (number > 1)
                g_prefix_error(error, "has more after its array, which ");
            return false;
        }
        g_autofree char *name = number == 1 ? g_strdup(LONE_ARRAY) : g_strdup_printf(LONE_ARRAY "%u", number);
        catalog_add(catalog, name, NULL, reader, NULL);
        catalog->is_lone = number == 1;
    }
    return true;
}

const struct file_format npy_format = {"npy", list_npy, false, false};
