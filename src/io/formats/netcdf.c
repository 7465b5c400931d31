/* Classic NetCDF, in its versions 1, 2 and 5.
 *
 *   header    = "CDF" version record_count dimensions attributes variables
 *   dimension = name length                  (0 for the record dimension)
 *   attribute = name type count values
 *   variable  = name rank dimension_ids attributes type size offset
 *
 * Each list begins with a tag and a count. All is big-endian, and padded to four bytes. A variable lies whole
 * at its offset, unless its first dimension is the record dimension: one record of each such variable is
 * stored, then the next of each, and so on. */
#include "io/formats/format.h"

#include "base/error.h"
#include "io/conventions.h"
#include "io/flat.h"
#include "io/input.h"

#include <string.h>

enum { TAG_DIMENSIONS = 10, TAG_VARIABLES = 11, TAG_ATTRIBUTES = 12 };
enum { WORD = 4, LONGEST_NAME = 4096 };

struct netcdf_dimension {
    const char *name;
    uint64_t length;
};

struct attribute {
    const char *name;
    struct reader *reader;
};

struct variable {
    const char *name;
    struct datatype *type;
    GArray *dimension_ids; /* guint */
    GArray *attributes;
    uint64_t offset;
};

struct header {
    struct input input;
    struct source *file;
    size_t count_size, offset_size;
    uint64_t record_count;
    GStringChunk *names;
    GArray *dimensions, *attributes, *variables;
};

static uint64_t padded(uint64_t size)
{
    return (size + WORD - 1) / WORD * WORD;
}

static uint64_t read_count(struct header *header)
{
    return input_unsigned(&header->input, header->count_size, true);
}

static const char *read_name(struct header *header)
{
    char name[LONGEST_NAME + WORD] = "";
    uint64_t length = read_count(header);
    if (length > LONGEST_NAME)
        input_fail(&header->input, "is damaged: a name in it is %" G_GUINT64_FORMAT " bytes long", length);
    else
        input_bytes(&header->input, name, padded(length));
    return g_string_chunk_insert_len(header->names, name, (gssize)strnlen(name, MIN(length, LONGEST_NAME)));
}

static uint64_t read_list_length(struct header *header, uint64_t tag)
{
    uint64_t found = input_unsigned(&header->input, WORD, true), count = read_count(header);
    if (found != tag && (found || count))
        input_fail(&header->input, "is damaged: its header has a list with an unknown tag");
    /* Each item takes at least the length of its name and one more number. */
    return input_holds(&header->input, count, 2 * header->count_size) ? count : 0;
}

static struct datatype *read_type(struct header *header)
{
    static const char *const names[] = {NULL,  "i8", "char", "i16", "i32", "f32",
                                        "f64", "u8", "u16",  "u32", "i64", "u64"};
    uint64_t code = input_unsigned(&header->input, WORD, true);
    if (code == 0 || code >= G_N_ELEMENTS(names)) {
        input_fail(&header->input, "is damaged: its header has an unknown type");
        code = 1;
    }
    struct datatype *number = datatype_named(names[code], H5T_ORDER_BE);
    return number ? number : datatype_string(1);
}

static void clear_attribute(void *attribute)
{
    reader_unref(((struct attribute *)attribute)->reader);
}

static GArray *read_attributes(struct header *header)
{
    struct input *input = &header->input;
    GArray *attributes = g_array_new(false, false, sizeof(struct attribute));
    g_array_set_clear_func(attributes, clear_attribute);
    for (uint64_t left = read_list_length(header, TAG_ATTRIBUTES); left > 0; left--) {
        struct attribute attribute = {read_name(header), NULL};
        g_autoptr(Datatype) type = read_type(header);
        struct box whole = {.rank = 1, .count = {read_count(header)}};
        if (!input_holds(input, whole.count[0], type->size))
            break;
        uint64_t size = whole.count[0] * type->size;
        if (type->kind == DATATYPE_STRING) {
            type->size = size;
            type->padding = H5T_STR_NULLTERM;
            whole.rank = 0;
        }
        attribute.reader = type->size ? reader_of_flat(type, &whole, header->file, input_offset(input), NULL)
                                      : reader_of_string("", 0);
        g_array_append_val(attributes, attribute);
        input_skip(input, padded(size));
    }
    return attributes;
}

static void clear_variable(void *data)
{
    struct variable *variable = data;
    datatype_unref(variable->type);
    g_array_unref(variable->dimension_ids);
    g_array_unref(variable->attributes);
}

static void read_variable(struct header *header)
{
    struct input *input = &header->input;
    struct variable variable = {read_name(header), .dimension_ids = g_array_new(false, false, sizeof(guint))};
    uint64_t rank = read_count(header);
    if (rank > H5S_MAX_RANK)
        input_fail(input, "has a variable of more than %d dimensions", H5S_MAX_RANK);
    for (uint64_t axis = 0; axis < rank && !input->error; axis++) {
        uint64_t id = read_count(header);
        if (id >= header->dimensions->len)
            input_fail(input, "is damaged: %s has a dimension that does not exist", variable.name);
        g_array_append_val(variable.dimension_ids, (guint){(guint)id});
    }
    variable.attributes = read_attributes(header);
    variable.type = read_type(header);
    read_count(header); /* its size, which is wrong above 4 GiB and follows from the shape */
    variable.offset = input_unsigned(input, header->offset_size, true);
    g_array_append_val(header->variables, variable);
}

