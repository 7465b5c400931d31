/* Datasets, attributes and named types. */
#include "diff/traversal.h"

#include "diff/arrays.h"
#include "io/hdf5/dataset.h"
#include "io/hdf5/type.h"
#include "io/hdf5/variable.h"

#include <string.h>

/* The objects whose elements or attributes hold references. */
struct holders {
    struct traversal *traversal;
    const struct object *object;
};

static void queue_references(void *data, const char *name, const struct datatype *const type[SIDES],
                             const uint8_t *const element[SIDES])
{
    const struct holders *holders = data;
    if (reference_is_null(type[A], element[A]) && reference_is_null(type[B], element[B]))
        return;
    defer_references(holders->traversal, name, reference_new(&holders->object[A], type[A], element[A]),
                     reference_new(&holders->object[B], type[B], element[B]));
}

/* `attribute` is NULL for the datasets themselves. Returns whether either side was unpacked. */
static bool compare_stored(struct traversal *traversal, const struct object object[SIDES],
                           const char *attribute, const char *name)
{
    struct array_sides sides = {.name = name,
                                .attribute = attribute,
                                .has_loose_shape = traversal->is_netcdf,
                                .on_references = queue_references,
                                .data = &(struct holders){traversal, object}};
    struct reader *stored[SIDES] = {NULL, NULL};
    g_autoptr(GError) error = NULL;
    for (int side = A; side < SIDES && !error; side++) {
        stored[side] = attribute ? h5_open_attribute(&object[side], attribute, &error)
                                 : h5_open_dataset(&object[side], &error);
        if (stored[side]) {
            stored[side]->meaning.is_netcdf = traversal->is_netcdf;
            sides.reader[side] =
                attribute ? reader_ref(stored[side]) : h5_as_variable(stored[side], &object[side], &error);
        }
        if (error)
            comparison_fail(traversal->comparison, side, name, error->message);
    }
    const bool are_open = sides.reader[A] && sides.reader[B];
    const bool is_unpacked =
        are_open && (sides.reader[A]->meaning.is_unpacked || sides.reader[B]->meaning.is_unpacked);
    if (are_open) {
        compare_arrays(traversal->comparison, &sides);
        const hid_t a = h5_stored_type(stored[A]), b = h5_stored_type(stored[B]);
        if (H5Tcommitted(a) > 0 && H5Tcommitted(b) > 0)
            defer_types(traversal, name, a, b);
    }
    for (int side = A; side < SIDES; side++) {
        reader_unref(sides.reader[side]);
        reader_unref(stored[side]);
    }
    return is_unpacked;
}

void compare_datasets(struct traversal *traversal, const struct object object[SIDES], const char *name,
                      bool *is_unpacked)
{
    *is_unpacked = compare_stored(traversal, object, NULL, name);
}

void compare_named_types(struct traversal *traversal, const struct object object[SIDES], const char *name)
{
    struct datatype *type[SIDES] = {NULL, NULL};
    g_autoptr(GError) error = NULL;
    for (int side = A; side < SIDES && !error; side++)
        if (!(type[side] = h5_read_type(object[side].id, &error)))
            comparison_fail(traversal->comparison, side, name, error->message);
    if (!error && !datatype_equivalent(type[A], type[B]))
        diff_add_finding(traversal->comparison->result, FINDING_TYPE, name, "the named types differ");
    datatype_unref(type[A]);
    datatype_unref(type[B]);
}

static bool is_bookkeeping(const struct traversal *traversal, const struct object object[SIDES],
                           const char *attribute)
{
    /* MATLAB notes there the serial name of what a reference leads to. */
    return (traversal->by_reference && g_str_equal(attribute, "H5PATH")) ||
           h5_attribute_is_bookkeeping(&object[A], attribute) ||
           h5_attribute_is_bookkeeping(&object[B], attribute);
}

static GPtrArray *list_attributes(struct traversal *traversal, const struct object *object, int side,
                                  const char *name)
{
    GPtrArray *names = object_attributes(object);
    if (!names) {
        g_autoptr(GError) error = NULL;
        h5_fail(&error, "has attributes that are damaged or need a newer HDF5");
        comparison_fail(traversal->comparison, side, name, error->message);
    }
    return names;
}

void compare_attributes(struct traversal *traversal, const struct object object[SIDES], const char *name,
                        bool is_unpacked)
{
    const struct diff_options *options = traversal->comparison->options;
    if ((!object[A].attribute_count && !object[B].attribute_count) || options->no_attributes ||
        traversal_names_path(traversal, options->bare_paths, name))
        return;
    g_autoptr(GPtrArray) a = list_attributes(traversal, &object[A], A, name);
    g_autoptr(GPtrArray) b = a ? list_attributes(traversal, &object[B], B, name) : NULL;
    for (guint i = 0, j = 0; b && (i < a->len || j < b->len);) {
        int order = i == a->len ? 1 : -1;
        if (i < a->len && j < b->len)
            order = strcmp(a->pdata[i], b->pdata[j]);
        const char *attribute = order <= 0 ? a->pdata[i] : b->pdata[j];
        i += order <= 0;
        j += order >= 0;
        g_autofree char *full = g_strconcat(name, "@", attribute, NULL);
        if (is_bookkeeping(traversal, object, attribute) ||
            !attribute_counts(options, attribute, full, is_unpacked))
            continue;
        if (order == 0)
            compare_stored(traversal, object, attribute, full);
        else
            diff_add_only_in(traversal->comparison->result, order < 0 ? A : B, full, "an attribute");
    }
}
