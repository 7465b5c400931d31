/* A Fortran record is its length, its bytes, and its length again. The lengths have 4 bytes, or 8 from some
 * old compilers, in the byte order of the data. A record of 2 GiB or more is cut into subrecords, and a
 * leading length that is negative says that another follows. */
#include "io/formats/raw.h"

#include "base/error.h"
#include "io/decode.h"
#include "io/flat.h"
#include "io/formats/format.h"
#include "io/input.h"

#include <math.h>
#include <string.h>

static const struct file_format raw_format = {"raw binary", NULL, false, false};

bool raw_layout_parse(struct raw_layout *layout, const char *text)
{
    *layout = (struct raw_layout){.has_records = g_str_has_prefix(text, "fortran:"),
                                  .is_big_endian = g_str_has_suffix(text, "be")};
    text += layout->has_records ? strlen("fortran:") : 0;
    size_t length = strlen(text) - (layout->is_big_endian || g_str_has_suffix(text, "le") ? 2 : 0);
    g_strlcpy(layout->type, text, MIN(length + 1, sizeof layout->type));
    g_autoptr(Datatype) type = datatype_named(layout->type, H5T_ORDER_LE);
    return type;
}

struct framing {
    size_t length_size;
    bool is_big_endian;
};

/* Consecutive records of one length, or one record of several subrecords. */
struct record_run {
    uint64_t number, count; /* of the first, from 1; of records */
    uint64_t size, stride;  /* of one record's data; from one to the next */
    struct source *source;
    uint64_t offset;
};

static void clear_run(void *run)
{
    source_unref(((struct record_run *)run)->source);
}

/* Returns a length without its sign. */
static uint64_t read_length(struct input *input, struct framing framing, bool *is_negative)
{
    unsigned unused_bits = 64 - 8 * (unsigned)framing.length_size;
    int64_t length =
        (int64_t)(input_unsigned(input, framing.length_size, framing.is_big_endian) << unused_bits) >>
        unused_bits;
    *is_negative = length < 0;
    return length < 0 ? -(uint64_t)length : (uint64_t)length;
}

/* Replaces `parts` by the ranges of the next record. */
static void read_record(struct input *input, struct source *file, struct framing framing, GArray *parts)
{
    g_array_set_size(parts, 0);
    for (bool continues = true; continues && !input->error;) {
        struct byte_range part = {.source = file, .size = read_length(input, framing, &continues)};
        part.offset = input_offset(input);
        input_skip(input, part.size);
        if (read_length(input, framing, &(bool){0}) != part.size)
            input_fail(input, "has a record whose two lengths differ");
        g_array_append_val(parts, part);
    }
}

static void add_record(GArray *runs, const GArray *parts, struct framing framing, uint64_t number)
{
    const struct byte_range *part = &g_array_index(parts, struct byte_range, 0);
    struct record_run *last = runs->len ? &g_array_index(runs, struct record_run, runs->len - 1) : NULL;
    if (parts->len == 1 && last && last->source == part->source && last->size == part->size) {
        last->count++;
        return;
    }
    struct record_run run = {number, 1, part->size, part->size + 2 * framing.length_size, NULL, part->offset};
    run.source = parts->len == 1 ? source_ref(part->source) : source_of_ranges(part, parts->len);
    if (parts->len > 1) {
        run.size = run.source->size;
        run.offset = 0;
    }
    g_array_append_val(runs, run);
}

/* Returns NULL unless the whole file is records of this framing. */
static GArray *find_runs(struct source *file, struct framing framing)
{
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(struct record_run));
    g_array_set_clear_func(runs, clear_run);
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(struct byte_range));
    struct input input;
    input_open(&input, file);
    for (uint64_t number = 1; input_left(&input) > 0 && !input.error; number++) {
        read_record(&input, file, framing, parts);
        add_record(runs, parts, framing, number);
    }
    return input_close(&input, NULL) ? g_steal_pointer(&runs) : NULL;
}

