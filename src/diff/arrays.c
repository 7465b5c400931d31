/* Datasets, attributes and named types. */
#include "diff/stream.h"
#include "diff/walk.h"
#include "io/decode.h"

#include <math.h>
#include <string.h>

enum { MAX_FILL_SIZE = 16 };

/* Where an array match has got its arrays from. */
struct source {
    struct walk *walk;
    const struct object *object;
};

static void queue_references(void *data, const char *name, const struct datatype *const type[SIDES],
                             const uint8_t *const element[SIDES])
{
    const struct source *source = data;
    if (reference_is_null(type[A], element[A]) && reference_is_null(type[B], element[B]))
        return;
    walk_queue_references(source->walk, name, reference_new(&source->object[A], type[A], element[A]),
                          reference_new(&source->object[B], type[B], element[B]));
}

static char *describe_shape(const struct reader *reader)
{
    uint64_t extent[H5S_MAX_RANK];
    for (int axis = 0; axis < reader->whole.rank; axis++)
        extent[axis] = reader->whole.count[axis];
    return reader->null ? g_strdup("null") : shape_text(reader->whole.rank, extent);
}

static bool shapes_agree(const struct array_match *match)
{
    const struct box *a = &match->reader[A].whole, *b = &match->reader[B].whole;
    if (box_equal(a, b) && match->reader[A].null == match->reader[B].null)
        return true;
    bool reversed = a->rank == b->rank && a->rank > 1;
    for (int axis = 0; reversed && axis < a->rank; axis++)
        reversed = a->count[axis] == b->count[a->rank - 1 - axis];
    g_autofree char *in_a = describe_shape(&match->reader[A]), *in_b = describe_shape(&match->reader[B]);
    diff_add_finding(match->result, FINDING_SHAPE, match->name, "the shape is %s in A, %s in B%s", in_a, in_b,
                     reversed ? "; one may be the transpose, as between Fortran and C order" : "");
    return false;
}

static bool read_single(const struct object *object, const char *attribute, hid_t type, void *value)
{
    if (!object->attribute_count || H5Aexists(object->id, attribute) <= 0)
        return false;
    g_auto(h5_id) id = H5Aopen(object->id, attribute, H5P_DEFAULT);
    g_auto(h5_id) space = H5Aget_space(id);
    return H5Sget_simple_extent_npoints(space) == 1 && H5Aread(id, type, value) >= 0;
}

/* HDF5 turns a value that the type cannot hold into the nearest that it can, which may well be data. */
static bool read_declared_fill(const struct object *object, const struct reader *reader, uint8_t *fill)
{
    double declared, held;
    if (!read_single(object, "_FillValue", H5T_NATIVE_DOUBLE, &declared) ||
        !read_single(object, "_FillValue", reader->stored_type, fill))
        return false;
    _Alignas(16) uint8_t converted[MAX_FILL_SIZE];
    memcpy(converted, fill, reader->type->size);
    H5Tconvert(reader->stored_type, H5T_NATIVE_DOUBLE, 1, converted, NULL, H5P_DEFAULT);
    memcpy(&held, converted, sizeof held);
    return held == declared || (reader->type->kind == DATATYPE_FLOAT && (isnormal(held) || isnan(held)));
}

/* A side that declares none takes the other's, so that equal values stay equal. NaN needs no mark: against a
 * number it is a mismatch anyway. */
static bool read_fill(const struct walk *walk, int side, const struct object object[SIDES],
                      const struct reader *reader, uint8_t *fill)
{
    const struct datatype *type = reader->type;
    if (type->kind != DATATYPE_FLOAT && type->kind != DATATYPE_INTEGER)
        return false;
    if (read_declared_fill(&object[side], reader, fill) || read_declared_fill(&object[!side], reader, fill))
        return decode_number(type, fill).kind != NUMBER_NAN;
    const double netcdf_default = 9.9692099683868690e+36;
    memcpy(fill, &netcdf_default, sizeof netcdf_default);
    return walk->is_netcdf && type->format.emax >= FORMAT_F32.emax &&
           H5Tconvert(H5T_NATIVE_DOUBLE, reader->stored_type, 1, fill, NULL, H5P_DEFAULT) >= 0;
}

static void compare_matched(struct walk *walk, const struct object object[SIDES], struct array_match *match)
{
    match_types(match);
    _Alignas(16) uint8_t fill[SIDES][MAX_FILL_SIZE];
    for (int side = A; match->origin == FROM_DATASET && match->pairing && side < SIDES; side++)
        if (read_fill(walk, side, object, &match->reader[side], fill[side]))
            g_array_index(match->leaves, struct leaf, 0).fill[side] = fill[side];
    int side = A;
    g_autoptr(GError) error = NULL;
    if (!stream_arrays(match, &side, &error))
        walk_fail(walk, side, match->name, error->message);
    match_finish(match, !error);
}

static bool borrows(struct walk *walk, const struct array_match *match)
{
    for (int side = A; side < SIDES; side++) {
        const GPtrArray *files = match->reader[side].other_files;
        for (guint i = 0; files && i < files->len; i++)
            if (walk_borrows(walk, side, files->pdata[i], match->name))
                return true;
    }
    return false;
}

