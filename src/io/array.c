/* A whole dataset in memory, for a case. */
#include "io/h5.h"

#include "error.h"
#include "io/sources.h"

static H5T_conv_ret_t refuse_loss(H5T_conv_except_t kind G_GNUC_UNUSED, hid_t from G_GNUC_UNUSED,
                                  hid_t to G_GNUC_UNUSED, void *source G_GNUC_UNUSED,
                                  void *target G_GNUC_UNUSED, void *lost)
{
    *(bool *)lost = true;
    return H5T_CONV_UNHANDLED;
}

static bool read_shape(hid_t dataset, struct shape *shape, GError **error)
{
    g_auto(h5_id) stored = H5Dget_type(dataset);
    g_auto(h5_id) space = H5Dget_space(dataset);
    H5T_class_t class = H5Tget_class(stored);
    if ((class != H5T_FLOAT && class != H5T_INTEGER && class != H5T_ENUM) ||
        H5Sget_simple_extent_type(space) == H5S_NULL)
        return fail(error, "is not an array of plain numbers");
    hsize_t extent[H5S_MAX_RANK] = {1};
    int rank = H5Sget_simple_extent_dims(space, extent, NULL);
    if (rank < 0 || rank > SHAPE_MAX_RANK)
        return fail(error, "has more than %d dimensions", SHAPE_MAX_RANK);
    *shape = (struct shape){.rank = MAX(rank, 1)};
    size_t bytes = sizeof(double);
    for (int axis = 0; axis < shape->rank; axis++) {
        shape->extent[axis] = extent[axis];
        if (!g_size_checked_mul(&bytes, bytes, extent[axis]))
            return fail(error, "does not fit in memory");
    }
    return true;
}

static bool read_values(hid_t dataset, hid_t access, enum element_type type, struct shape *shape,
                        void **values, GError **error)
{
    g_auto(h5_id) creation = H5Dget_create_plist(dataset);
    if (!read_shape(dataset, shape, error) || !h5_check_sources(dataset, creation, access, NULL, error))
        return false;
    *values = g_try_malloc0_n(MAX(shape_count(shape), 1), element_size(type));
    if (!*values)
        return fail(error, "does not fit in memory");
    bool lost = false;
    g_auto(h5_id) transfer = H5Pcreate(H5P_DATASET_XFER);
    if (!element_is_float(type))
        H5Pset_type_conv_cb(transfer, refuse_loss, &lost);
    if (H5Dread(dataset, h5_native_type(type), H5S_ALL, H5S_ALL, transfer, *values) < 0)
        return h5_fail_to_read(dataset, error);
    if (H5Pget_layout(creation) == H5D_VIRTUAL && !h5_check_sources_were_read(error))
        return false;
    return !lost || fail(error, "has values that %s cannot hold", element_name(type));
}

static void *read_array(const char *path, const char *name, enum element_type type, struct shape *shape,
                        GError **error)
{
    g_auto(h5_id) file = h5_open(path, error);
    if (file < 0)
        return NULL;
    g_auto(h5_id) access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_efile_prefix(access, "${ORIGIN}");
    g_auto(h5_id) dataset = H5Dopen2(file, name, access);
    if (dataset < 0) {
        h5_fail(error, "%s: cannot open a dataset %s", path, name);
        g_autofree char *hint = h5_suggest(file, name);
        if (*hint) {
            g_clear_error(error);
            fail(error, "%s has no dataset %s%s", path, name, hint);
        }
        return NULL;
    }
    void *values = NULL;
    if (read_values(dataset, access, type, shape, &values, error))
        return values;
    g_prefix_error(error, "%s: %s ", path, name);
    g_free(values);
    return NULL;
}

void *h5_read_array(const char *path, const char *name, enum element_type type, struct shape *shape,
                    GError **error)
{
    h5_guard(path);
    void *values = read_array(path, name, type, shape, error);
    h5_guard(NULL);
    return values;
}