/* Small integers read as subnormal floats, which almost any tolerance would pass for each other. */
static bool is_integer_header(const struct record_run *run, const struct datatype *type)
{
    enum { LONGEST_HEADER = 64 };
    uint8_t bytes[LONGEST_HEADER];
    if (type->kind != DATATYPE_FLOAT || run->size > sizeof bytes ||
        !source_read_once(run->source, run->offset, run->size, bytes, NULL))
        return false;
    long double largest = 0;
    for (size_t at = 0; at + type->size <= run->size; at += type->size)
        largest = fmaxl(largest, fabsl(number_value(decode_number(type, bytes + at))));
    return largest > 0 && largest < ldexpl(1, type->format.emin);
}

/* Records that hold something other than the given type are compared as bytes. */
static void add_run(struct catalog *catalog, const struct record_run *run, struct datatype *given,
                    bool is_lone)
{
    const bool is_other = run->size % given->size || is_integer_header(run, given);
    g_autoptr(Datatype) type = is_other ? datatype_new(DATATYPE_OPAQUE, 1) : datatype_ref(given);
    const uint64_t length = run->size / type->size;
    struct box whole = {.rank = 2, .count = {run->count, length}};
    if (run->count == 1)
        whole = (struct box){.rank = 1, .count = {length}};
    GError *cause = NULL;
    struct reader *reader =
        reader_of_records(type, &whole, run->source, run->offset, run->count > 1 ? run->stride : 0, &cause);
    if (reader)
        reader->meaning.is_shapeless = true;
    g_autofree char *name = g_strdup_printf("/record%" G_GUINT64_FORMAT, run->number);
    catalog_add(catalog, name, NULL, reader, &cause);
    catalog->is_lone = is_lone;
}

static bool list_records(struct catalog *catalog, struct source *file, const struct raw_layout *layout,
                         GError **error)
{
    const bool big = layout->is_big_endian;
    const struct framing framings[] = {{4, big}, {4, !big}, {8, big}, {8, !big}};
    for (size_t i = 0; i < G_N_ELEMENTS(framings); i++) {
        g_autoptr(GArray) runs = find_runs(file, framings[i]);
        g_autoptr(Datatype) type =
            datatype_named(layout->type, framings[i].is_big_endian ? H5T_ORDER_BE : H5T_ORDER_LE);
        for (guint run = 0; runs && run < runs->len; run++)
            add_run(catalog, &g_array_index(runs, struct record_run, run), type, runs->len == 1);
        if (runs)
            return true;
    }
    return fail(
        error, "is not made of Fortran's records, or is cut short; for stream or direct access give --raw %s",
        layout->type);
}

static bool list_elements(struct catalog *catalog, struct source *file, const struct raw_layout *layout,
                          GError **error)
{
    g_autoptr(Datatype) type =
        datatype_named(layout->type, layout->is_big_endian ? H5T_ORDER_BE : H5T_ORDER_LE);
    if (file->size % type->size)
        return fail(error, "has %" G_GUINT64_FORMAT " bytes, which is no whole number of %s", file->size,
                    layout->type);
    struct reader *reader =
        reader_of_flat(type, &(struct box){.rank = 1, .count = {file->size / type->size}}, file, 0, NULL);
    reader->meaning.is_shapeless = true;
    catalog_add(catalog, LONE_ARRAY, NULL, reader, NULL);
    catalog->is_lone = true;
    return true;
}

struct catalog *raw_open(const char *path, const struct raw_layout *layout, GError **error)
{
    g_autoptr(Catalog) catalog = catalog_new();
    catalog->format = &raw_format;
    g_autoptr(Source) file = source_of_file(path, error);
    if (file && (layout->has_records ? list_records : list_elements)(catalog, file, layout, error))
        return g_steal_pointer(&catalog);
    g_prefix_error(error, "%s ", path);
    return NULL;
}