static void compare_arrays(struct walk *walk, const struct object object[SIDES], const hid_t id[SIDES],
                           const char *name, bool exact)
{
    struct source source = {walk, object};
    struct array_match match = {.options = walk->options,
                                .result = walk->result,
                                .name = name,
                                .origin = id[A] == object[A].id ? FROM_DATASET : FROM_ATTRIBUTE,
                                .exact = exact,
                                .on_references = queue_references,
                                .data = &source};
    g_autoptr(GError) error = NULL;
    for (int side = A; side < SIDES && !error; side++)
        if (!reader_open(&match.reader[side], &object[side], id[side], &error))
            walk_fail(walk, side, name, error->message);
    const struct reader *a = &match.reader[A], *b = &match.reader[B];
    if (!error && !borrows(walk, &match) && shapes_agree(&match)) {
        compare_matched(walk, object, &match);
        if (H5Tcommitted(a->stored_type) > 0 && H5Tcommitted(b->stored_type) > 0)
            walk_queue_types(walk, name, a->stored_type, b->stored_type);
    }
    reader_clear(&match.reader[A]);
    reader_clear(&match.reader[B]);
}

void compare_datasets(struct walk *walk, const struct object object[SIDES], const char *name)
{
    compare_arrays(walk, object, (hid_t[]){object[A].id, object[B].id}, name, false);
}

void compare_named_types(struct walk *walk, const struct object object[SIDES], const char *name)
{
    struct datatype *type[SIDES] = {NULL, NULL};
    g_autoptr(GError) error = NULL;
    for (int side = A; side < SIDES && !error; side++)
        if (!(type[side] = datatype_new(object[side].id, &error)))
            walk_fail(walk, side, name, error->message);
    if (!error && !datatype_equivalent(type[A], type[B]))
        diff_add_finding(walk->result, FINDING_TYPE, name, "the named types differ");
    datatype_free(type[A]);
    datatype_free(type[B]);
}

static bool is_dimension_scale(const struct object *object)
{
    char class[32] = "";
    g_auto(h5_id) text = H5Tcopy(H5T_C_S1);
    H5Tset_size(text, sizeof class);
    return read_single(object, "CLASS", text, class) && g_str_equal(class, "DIMENSION_SCALE");
}

static bool is_ignored(const struct walk *walk, const struct object object[SIDES], const char *attribute,
                       const char *name)
{
    static const char *const bookkeeping[] = {"_NCProperties",  "_Netcdf4Dimid",  "_Netcdf4Coordinates",
                                              "DIMENSION_LIST", "REFERENCE_LIST", NULL};
    /* Elsewhere these two are the user's own. */
    if (g_str_equal(attribute, "CLASS") || g_str_equal(attribute, "NAME"))
        if (is_dimension_scale(&object[A]) || is_dimension_scale(&object[B]))
            return true;
    /* MATLAB notes there the serial name of what a reference leads to. */
    if (walk->by_reference && g_str_equal(attribute, "H5PATH"))
        return true;
    return g_strv_contains(bookkeeping, attribute) ||
           any_glob_matches(walk->options->ignored_attributes, attribute) ||
           any_glob_matches(walk->options->ignored_attributes, name) ||
           any_glob_matches(walk->options->excluded, name);
}

static void compare_attribute(struct walk *walk, const struct object object[SIDES], const char *attribute,
                              const char *name)
{
    /* These say what every value of the dataset means, so a tolerance for values does not cover them. */
    static const char *const exact[] = {"scale_factor", "add_offset", "_FillValue", "missing_value", NULL};
    hid_t id[SIDES] = {0, 0};
    g_autoptr(GError) error = NULL;
    for (int side = A; side < SIDES && !error; side++) {
        id[side] = H5Aopen(object[side].id, attribute, H5P_DEFAULT);
        if (id[side] < 0) {
            h5_fail(&error, "cannot be opened");
            walk_fail(walk, side, name, error->message);
        }
    }
    if (!error)
        compare_arrays(walk, object, id, name, g_strv_contains(exact, attribute));
    h5_release(id[A]);
    h5_release(id[B]);
}

static GPtrArray *list_attributes(struct walk *walk, const struct object *object, int side, const char *name)
{
    GPtrArray *names = object_attributes(object);
    if (!names) {
        g_autoptr(GError) error = NULL;
        h5_fail(&error, "has attributes that are damaged or need a newer HDF5");
        walk_fail(walk, side, name, error->message);
    }
    return names;
}

void compare_attributes(struct walk *walk, const struct object object[SIDES], const char *name)
{
    if ((!object[A].attribute_count && !object[B].attribute_count) || walk->options->no_attributes ||
        walk_names_path(walk, walk->options->bare_paths, name))
        return;
    g_autoptr(GPtrArray) a = list_attributes(walk, &object[A], A, name);
    g_autoptr(GPtrArray) b = a ? list_attributes(walk, &object[B], B, name) : NULL;
    for (guint i = 0, j = 0; b && (i < a->len || j < b->len);) {
        int order = i == a->len ? 1 : j == b->len ? -1 : strcmp(a->pdata[i], b->pdata[j]);
        const char *attribute = order <= 0 ? a->pdata[i] : b->pdata[j];
        i += order <= 0;
        j += order >= 0;
        g_autofree char *full = g_strconcat(name, "@", attribute, NULL);
        if (is_ignored(walk, object, attribute, full))
            continue;
        if (order == 0)
            compare_attribute(walk, object, attribute, full);
        else
            diff_add_only_in(walk->result, order < 0 ? A : B, full, "an attribute");
    }
}
