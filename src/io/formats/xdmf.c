/* XDMF is XML that describes grids, and says where their data is: within the XML, in HDF5, or in a binary
 * file. Each element is a group, named by its Name or else by its tag, and each DataItem is an array:
 * /plane/pressure. What the XML says besides, such as a time or the type of a topology, is compared as
 * attributes. */
#include "io/formats/format.h"

#include "base/error.h"
#include "io/decode.h"
#include "io/flat.h"
#include "io/formats/ascii.h"
#include "io/formats/hdf5.h"
#include "io/formats/xml.h"
#include "io/view.h"

#include <string.h>

/* All that is needed to read a DataItem, which happens when its turn comes, since a series has many files. */
struct data_item {
    char *file, *dataset; /* `dataset` is NULL for a binary file, and both are for data within the XML */
    bool has_absolute_name;
    struct source *text;
    struct datatype *type;
    struct box shape; /* of rank -1 if it is not stated */
    uint64_t offset;
    struct data_item *selection, *whole; /* of a hyperslab */
};

static void item_free(void *data)
{
    struct data_item *item = data;
    if (!item)
        return;
    g_free(item->file);
    g_free(item->dataset);
    source_unref(item->text);
    datatype_unref(item->type);
    item_free(item->selection);
    item_free(item->whole);
    g_free(item);
}

static bool attribute_is(const struct xml_element *element, const char *name, const char *value)
{
    return g_ascii_strcasecmp(xml_attribute(element, name, ""), value) == 0;
}

static bool is_item(const struct xml_element *element)
{
    return g_str_equal(element->name, "DataItem") || g_str_equal(element->name, "DataStructure");
}

static bool is_hyperslab(const struct xml_element *element)
{
    return (attribute_is(element, "ItemType", "HyperSlab") || attribute_is(element, "Type", "HyperSlab")) &&
           element->children->len == 2;
}

static struct datatype *type_of(const struct xml_element *element)
{
    const char *kind = xml_attribute(element, "NumberType", xml_attribute(element, "DataType", "Float"));
    int64_t size = strcasestr(kind, "char") ? 1 : 4;
    if (size > 1)
        xml_integers(xml_attribute(element, "Precision", ""), &size, 1);
    const char letter = g_ascii_tolower(*kind);
    g_autofree char *name =
        g_strdup_printf("%c%d", strchr("fu", letter) ? letter : 'i', 8 * (int)CLAMP(size, 0, 9));
    return datatype_named(name, attribute_is(element, "Endian", "Big") ? H5T_ORDER_BE : H5T_ORDER_LE);
}

static void read_shape(const struct xml_element *element, struct box *shape)
{
    int64_t extents[H5S_MAX_RANK];
    shape->rank = xml_integers(xml_attribute(element, "Dimensions", "none"), extents, H5S_MAX_RANK);
    for (int axis = 0; axis < shape->rank; axis++)
        shape->count[axis] = (hsize_t)extents[axis];
}

static struct data_item *item_new(const struct xml_element *element, const char *path)
{
    struct data_item *item = g_new0(struct data_item, 1);
    if (is_hyperslab(element)) {
        item->selection = item_new(element->children->pdata[0], path);
        item->whole = item_new(element->children->pdata[1], path);
        return item;
    }
    item->type = type_of(element);
    read_shape(element, &item->shape);
    const bool is_hdf5 = attribute_is(element, "Format", "HDF") || attribute_is(element, "Format", "HDF5");
    if (!is_hdf5 && !attribute_is(element, "Format", "Binary")) {
        item->text = xml_content(element);
        return item;
    }
    g_autofree char *name = xml_text(element);
    char *colon = is_hdf5 ? strchr(name, ':') : NULL;
    /* A selection may follow a bar. The whole dataset holds it. */
    if (is_hdf5)
        item->dataset = g_strstrip(colon ? g_strndup(colon + 1, strcspn(colon + 1, "|")) : g_strdup(""));
    if (colon)
        *colon = '\0';
    item->file = path_of_part(path, g_strchomp(name));
    item->has_absolute_name = g_path_is_absolute(name);
    item->offset = g_ascii_strtoull(xml_attribute(element, "Seek", "0"), NULL, 10);
    return item;
}

static struct reader *open_item(const void *data, GError **error);

/* The selection has three rows: the start, the step and the count along each axis. */
static struct reader *open_hyperslab(const struct data_item *item, GError **error)
{
    g_autoptr(Reader) selection = open_item(item->selection, error);
    g_autoptr(Reader) whole = selection ? open_item(item->whole, error) : NULL;
    if (!whole)
        return NULL;
    const size_t rank = (size_t)whole->whole.rank;
    double rows[3 * H5S_MAX_RANK] = {0};
    struct buffer stored = {0};
    bool fits = datatype_is_number(selection->type) && box_volume(&selection->whole) == 3 * rank &&
                reader_read_all(selection, &stored, NULL);
    if (fits)
        decode_doubles(selection->type, (struct strided){stored.bytes, selection->type->size}, 3 * rank,
                       rows);
    buffer_clear(&stored);
    struct box part = {.rank = (int)rank};
    uint64_t steps[H5S_MAX_RANK];
    for (size_t axis = 0; fits && axis < rank; axis++) {
        const double start = rows[axis], step = rows[rank + axis], count = rows[2 * rank + axis];
        fits = start >= 0 && step >= 1 && step < 0x1p53 && count >= 1 &&
               start + (count - 1) * step < MIN((double)whole->whole.count[axis], 0x1p53);
        part.start[axis] = fits ? (hsize_t)start : 0;
        part.count[axis] = fits ? (hsize_t)count : 0;
        steps[axis] = fits ? (uint64_t)step : 1;
    }
    /* Writers are loose with selections. The whole holds all that any of them can mean. */
    return fits ? view_sliced(whole, &part, steps) : g_steal_pointer(&whole);
}

