/* NetCDF-4 stores each dimension as a dataset, its "scale". A variable's DIMENSION_LIST refers to the scales
 * of its axes, and a scale's REFERENCE_LIST refers back. A variable grows along an unlimited dimension only
 * as far as it was written. The dimension is as long as its longest variable, and the others read as fill
 * values. */
#include "io/hdf5/variable.h"

#include "io/conventions.h"
#include "io/hdf5/dataset.h"
#include "io/pieces.h"

#include <string.h>

struct h5_dimension {
    const char *name; /* interned, without its group */
    hsize_t length;   /* 0 unless it is an unlimited one of NetCDF */
};

static bool has_attribute(const struct object *object, const char *name)
{
    return object->attribute_count && H5Aexists(object->id, name) > 0;
}

static bool attribute_begins(const struct object *object, const char *name, const char *start)
{
    if (!has_attribute(object, name))
        return false;
    char text[64] = "";
    g_auto(h5_id) type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, sizeof text);
    g_auto(h5_id) id = H5Aopen(object->id, name, H5P_DEFAULT);
    g_auto(h5_id) space = H5Aget_space(id);
    return H5Sget_simple_extent_npoints(space) == 1 && H5Aread(id, type, text) >= 0 &&
           g_str_has_prefix(text, start);
}

static bool is_scale(const struct object *object)
{
    return attribute_begins(object, "CLASS", "DIMENSION_SCALE");
}

bool h5_is_netcdf(const struct object *root)
{
    return has_attribute(root, "_NCProperties");
}

bool h5_is_bare_dimension(const struct object *object)
{
    return attribute_begins(object, "NAME", "This is a netCDF dimension but not a netCDF variable");
}

bool h5_attribute_is_bookkeeping(const struct object *object, const char *attribute)
{
    /* Elsewhere these two are the user's own. */
    bool is_of_scales = g_str_equal(attribute, "CLASS") || g_str_equal(attribute, "NAME");
    return attribute_is_bookkeeping(attribute) || (is_of_scales && is_scale(object));
}

/* Returns 0 unless the axis is unlimited. */
static hsize_t unlimited_length(hid_t dataset, int axis)
{
    hsize_t extent[H5S_MAX_RANK], limit[H5S_MAX_RANK];
    g_auto(h5_id) space = H5Dget_space(dataset);
    bool has_axis = axis >= 0 && axis < H5Sget_simple_extent_dims(space, extent, limit);
    return has_axis && limit[axis] == H5S_UNLIMITED ? extent[axis] : 0;
}

static hsize_t longest_user(const struct object *scale)
{
    struct user {
        hobj_ref_t dataset;
        int axis;
    };
    g_auto(h5_id) type = H5Tcreate(H5T_COMPOUND, sizeof(struct user));
    H5Tinsert(type, "dataset", offsetof(struct user, dataset), H5T_STD_REF_OBJ);
    H5Tinsert(type, "dimension", offsetof(struct user, axis), H5T_NATIVE_INT);
    g_auto(h5_id) list = H5Aopen(scale->id, "REFERENCE_LIST", H5P_DEFAULT);
    g_auto(h5_id) space = H5Aget_space(list);
    size_t count = (size_t)MAX(H5Sget_simple_extent_npoints(space), 0);
    g_autofree struct user *users = g_try_new0(struct user, count);
    hsize_t longest = unlimited_length(scale->id, 0);
    if (!users || H5Aread(list, type, users) < 0)
        return longest;
    for (size_t i = 0; i < count; i++) {
        g_auto(h5_id) dataset = H5Rdereference2(scale->id, H5P_DEFAULT, H5R_OBJECT, &users[i].dataset);
        hsize_t length = unlimited_length(dataset, users[i].axis);
        longest = MAX(longest, length);
    }
    return longest;
}

static bool is_unlimited(const struct object *scale)
{
    hsize_t limit[H5S_MAX_RANK] = {0};
    g_auto(h5_id) space = H5Dget_space(scale->id);
    return H5Sget_simple_extent_dims(space, NULL, limit) > 0 && limit[0] == H5S_UNLIMITED;
}

