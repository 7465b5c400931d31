/* A legacy VTK file is a line with the version, a title, ASCII or BINARY, and then sections. A section is a
 * line that begins with a keyword, and mostly an array after it. Binary arrays are big-endian. The arrays get
 * the names and shapes that they have in XML, so that the two forms compare. */
#include "io/formats/format.h"

#include "base/error.h"
#include "io/flat.h"
#include "io/formats/ascii.h"
#include "io/formats/vtk_cells.h"
#include "io/formats/vtk_grid.h"
#include "io/input.h"
#include "io/view.h"

#include <string.h>

struct legacy_parser {
    struct input input;
    struct source *file;
    struct catalog *catalog;
    struct vtk_grid *grid;
    GHashTable *names; /* of the arrays so far */
    bool is_binary, has_offsets;
    bool is_structured;
    struct vtk_extent extent;
    /* What POINT_DATA or CELL_DATA has begun: */
    const char *section;
    enum vtk_place place;
    uint64_t tuple_count;
};

static bool is_word(const char *word, const char *keyword)
{
    return g_ascii_strcasecmp(word, keyword) == 0;
}

/* Takes the next word if it is this keyword. */
static bool accept(struct legacy_parser *parser, const char *keyword)
{
    uint64_t start = input_offset(&parser->input);
    char bytes[32] = "";
    while (input_peek(&parser->input) > 0 && input_peek(&parser->input) <= ' ')
        input_skip(&parser->input, 1);
    size_t length = MIN(strlen(keyword), input_left(&parser->input));
    if (input_bytes(&parser->input, bytes, length) && is_word(bytes, keyword) &&
        input_peek(&parser->input) <= ' ')
        return true;
    input_seek(&parser->input, start);
    return false;
}

/* Names have their odd characters written as %20 and the like. Free with g_free. */
static char *read_name(struct legacy_parser *parser)
{
    const char *word = input_word(&parser->input);
    char *name = g_uri_unescape_string(word, NULL);
    return name ? name : g_strdup(word);
}

static struct datatype *type_named(const char *word)
{
    static const char *const names[][2] = {
        {"float", "f32"},          {"double", "f64"},        {"char", "i8"},
        {"signed_char", "i8"},     {"unsigned_char", "u8"},  {"short", "i16"},
        {"unsigned_short", "u16"}, {"int", "i32"},           {"unsigned_int", "u32"},
        {"long", "i64"},           {"unsigned_long", "u64"}, {"vtkidtype", "i32"},
        {"vtktypeint8", "i8"},     {"vtktypeuint8", "u8"},   {"vtktypeint16", "i16"},
        {"vtktypeuint16", "u16"},  {"vtktypeint32", "i32"},  {"vtktypeuint32", "u32"},
        {"vtktypeint64", "i64"},   {"vtktypeuint64", "u64"}, {"bit", "u8"}};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (is_word(word, names[i][0]))
            return datatype_named(names[i][1], H5T_ORDER_BE);
    return NULL;
}

/* In ASCII a string is a line. In binary its length comes first, in as many bytes as its top two bits say. */
static struct reader *read_strings(struct legacy_parser *parser, uint64_t count)
{
    struct input *input = &parser->input;
    g_autoptr(GPtrArray) strings = g_ptr_array_new_with_free_func(g_free);
    for (uint64_t i = 0; i < count && input_holds(input, count - i, 1); i++) {
        if (!parser->is_binary) {
            g_ptr_array_add(strings, g_strdup(input_line(input)));
            continue;
        }
        size_t size = (size_t)8 >> (MAX(input_peek(input), 0) >> 6);
        uint64_t length = input_unsigned(input, size, true) & UINT64_MAX >> (66 - 8 * size);
        char *text = g_malloc0(input_holds(input, length, 1) ? length + 1 : 1);
        input_bytes(input, text, input->error ? 0 : length);
        g_ptr_array_add(strings, text);
    }
    return reader_of_strings(strings);
}

/* Passes over the names of components, and other notes, which end at a blank line. */
static void skip_metadata(struct legacy_parser *parser, uint64_t components)
{
    if (!accept(parser, "METADATA"))
        return;
    input_line(&parser->input);
    for (const char *line; *(line = input_line(&parser->input));) {
        uint64_t names = is_word(line, "COMPONENT_NAMES") ? components : 0;
        while (names-- > 0 && input_peek(&parser->input) >= 0)
            input_line(&parser->input);
    }
}

