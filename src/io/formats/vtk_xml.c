/* VTK's XML files: a dataset in one or more pieces, a parallel file that names the files of its pieces, or a
 * collection that names whole datasets. An array is named after its section: /PointData/p, /Points,
 * /Cells/types. */
#include "io/formats/format.h"

#include "base/error.h"
#include "io/convert.h"
#include "io/formats/vtk_array.h"
#include "io/formats/vtk_grid.h"

#include <string.h>

static const char *const cell_sections[] = {"Cells", "Verts", "Lines", "Strips", "Polys", NULL};

/* One dataset, as its pieces are read. */
struct vtk_dataset {
    struct vtk_grid *grid;
    uint64_t points;                               /* in the pieces so far */
    uint64_t corners[G_N_ELEMENTS(cell_sections)]; /* likewise, the length of each section's connectivity */
    struct part_file file;                         /* of the piece at hand, unless it is the main one */
    struct vtk_encoding encoding;                  /* likewise */
    GHashTable *names;                             /* of that piece's arrays */
};

struct vtk_piece {
    const struct vtk_extent *extent; /* NULL unless the grid is structured */
    int64_t point_count, cell_count; /* -1 if they are not stated */
};

static bool is_array(const struct xml_element *element)
{
    return g_str_equal(element->name, "DataArray") || g_str_equal(element->name, "Array");
}

static int64_t stated_count(const struct xml_element *element, const char *attribute)
{
    int64_t count;
    return xml_integers(xml_attribute(element, attribute, ""), &count, 1) == 1 ? MAX(count, -1) : -1;
}

static enum vtk_place place_in(const char *section, guint number)
{
    if (g_str_equal(section, "PointData") || g_str_equal(section, "Points"))
        return VTK_AT_POINTS;
    if (g_str_equal(section, "CellData"))
        return VTK_AT_CELLS;
    if (g_str_equal(section, "Coordinates") && number < VTK_AXES)
        return VTK_ALONG_X + number;
    return g_str_equal(section, "FieldData") ? VTK_IN_EACH_PIECE : VTK_IN_SEQUENCE;
}

/* A name that a piece uses twice gets a number. */
static const char *name_array(struct vtk_dataset *dataset, const char *section,
                              const struct xml_element *array, enum vtk_place place)
{
    GString *name = g_string_new(NULL);
    if (place >= VTK_ALONG_X && place < VTK_IN_SEQUENCE)
        g_string_printf(name, "/Coordinates/%c", "xyz"[place - VTK_ALONG_X]);
    else if (g_str_equal(section, "Points"))
        g_string_assign(name, "/Points");
    else
        g_string_printf(name, "/%s/%s", section, xml_attribute(array, "Name", "unnamed"));
    while (g_hash_table_contains(dataset->names, name->str))
        g_string_append_printf(name, " (%u)", g_hash_table_size(dataset->names));
    char *owned = g_string_free(name, false);
    g_hash_table_add(dataset->names, owned);
    return owned;
}

static struct reader *open_array(const struct vtk_dataset *dataset, const struct vtk_piece *piece,
                                 const struct xml_element *array, enum vtk_place place, GError **error)
{
    const int64_t count = place == VTK_AT_POINTS ? piece->point_count : piece->cell_count;
    struct box tuples = {.rank = 1, .count = {(hsize_t)count}};
    bool is_known = place < VTK_ALONG_X && count >= 0;
    if (piece->extent && place < VTK_IN_SEQUENCE) {
        tuples = vtk_tuples(piece->extent, place);
        is_known = true;
    }
    struct reader *reader = vtk_array_open(&dataset->encoding, array, is_known ? &tuples : NULL, error);
    if (reader && dataset->file.path)
        reader_add_part_file(reader, dataset->file);
    else if (dataset->file.path)
        g_prefix_error(error, "is stored in %s, where it ", dataset->file.path);
    return reader;
}