static void read_header(struct header *header)
{
    struct input *input = &header->input;
    uint64_t version = input_unsigned(input, WORD, true) & 0xff;
    header->count_size = version == 5 ? 8 : 4;
    header->offset_size = version == 1 ? 4 : 8;
    header->record_count = read_count(header);
    for (uint64_t left = read_list_length(header, TAG_DIMENSIONS); left > 0 && !input->error; left--) {
        struct netcdf_dimension dimension = {.name = read_name(header)};
        dimension.length = read_count(header);
        g_array_append_val(header->dimensions, dimension);
    }
    header->attributes = read_attributes(header);
    for (uint64_t left = read_list_length(header, TAG_VARIABLES); left > 0 && !input->error; left--)
        read_variable(header);
}

static const struct netcdf_dimension *dimension_of(const struct header *header,
                                                   const struct variable *variable, int axis)
{
    return &g_array_index(header->dimensions, struct netcdf_dimension,
                          g_array_index(variable->dimension_ids, guint, axis));
}

/* Sets the shape, with `records` along the record dimension. Returns whether the variable has that. */
static bool shape_of(const struct header *header, const struct variable *variable, uint64_t records,
                     struct box *whole)
{
    *whole = (struct box){.rank = (int)variable->dimension_ids->len};
    for (int axis = 0; axis < whole->rank; axis++)
        whole->count[axis] = dimension_of(header, variable, axis)->length;
    bool has_records = whole->rank > 0 && whole->count[0] == 0;
    if (has_records)
        whole->count[0] = records;
    return has_records;
}

/* Finds the size of one record of all variables. A file that was written as a stream has no count of records,
 * so that follows from its length. */
static bool measure_records(struct header *header, uint64_t *record_size, GError **error)
{
    uint64_t last_size = 0, first_offset = header->file->size, count = 0;
    for (guint i = 0; i < header->variables->len; i++) {
        const struct variable *variable = &g_array_index(header->variables, struct variable, i);
        struct box record;
        if (!shape_of(header, variable, 1, &record))
            continue;
        if (!array_size(variable->type, &record, &last_size, NULL) ||
            !g_uint64_checked_add(record_size, *record_size, padded(last_size)))
            return fail(error, "is damaged: it claims records of more than 2^63 bytes");
        first_offset = MIN(first_offset, variable->offset);
        count++;
    }
    /* The records of a single variable are not padded. */
    if (count == 1)
        *record_size = last_size;
    if (header->record_count == UINT64_MAX >> (64 - 8 * header->count_size))
        header->record_count = *record_size ? (header->file->size - first_offset) / *record_size : 0;
    return true;
}

static struct reader *find_attribute(const void *variable, const char *name)
{
    const GArray *attributes = ((const struct variable *)variable)->attributes;
    for (guint i = 0; i < attributes->len; i++)
        if (g_str_equal(g_array_index(attributes, struct attribute, i).name, name))
            return reader_ref(g_array_index(attributes, struct attribute, i).reader);
    return NULL;
}

static struct reader *open_variable(const struct header *header, const struct variable *variable,
                                    uint64_t record_size, GError **error)
{
    struct box whole;
    bool has_records = shape_of(header, variable, header->record_count, &whole);
    g_autoptr(Reader) stored = reader_of_records(variable->type, &whole, header->file, variable->offset,
                                                 has_records ? record_size : 0, error);
    if (!stored)
        return NULL;
    stored->meaning.is_netcdf = true;
    for (int axis = 0; axis < whole.rank; axis++)
        reader_name_axis(stored, axis, dimension_of(header, variable, axis)->name);
    return conventions_apply(stored, find_attribute, variable);
}

static void add_attributes(struct catalog *catalog, const char *owner, const GArray *attributes)
{
    for (guint i = 0; i < attributes->len; i++) {
        const struct attribute *attribute = &g_array_index(attributes, struct attribute, i);
        if (!attribute_is_bookkeeping(attribute->name))
            catalog_add(catalog, owner, attribute->name, reader_ref(attribute->reader), NULL);
    }
}

static bool list_netcdf(struct catalog *catalog, const char *path, GError **error)
{
    g_autoptr(Source) file = source_of_file(path, error);
    if (!file)
        return false;
    g_autoptr(GStringChunk) names = g_string_chunk_new(LONGEST_NAME);
    g_autoptr(GArray) dimensions = g_array_new(false, false, sizeof(struct netcdf_dimension));
    g_autoptr(GArray) variables = g_array_new(false, false, sizeof(struct variable));
    g_array_set_clear_func(variables, clear_variable);
    struct header header = {.file = file, .names = names, .dimensions = dimensions, .variables = variables};
    input_open(&header.input, file);
    read_header(&header);
    g_autoptr(GArray) attributes = header.attributes;
    uint64_t record_size = 0;
    if (!input_close(&header.input, error) || !measure_records(&header, &record_size, error))
        return false;
    add_attributes(catalog, "/", attributes);
    for (guint i = 0; i < variables->len; i++) {
        const struct variable *variable = &g_array_index(variables, struct variable, i);
        GError *cause = NULL;
        catalog_add(catalog, variable->name, NULL, open_variable(&header, variable, record_size, &cause),
                    &cause);
        add_attributes(catalog, variable->name, variable->attributes);
    }
    return true;
}

const struct file_format netcdf_format = {"classic NetCDF", list_netcdf, .has_user_attributes = true};