/* Reads the array that follows the line at hand. Returns NULL on failure. */
static struct reader *read_array(struct legacy_parser *parser, const char *type_name, struct box shape,
                                 uint64_t components)
{
    struct input *input = &parser->input;
    if (components != 1)
        shape.count[shape.rank++] = components;
    const bool is_strings = is_word(type_name, "string") || is_word(type_name, "utf8_string");
    g_autoptr(Datatype) type = type_named(is_strings ? "char" : type_name);
    uint64_t size = 0;
    if (!type)
        input_fail(input, "has the type '%.40s', which is not read", type_name);
    if (!type || input->error || !array_size(type, &shape, &size, &input->error))
        return NULL;
    if (parser->is_binary && is_word(type_name, "bit"))
        shape = (struct box){.rank = 1, .count = {size = (size + 7) / 8}};
    if (parser->is_binary || is_strings)
        input_line(input);
    const uint64_t start = input_offset(input), count = box_volume(&shape);
    g_autoptr(Reader) reader = NULL;
    if (is_strings) {
        reader = read_strings(parser, count);
    } else if (parser->is_binary) {
        input_skip(input, size);
        reader = reader_of_flat(type, &shape, parser->file, start, NULL);
    } else if (input_holds(input, count, 1) &&
               (input_skip_words(input, count) == count || input_fail(input, "is cut short"))) {
        struct byte_range range = {parser->file, start, input_offset(input) - start};
        g_autoptr(Source) text = source_of_ranges(&range, 1);
        reader = ascii_reader(text, type, &shape, NULL);
    }
    skip_metadata(parser, components);
    return input->error ? NULL : g_steal_pointer(&reader);
}

static struct box one_axis(uint64_t count)
{
    return (struct box){.rank = 1, .count = {count}};
}

/* Takes `reader` over, which may be NULL. `name` may be NULL for a section that is one array. */
static void add_array(struct legacy_parser *parser, const char *section, const char *name,
                      enum vtk_place place, struct reader *reader)
{
    GString *path = g_string_new(NULL);
    g_string_printf(path, "/%s%s%s", section, name ? "/" : "", name ? name : "");
    while (g_hash_table_contains(parser->names, path->str))
        g_string_append_printf(path, " (%u)", g_hash_table_size(parser->names));
    if (reader && box_volume(&reader->whole))
        vtk_grid_add(parser->grid, path->str, place, parser->is_structured ? &parser->extent : NULL, reader,
                     NULL);
    else
        reader_unref(reader);
    g_hash_table_add(parser->names, g_string_free(path, false));
}

static void read_tuples(struct legacy_parser *parser, const char *section, const char *name,
                        enum vtk_place place, const char *type_name, uint64_t count, uint64_t components)
{
    struct box shape = one_axis(count);
    if (parser->is_structured && place < VTK_IN_SEQUENCE) {
        struct box of_grid = vtk_tuples(&parser->extent, place);
        shape = box_volume(&of_grid) == count ? of_grid : shape;
    }
    g_autofree char *own_type_name = g_strdup(type_name);
    add_array(parser, section, name, place, read_array(parser, own_type_name, shape, components));
}

static void read_cells(struct legacy_parser *parser, const char *section)
{
    struct input *input = &parser->input;
    const uint64_t count = input_count(input), size = input_count(input);
    if (parser->has_offsets && accept(parser, "OFFSETS")) {
        g_autofree char *type_name = read_name(parser);
        g_autoptr(Reader) offsets = read_array(parser, type_name, one_axis(count), 1);
        /* XML leaves out the zero at which the first cell begins. */
        if (offsets && count > 1 && box_volume(&offsets->whole) == count)
            add_array(parser, section, "offsets", VTK_IN_SEQUENCE,
                      view_sliced(offsets, &(struct box){1, {1}, {count - 1}}, &(uint64_t){1}));
        if (!accept(parser, "CONNECTIVITY"))
            input_fail(input, "has cells without their connectivity");
        read_tuples(parser, section, "connectivity", VTK_IN_SEQUENCE, input_word(input), size, 1);
        return;
    }
    g_autoptr(Reader) list = read_array(parser, "int", one_axis(size), 1);
    if (list && (count <= size || input_fail(input, "has more cells than numbers to describe them"))) {
        add_array(parser, section, "connectivity", VTK_IN_SEQUENCE, vtk_cells_split(list, count, false));
        add_array(parser, section, "offsets", VTK_IN_SEQUENCE, vtk_cells_split(list, count, true));
    }
}