/* Takes `reader` over. */
static struct reader *shifted(struct reader *reader, uint64_t offset)
{
    if (!reader || !offset || reader->type->kind != DATATYPE_INTEGER)
        return reader;
    g_autoptr(Reader) below = reader;
    return convert_shifted(below, offset);
}

static void list_section(struct vtk_dataset *dataset, const struct vtk_piece *piece,
                         const struct xml_element *section)
{
    size_t cells = 0;
    while (cell_sections[cells] && !g_str_equal(cell_sections[cells], section->name))
        cells++;
    const uint64_t corners_before = dataset->corners[cells];
    for (guint i = 0, number = 0; i < section->children->len; i++) {
        const struct xml_element *array = section->children->pdata[i];
        if (!is_array(array)) {
            list_section(dataset, piece, array);
            continue;
        }
        const enum vtk_place place = place_in(section->name, number++);
        GError *cause = NULL;
        struct reader *reader = open_array(dataset, piece, array, place, &cause);
        /* Writers differ in whether they state the cells that a piece does not have. */
        if (reader && box_volume(&reader->whole) == 0) {
            reader_unref(reader);
            continue;
        }
        const char *role = cell_sections[cells] && reader ? xml_attribute(array, "Name", "") : "";
        if (g_str_equal(role, "connectivity")) {
            dataset->corners[cells] += box_volume(&reader->whole);
            reader = shifted(reader, dataset->points);
        } else if (g_str_equal(role, "offsets")) {
            reader = shifted(reader, corners_before);
        }
        vtk_grid_add(dataset->grid, name_array(dataset, section->name, array, place), place, piece->extent,
                     reader, &cause);
    }
}

static bool list_piece(struct vtk_dataset *dataset, const struct xml_element *element, GError **error)
{
    struct vtk_piece piece = {NULL, stated_count(element, "NumberOfPoints"),
                              stated_count(element, "NumberOfCells")};
    int64_t numbers[2 * VTK_AXES];
    struct vtk_extent extent;
    const char *text = xml_attribute(element, "Extent", NULL);
    if (text && xml_integers(text, numbers, 2 * VTK_AXES) != 2 * VTK_AXES)
        return fail(error, "has a damaged extent");
    double volume = 1;
    for (size_t axis = 0; text && axis < VTK_AXES; axis++) {
        extent.low[axis] = numbers[2 * axis];
        extent.high[axis] = numbers[2 * axis + 1];
        if (extent.high[axis] < extent.low[axis])
            return true; /* a rank that has no part of the grid */
        volume *= (double)extent.high[axis] - (double)extent.low[axis] + 1;
        if (extent.low[axis] < INT32_MIN || extent.high[axis] > INT32_MAX || volume > 0x1p62)
            return fail(error, "has an extent that is too large");
        piece.extent = &extent;
    }
    g_hash_table_remove_all(dataset->names);
    list_section(dataset, &piece, element);
    dataset->points += (uint64_t)MAX(piece.point_count, 0);
    return true;
}

/* The element below the root that holds the dataset. */
static const struct xml_element *body_of(const struct xml_document *document, GError **error)
{
    const struct xml_element *root = document->root;
    const struct xml_element *body = xml_child(root, xml_attribute(root, "type", ""));
    if (!body && root->children->len)
        body = root->children->pdata[0];
    if (body && g_str_equal(root->name, "VTKFile"))
        return body;
    fail(error, "is XML, but holds no VTK dataset");
    return NULL;
}

static bool list_pieces(struct vtk_dataset *dataset, const char *path, const struct xml_document *document,
                        GError **error);

static bool list_piece_file(struct vtk_dataset *dataset, const char *naming_path, const char *name,
                            GError **error)
{
    if (dataset->file.path)
        return fail(error, "is a piece, and names pieces in its turn");
    g_autofree char *path = path_of_part(naming_path, name);
    const struct vtk_encoding own = dataset->encoding;
    dataset->file = (struct part_file){path, g_path_is_absolute(name)};
    g_autoptr(XmlDocument) document = xml_parse(path, "AppendedData", error);
    bool ok = document && list_pieces(dataset, path, document, error);
    dataset->file.path = NULL;
    dataset->encoding = own;
    if (!ok)
        g_prefix_error(error, "names the piece %s, which ", path);
    return ok;
}