static struct reader *open_text(const struct data_item *item, GError **error)
{
    struct box shape = {.rank = 1, .count = {ascii_count(item->text)}};
    if (item->shape.rank > 0 && array_size(item->type, &item->shape, &(uint64_t){0}, NULL) &&
        box_volume(&item->shape) == shape.count[0])
        shape = item->shape;
    /* The stated type is mostly a default, and would round the digits that were written. */
    g_autoptr(Datatype) type = datatype_named("f64", NATIVE_ORDER);
    return ascii_reader(item->text, item->type->kind == DATATYPE_FLOAT ? type : item->type, &shape, error);
}

static struct reader *open_item(const void *data, GError **error)
{
    const struct data_item *item = data;
    if (item->whole)
        return open_hyperslab(item, error);
    if (!item->dataset && (!item->type || (item->file && item->shape.rank < 1))) {
        fail(error, "has a type or dimensions that are absent or damaged");
        return NULL;
    }
    if (item->text)
        return open_text(item, error);
    struct reader *reader = NULL;
    if (item->dataset) {
        reader = hdf5_open_array(item->file, item->dataset, error);
        g_prefix_error(error, "cannot be read: ");
    } else {
        g_autoptr(Source) file = source_of_file(item->file, error);
        reader = file ? reader_of_flat(item->type, &item->shape, file, item->offset, error) : NULL;
        g_prefix_error(error, "is stored in %s, which ", item->file);
    }
    if (reader)
        reader_add_part_file(reader, (struct part_file){item->file, item->has_absolute_name});
    return reader;
}

/* Leaves out what only names a thing, or says how its data is stored. */
static void add_attributes(struct catalog *catalog, const struct xml_element *element, const char *group)
{
    static const char *const of_storage[] = {"Format", "NumberType", "DataType", "Precision", "Endian",
                                             "Seek",   "Dimensions", "ItemType", "Rank",      NULL};
    static const char *const of_naming[] = {"Name", "Version", "href", NULL};
    for (char **pair = element->attributes; *pair; pair += 2)
        if (!g_strv_contains(of_naming, pair[0]) && !g_str_has_prefix(pair[0], "xmlns") &&
            !(is_item(element) && g_strv_contains(of_storage, pair[0])))
            catalog_add_text(catalog, group, pair[0], pair[1]);
}

/* The root, a lone domain and a lone DataItem add nothing to a name. Siblings of one name get numbers. */
static char *name_child(const struct xml_element *parent, const struct xml_element *child, const char *group,
                        GHashTable *counts)
{
    bool is_lone = parent->children->len == 1 ||
                   (g_str_equal(parent->name, "Xdmf") && child == xml_child(parent, "Domain"));
    if (is_lone && (g_str_equal(child->name, "Domain") || (is_item(child) && *group)))
        return g_strdup(group);
    const char *name = xml_attribute(child, "Name", "");
    name = *name ? name : child->name;
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, name)) + 1;
    g_hash_table_insert(counts, (char *)name, GUINT_TO_POINTER(count));
    return count == 1 ? g_strconcat(group, "/", name, NULL)
                      : g_strdup_printf("%s/%s (%u)", group, name, count);
}

static bool list_element(struct catalog *catalog, const char *path, const struct xml_element *element,
                         const char *group, GError **error)
{
    add_attributes(catalog, element, group);
    const char *included =
        g_str_has_suffix(element->name, ":include") ? xml_attribute(element, "href", "") : "";
    if (*included)
        return catalog_nest(catalog, group, path, included, error);
    /* A reference leads to an item that is compared where it stands. */
    const bool is_reference = xml_attribute(element, "Reference", NULL);
    if (is_item(element) && !is_reference && (!element->children->len || is_hyperslab(element))) {
        catalog_add_lazily(catalog, group, NULL, open_item, item_new(element, path), item_free);
        return true;
    }
    g_autofree char *text = xml_text(element);
    if (*text)
        catalog_add_text(catalog, group, "text", text);
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < element->children->len; i++) {
        g_autofree char *inner = name_child(element, element->children->pdata[i], group, counts);
        if (!list_element(catalog, path, element->children->pdata[i], inner, error))
            return false;
    }
    return true;
}

static bool list_xdmf(struct catalog *catalog, const char *path, GError **error)
{
    g_autoptr(XmlDocument) document = xml_parse(path, NULL, error);
    return document && list_element(catalog, path, document->root, "", error);
}

const struct file_format xdmf_format = {"XDMF", list_xdmf, .has_own_groups = true};