static void read_field(struct legacy_parser *parser)
{
    struct input *input = &parser->input;
    input_word(input);
    for (uint64_t left = input_count(input); left > 0 && !input->error; left--) {
        if (accept(parser, "NULL_ARRAY"))
            continue;
        g_autofree char *name = read_name(parser);
        const uint64_t components = input_count(input), count = input_count(input);
        read_tuples(parser, parser->section, name, parser->place, input_word(input), count, components);
    }
}

/* SCALARS name type [components], and then LOOKUP_TABLE name. */
static void read_scalars(struct legacy_parser *parser)
{
    struct input *input = &parser->input;
    g_autofree char *name = read_name(parser), *type_name = read_name(parser);
    while (input_peek(input) == ' ' || input_peek(input) == '\t')
        input_skip(input, 1);
    const uint64_t components = g_ascii_isdigit(input_peek(input)) ? input_count(input) : 1;
    if (accept(parser, "LOOKUP_TABLE"))
        input_word(input);
    read_tuples(parser, parser->section, name, parser->place, type_name, parser->tuple_count, components);
}

/* Returns false unless the keyword begins an array of point or cell data. */
static bool read_attribute(struct legacy_parser *parser, const char *keyword)
{
    static const struct {
        const char *keyword;
        uint64_t components; /* 0 if the line states them */
    } kinds[] = {{"VECTORS", 3},      {"NORMALS", 3},     {"TENSORS", 9},       {"TENSORS6", 6},
                 {"GLOBAL_IDS", 1},   {"EDGE_FLAGS", 1},  {"COLOR_SCALARS", 0}, {"TEXTURE_COORDINATES", 0},
                 {"PEDIGREE_IDS", 1}, {"LOOKUP_TABLE", 4}};
    size_t kind = 0;
    while (kind < G_N_ELEMENTS(kinds) && !is_word(keyword, kinds[kind].keyword))
        kind++;
    if (kind == G_N_ELEMENTS(kinds))
        return false;
    struct input *input = &parser->input;
    g_autofree char *name = read_name(parser);
    const uint64_t components = kinds[kind].components ? kinds[kind].components : input_count(input);
    const char *colour_type = parser->is_binary ? "unsigned_char" : "float";
    if (is_word(keyword, "LOOKUP_TABLE"))
        read_tuples(parser, "LookupTable", name, VTK_IN_SEQUENCE, colour_type, input_count(input),
                    components);
    else
        read_tuples(parser, parser->section, name, parser->place,
                    is_word(keyword, "COLOR_SCALARS") ? colour_type : input_word(input), parser->tuple_count,
                    components);
    return true;
}

static void read_dimensions(struct legacy_parser *parser)
{
    double volume = 1;
    for (int axis = 0; axis < VTK_AXES; axis++) {
        uint64_t count = input_count(&parser->input);
        parser->extent.high[axis] = (int64_t)count - 1;
        volume *= (double)count;
    }
    parser->is_structured =
        volume > 0 && (volume < 0x1p62 || input_fail(&parser->input, "has a grid that is too large"));
}

static void read_vector(struct legacy_parser *parser, const char *attribute)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int axis = 0; axis < VTK_AXES; axis++)
        g_string_append_printf(text, " %s", input_word(&parser->input));
    catalog_add_text(parser->catalog, "/", attribute, text->str);
}

/* Looks a keyword up in a list of pairs. */
static const char *translate(const char *keyword, const char *const (*pairs)[2])
{
    while ((*pairs)[0] && !is_word(keyword, (*pairs)[0]))
        pairs++;
    return (*pairs)[1];
}