static bool list_pieces(struct vtk_dataset *dataset, const char *path, const struct xml_document *document,
                        GError **error)
{
    const struct xml_element *body = body_of(document, error);
    bool ok = body && vtk_encoding_read(&dataset->encoding, document, error);
    for (guint i = 0; ok && i < body->children->len; i++) {
        const struct xml_element *child = body->children->pdata[i];
        g_hash_table_remove_all(dataset->names);
        if (!g_str_equal(child->name, "Piece"))
            list_section(dataset, &(struct vtk_piece){NULL, -1, -1}, child);
        else if (xml_attribute(child, "Source", NULL))
            ok = list_piece_file(dataset, path, xml_attribute(child, "Source", NULL), error);
        else
            ok = list_piece(dataset, child, error);
    }
    return ok;
}

static bool list_dataset(struct catalog *catalog, const char *path, const struct xml_document *document,
                         const struct xml_element *body, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct vtk_dataset dataset = {vtk_grid_new(), .names = names};
    bool ok = list_pieces(&dataset, path, document, error);
    vtk_grid_finish(dataset.grid, ok ? catalog : NULL);
    const bool is_parallel = body->name[0] == 'P' && g_ascii_isupper(body->name[1]);
    catalog_add_text(catalog, "/", "type", body->name + is_parallel);
    static const char *const geometry[][2] = {
        {"Origin", ""}, {"Spacing", ""}, {"Direction", "1 0 0 0 1 0 0 0 1"}};
    for (size_t i = 0; i < G_N_ELEMENTS(geometry); i++) {
        const char *text = xml_attribute(body, geometry[i][0], geometry[i][1]);
        if (!g_str_equal(text, geometry[i][1]))
            catalog_add_text(catalog, "/", geometry[i][0], text);
    }
    return ok;
}

static bool names_datasets(const struct xml_element *element)
{
    bool names = g_str_equal(element->name, "DataSet");
    for (guint i = 0; !names && i < element->children->len; i++)
        names = names_datasets(element->children->pdata[i]);
    return names;
}

/* Each block or dataset is a group, named by its name or else by its place among its siblings. */
static bool list_collection(struct catalog *catalog, const char *path, const struct xml_element *element,
                            const char *group, GError **error)
{
    static const char *const addressing[] = {"file", "name", "index", NULL};
    for (char **pair = element->attributes; *pair; pair += 2)
        if (*pair[1] && !g_strv_contains(addressing, pair[0]))
            catalog_add_text(catalog, group, pair[0], pair[1]);
    const char *file = xml_attribute(element, "file", "");
    bool ok = !*file || catalog_nest(catalog, group, path, file, error);
    for (guint i = 0; ok && i < element->children->len; i++) {
        const char *name = xml_attribute(element->children->pdata[i], "name", "");
        g_autofree char *inner =
            *name ? g_strconcat(group, "/", name, NULL) : g_strdup_printf("%s/%u", group, i);
        ok = list_collection(catalog, path, element->children->pdata[i], inner, error);
    }
    return ok;
}

static bool list_vtk_xml(struct catalog *catalog, const char *path, GError **error)
{
    g_autoptr(XmlDocument) document = xml_parse(path, "AppendedData", error);
    const struct xml_element *body = document ? body_of(document, error) : NULL;
    if (!body)
        return false;
    return names_datasets(body) ? list_collection(catalog, path, body, "", error)
                                : list_dataset(catalog, path, document, body, error);
}

const struct file_format vtk_xml_format = {"VTK XML", list_vtk_xml, .has_own_groups = true};
