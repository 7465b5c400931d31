/* HDF5 as a plain list of arrays, for a comparison with another format or under --key and --join. Links are
 * followed, and NetCDF-4 is listed as its users see it. */
#include "io/formats/hdf5.h"

#include "base/error.h"
#include "io/formats/format.h"
#include "io/hdf5/dataset.h"
#include "io/hdf5/parts.h"
#include "io/hdf5/variable.h"

#include <string.h>

enum { MAX_DEPTH = 1000 };

/* An object is opened again when its turn comes, since each open dataset has a cache of its own. */
struct h5_location {
    hid_t file;
    char *path, *attribute;
    bool is_netcdf;
};

static void free_location(void *data)
{
    struct h5_location *location = data;
    h5_release(location->file);
    g_free(location->path);
    g_free(location->attribute);
    g_free(location);
}

static struct reader *open_variable(const struct object *object, bool is_netcdf, GError **error)
{
    g_autoptr(Reader) stored = h5_open_dataset(object, error);
    if (!stored)
        return NULL;
    stored->meaning.is_netcdf = is_netcdf;
    return h5_as_variable(stored, object, error);
}

static struct reader *open_location(const void *data, GError **error)
{
    const struct h5_location *location = data;
    struct object object;
    if (!object_adopt(&object, H5Oopen(location->file, location->path, H5P_DEFAULT))) {
        h5_fail(error, "cannot be opened");
        return NULL;
    }
    struct reader *reader = location->attribute ? h5_open_attribute(&object, location->attribute, error)
                                                : open_variable(&object, location->is_netcdf, error);
    object_clear(&object);
    return reader;
}

struct lister {
    struct catalog *catalog;
    hid_t file;
    bool is_netcdf;
    GArray *groups; /* struct identity, of those that have been listed */
    int depth;
};

static void add_entry(const struct lister *lister, const char *path, const char *attribute)
{
    /* NetCDF renames a variable that shares its name with a dimension that is not its own. */
    g_autoptr(GString) name = g_string_new(path);
    g_string_replace(name, "/_nc4_non_coord_", "/", 1);
    H5Iinc_ref(lister->file);
    struct h5_location location = {lister->file, g_strdup(path), g_strdup(attribute), lister->is_netcdf};
    catalog_add_lazily(lister->catalog, name->str, attribute, open_location,
                       g_memdup2(&location, sizeof location), free_location);
}

static void add_failure(const struct lister *lister, const char *path, const char *what)
{
    GError *error = NULL;
    h5_fail(&error, "%s", what);
    catalog_add(lister->catalog, path, NULL, NULL, &error);
}

static bool was_listed(struct lister *lister, struct identity group)
{
    for (guint i = 0; i < lister->groups->len; i++) {
        struct identity other = g_array_index(lister->groups, struct identity, i);
        if (other.address == group.address && other.file == group.file)
            return true;
    }
    g_array_append_val(lister->groups, group);
    return false;
}

static void list_object(struct lister *lister, const struct object *object, const char *path);

static void list_link(struct lister *lister, const struct object *group, const struct link *link,
                      const char *path)
{
    struct object target = {0};
    enum arrival arrival = link_follow(group, link, &target);
    if (arrival == NO_SUCH_OBJECT)
        return;
    if (arrival != ARRIVED) {
        add_failure(lister, path, "is damaged, or lies in a file that is missing");
        return;
    }
    const struct part_file outer_file = lister->catalog->file;
    if (target.identity.file != group->identity.file) {
        g_autofree char *file = h5_file_path(target.id);
        lister->catalog->file = (struct part_file){g_intern_string(file), link_is_absolute(group, link)};
    }
    list_object(lister, &target, path);
    lister->catalog->file = outer_file;
    object_clear(&target);
}

static void list_members(struct lister *lister, const struct object *group, const char *path)
{
    g_autoptr(GArray) links = lister->depth < MAX_DEPTH ? object_links(group) : NULL;
    if (!links) {
        add_failure(lister, path, "is damaged, or lies more than 1,000 groups deep");
        return;
    }
    lister->depth++;
    /* Hard links come first, so that a group is listed under its own name and not under a soft link's. */
    for (int hard = 1; hard >= 0; hard--) {
        for (guint i = 0; i < links->len; i++) {
            const struct link *link = &g_array_index(links, struct link, i);
            g_autofree char *member = g_build_path("/", path, link->name, NULL);
            if ((link->type == H5L_TYPE_HARD) == hard)
                list_link(lister, group, link, member);
        }
    }
    lister->depth--;
}

static void list_object(struct lister *lister, const struct object *object, const char *path)
{
    bool is_group = object->type == H5O_TYPE_GROUP, is_dataset = object->type == H5O_TYPE_DATASET;
    if (is_group ? was_listed(lister, object->identity) : !is_dataset || h5_is_bare_dimension(object))
        return;
    g_autoptr(GPtrArray) attributes = object_attributes(object);
    if (!attributes) {
        add_failure(lister, path, "has attributes that are damaged or need a newer HDF5");
        return;
    }
    if (is_dataset)
        add_entry(lister, path, NULL);
    for (guint i = 0; i < attributes->len; i++)
        if (!h5_attribute_is_bookkeeping(object, attributes->pdata[i]))
            add_entry(lister, path, attributes->pdata[i]);
    if (is_group)
        list_members(lister, object, path);
}

static bool open_root(hid_t file, const char *path, struct object *root, GError **error)
{
    *root = (struct object){0};
    return file >= 0 && (object_adopt(root, H5Oopen(file, "/", H5P_DEFAULT)) ||
                         h5_fail(error, "%s: damaged: its root group cannot be read", path));
}

static bool list_hdf5(struct catalog *catalog, const char *path, GError **error)
{
    g_auto(h5_id) file = h5_open(path, error);
    struct object root;
    if (!open_root(file, path, &root, error))
        return false;
    h5_bound_cache(file);
    h5_allow_many_open_files();
    g_autoptr(GArray) groups = g_array_new(false, false, sizeof(struct identity));
    list_object(&(struct lister){catalog, file, h5_is_netcdf(&root), groups, 0}, &root, "/");
    object_clear(&root);
    return true;
}

const struct file_format hdf5_format = {"HDF5", list_hdf5, .has_user_attributes = true};

static bool open_named_dataset(hid_t file, const char *path, const char *name, struct object *object,
                               GError **error)
{
    if (object_adopt(object, H5Dopen2(file, name, H5P_DEFAULT)))
        return true;
    h5_fail(error, "%s: cannot open a dataset %s", path, name);
    g_autofree char *hint = h5_suggest(file, name);
    if (*hint) {
        g_clear_error(error);
        fail(error, "%s has no dataset %s%s", path, name, hint);
    }
    return false;
}

struct reader *hdf5_open_array(const char *path, const char *name, GError **error)
{
    g_auto(h5_id) file = h5_open(path, error);
    struct object root, object = {0};
    struct reader *reader = NULL;
    if (open_root(file, path, &root, error) && open_named_dataset(file, path, name, &object, error)) {
        reader = open_variable(&object, h5_is_netcdf(&root), error);
        if (!reader)
            g_prefix_error(error, "%s: %s ", path, name);
    }
    object_clear(&object);
    object_clear(&root);
    return reader;
}