/* Returns false unless the keyword says something of the grid itself. */
static bool read_geometry(struct legacy_parser *parser, const char *keyword)
{
    static const char *const types[][2] = {{"STRUCTURED_POINTS", "ImageData"},
                                           {"STRUCTURED_GRID", "StructuredGrid"},
                                           {"RECTILINEAR_GRID", "RectilinearGrid"},
                                           {"UNSTRUCTURED_GRID", "UnstructuredGrid"},
                                           {"POLYDATA", "PolyData"},
                                           {NULL, "Table"}};
    static const char *const cells[][2] = {
        {"CELLS", "Cells"},    {"VERTICES", "Verts"},         {"LINES", "Lines"},
        {"POLYGONS", "Polys"}, {"TRIANGLE_STRIPS", "Strips"}, {NULL, NULL}};
    static const char *const vectors[][2] = {
        {"ORIGIN", "Origin"}, {"SPACING", "Spacing"}, {"ASPECT_RATIO", "Spacing"}, {NULL, NULL}};
    static const char *const axes[][2] = {
        {"X_COORDINATES", "x"}, {"Y_COORDINATES", "y"}, {"Z_COORDINATES", "z"}, {NULL, NULL}};
    struct input *input = &parser->input;
    const char *axis = translate(keyword, axes);
    if (is_word(keyword, "DATASET")) {
        catalog_add_text(parser->catalog, "/", "type", translate(input_word(input), types));
    } else if (is_word(keyword, "DIMENSIONS")) {
        read_dimensions(parser);
    } else if (translate(keyword, vectors)) {
        read_vector(parser, translate(keyword, vectors));
    } else if (translate(keyword, cells)) {
        read_cells(parser, translate(keyword, cells));
    } else if (is_word(keyword, "CELL_TYPES")) {
        read_tuples(parser, "Cells", "types", VTK_IN_SEQUENCE, "int", input_count(input), 1);
    } else if (is_word(keyword, "POINTS")) {
        uint64_t count = input_count(input);
        read_tuples(parser, "Points", NULL, VTK_AT_POINTS, input_word(input), count, VTK_AXES);
    } else if (axis) {
        uint64_t count = input_count(input);
        read_tuples(parser, "Coordinates", axis, VTK_ALONG_X + (unsigned)(*axis - 'x'), input_word(input),
                    count, 1);
    } else {
        return false;
    }
    return true;
}

static void read_section(struct legacy_parser *parser, const char *keyword)
{
    static const char *const sections[][2] = {
        {"POINT_DATA", "PointData"}, {"CELL_DATA", "CellData"}, {"ROW_DATA", "RowData"}, {NULL, NULL}};
    const char *section = translate(keyword, sections);
    if (section) {
        parser->section = section;
        parser->place = *section == 'C' ? VTK_AT_CELLS : VTK_AT_POINTS;
        parser->tuple_count = input_count(&parser->input);
    } else if (is_word(keyword, "FIELD")) {
        read_field(parser);
    } else if (is_word(keyword, "SCALARS")) {
        read_scalars(parser);
    } else if (!read_attribute(parser, keyword) && !read_geometry(parser, keyword)) {
        input_fail(&parser->input, "has '%.40s' before byte %" G_GUINT64_FORMAT ", where a keyword belongs",
                   keyword, input_offset(&parser->input));
    }
}

static void read_preamble(struct legacy_parser *parser)
{
    static const char signature[] = "# vtk DataFile Version";
    struct input *input = &parser->input;
    const char *line = input_line(input);
    line += g_str_has_prefix(line, "\357\273\277") ? 3 : 0;
    if (g_ascii_strncasecmp(line, signature, strlen(signature)) != 0)
        input_fail(input, "does not begin with '%s'", signature);
    else
        parser->has_offsets = g_ascii_strtod(line + strlen(signature), NULL) >= 5;
    input_line(input); /* the title, which is a comment */
    const char *encoding = input_word(input);
    parser->is_binary = is_word(encoding, "BINARY");
    if (!parser->is_binary && !is_word(encoding, "ASCII"))
        input_fail(input, "says neither ASCII nor BINARY after its title");
}

static bool list_vtk_legacy(struct catalog *catalog, const char *path, GError **error)
{
    g_autoptr(Source) file = source_of_file(path, error);
    if (!file)
        return false;
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct legacy_parser parser = {.file = file,
                                   .catalog = catalog,
                                   .grid = vtk_grid_new(),
                                   .names = names,
                                   .section = "FieldData",
                                   .place = VTK_IN_EACH_PIECE};
    input_open(&parser.input, file);
    read_preamble(&parser);
    for (const char *word; *(word = input_word(&parser.input));) {
        g_autofree char *keyword = g_strdup(word);
        read_section(&parser, keyword);
    }
    bool ok = input_close(&parser.input, error);
    vtk_grid_finish(parser.grid, ok ? catalog : NULL);
    return ok;
}

const struct file_format vtk_legacy_format = {"legacy VTK", list_vtk_legacy, .has_own_groups = true};