/* Finding a name takes a search of the file, and a length a visit to each variable, so both are kept. */
static const struct h5_dimension *dimension_of(const struct object *scale)
{
    static GHashTable *known;
    if (!known)
        known = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *key =
        g_strdup_printf("%u %" G_GUINT64_FORMAT, scale->identity.file, scale->identity.address);
    struct h5_dimension *dimension = g_hash_table_lookup(known, key);
    if (dimension)
        return dimension;
    char path[1024] = "";
    H5Iget_name(scale->id, path, sizeof path);
    const char *slash = strrchr(path, '/');
    dimension = g_new0(struct h5_dimension, 1);
    dimension->name = slash ? g_intern_string(slash + 1) : NULL;
    bool is_of_netcdf = has_attribute(scale, "_Netcdf4Dimid") || h5_is_bare_dimension(scale);
    dimension->length = is_of_netcdf && is_unlimited(scale) ? longest_user(scale) : 0;
    g_hash_table_insert(known, g_steal_pointer(&key), dimension);
    return dimension;
}

/* Leaves NULL for an axis without a scale. */
static void find_dimensions(const struct object *object, int rank, const struct h5_dimension **dimensions)
{
    if (!has_attribute(object, "DIMENSION_LIST")) {
        if (rank == 1 && is_scale(object))
            dimensions[0] = dimension_of(object);
        return;
    }
    hvl_t scales[H5S_MAX_RANK] = {{0}};
    g_auto(h5_id) type = H5Tvlen_create(H5T_STD_REF_OBJ);
    g_auto(h5_id) list = H5Aopen(object->id, "DIMENSION_LIST", H5P_DEFAULT);
    g_auto(h5_id) space = H5Aget_space(list);
    if (H5Sget_simple_extent_npoints(space) != rank || H5Aread(list, type, scales) < 0)
        return;
    for (int axis = 0; axis < rank; axis++) {
        struct object scale = {0};
        if (scales[axis].len &&
            object_adopt(&scale, H5Rdereference2(object->id, H5P_DEFAULT, H5R_OBJECT, scales[axis].p)))
            dimensions[axis] = dimension_of(&scale);
        object_clear(&scale);
        H5free_memory(scales[axis].p);
    }
}

static struct reader *padded(struct reader *stored, const struct object *object, const struct box *whole,
                             GError **error)
{
    g_autofree uint8_t *fill = g_malloc0(stored->type->size);
    g_auto(h5_id) creation = H5Dget_create_plist(object->id);
    if (!stored->type->indirect)
        H5Pget_fill_value(creation, h5_stored_type(stored), fill);
    g_autoptr(Placement) placement = placement_new(whole);
    placement_add(placement, &stored->whole);
    g_autoptr(GPtrArray) pieces = g_ptr_array_new();
    g_ptr_array_add(pieces, stored);
    return pieces_placed(placement, pieces, fill, error);
}

static struct reader *open_attribute(const void *object, const char *name)
{
    return has_attribute(object, name) ? h5_open_attribute(object, name, NULL) : NULL;
}

struct reader *h5_as_variable(struct reader *stored, const struct object *object, GError **error)
{
    if (!object->attribute_count)
        return reader_ref(stored);
    const struct h5_dimension *dimensions[H5S_MAX_RANK] = {NULL};
    struct box whole = stored->whole;
    find_dimensions(object, whole.rank, dimensions);
    for (int axis = 0; axis < whole.rank; axis++) {
        if (dimensions[axis]) {
            reader_name_axis(stored, axis, dimensions[axis]->name);
            whole.count[axis] = MAX(whole.count[axis], dimensions[axis]->length);
        }
    }
    g_autoptr(Reader) full =
        box_equal(&whole, &stored->whole) ? reader_ref(stored) : padded(stored, object, &whole, error);
    return full ? conventions_apply(full, open_attribute, object) : NULL;
}
