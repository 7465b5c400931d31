#include "dump/dump.h"
#include "dump/layout.h"
#include "dump/own_file.h"

static bool read_choice(hid_t owner, const struct dump_field *field, unsigned *value)
{
    g_autofree char *text = attribute_read_text(owner, field->name);
    for (*value = 0; text && field->choice_name(*value); ++*value)
        if (g_str_equal(text, field->choice_name(*value)))
            return true;
    return false;
}

static bool read_flag(hid_t owner, const char *name, bool *flag)
{
    unsigned number = 0;
    bool read = attribute_read_number(owner, name, H5T_NATIVE_UINT, &number);
    *flag = number != 0;
    return read;
}

static bool read_stats(hid_t owner, const char *name, void *stats)
{
    g_auto(h5_id) type = layout_stats_type();
    return attribute_read_number(owner, name, type, stats);
}

static bool read_attribute(hid_t group, const struct dump_field *field, void *member)
{
    switch (field->kind) {
    case FIELD_TEXT:
        *(char **)member = attribute_read_text(group, field->name);
        return *(char **)member || H5Aexists(group, field->name) == 0;
    case FIELD_TEXTS: return attribute_read_texts(group, field->name, *(GPtrArray **)member);
    case FIELD_FLAG: return read_flag(group, field->name, member);
    case FIELD_UNSIGNED: return attribute_read_number(group, field->name, H5T_NATIVE_UINT, member);
    case FIELD_COUNT: return attribute_read_number(group, field->name, H5T_NATIVE_UINT64, member);
    case FIELD_INT: return attribute_read_number(group, field->name, H5T_NATIVE_INT, member);
    case FIELD_REAL: return attribute_read_number(group, field->name, H5T_NATIVE_DOUBLE, member);
    case FIELD_STATS: return read_stats(group, field->name, member);
    default: return read_choice(group, field, member);
    }
}

static bool read_fields(hid_t group, const struct dump_field *fields, void *owner, GError **error);

static bool read_list(hid_t parent, const struct dump_field *field, void *owner, GError **error)
{
    g_auto(h5_id) group = H5Gopen2(parent, field->name, H5P_DEFAULT);
    H5G_info_t info;
    if (H5Gget_info(group, &info) < 0)
        return fail(error, "the group '%s' cannot be read", field->name);
    for (unsigned i = 0; i < info.nlinks; i++) {
        g_autofree char *name = g_strdup_printf("%u", i);
        g_auto(h5_id) entry = H5Gopen2(group, name, H5P_DEFAULT);
        if (!read_fields(entry, field->members, field->append(owner), error)) {
            g_prefix_error(error, "in %s/%s, ", field->name, name);
            return false;
        }
    }
    return true;
}

/* A look-up that fails counts as stored, so that reading it reports the damage. */
static bool is_stored(hid_t group, const struct dump_field *field)
{
    if (field->kind == FIELD_LIST)
        return H5Lexists(group, field->name, H5P_DEFAULT) != 0;
    return H5Aexists(group, field->name) != 0;
}

static bool read_fields(hid_t group, const struct dump_field *fields, void *owner, GError **error)
{
    for (const struct dump_field *field = fields; field->name; field++) {
        if (field->is_optional && !is_stored(group, field))
            continue;
        if (field->kind == FIELD_LIST && !read_list(group, field, owner, error))
            return false;
        if (field->kind != FIELD_LIST && !read_attribute(group, field, (char *)owner + field->offset))
            return fail(error, "the attribute '%s' cannot be read", field->name);
    }
    return true;
}

static bool has_shape(hid_t dataset, const struct shape *shape)
{
    g_auto(h5_id) space = H5Dget_space(dataset);
    hsize_t extent[H5S_MAX_RANK];
    bool same = H5Sget_simple_extent_dims(space, extent, NULL) == shape->rank;
    for (int axis = 0; same && axis < shape->rank; axis++)
        same = extent[axis] == shape->extent[axis];
    return same;
}

static bool has_type(hid_t dataset, hid_t type)
{
    g_auto(h5_id) stored = H5Dget_type(dataset);
    g_auto(h5_id) native = H5Tget_native_type(stored, H5T_DIR_ASCEND);
    return H5Tequal(stored, type) > 0 || H5Tequal(native, type) > 0;
}

/* Returns the values, of `type` and `shape`; free them with g_free. */
static void *read_dataset(hid_t dataset, const char *path, hid_t type, const struct shape *shape,
                          GError **error)
{
    size_t bytes = H5Tget_size(type);
    bool fits = true;
    for (int axis = 0; axis < shape->rank; axis++)
        fits = fits && g_size_checked_mul(&bytes, bytes, shape->extent[axis]);
    void *values = NULL;
    if (dataset < 0)
        fail(error, "%s is missing or cannot be opened", path);
    else if (!has_shape(dataset, shape) || !has_type(dataset, type))
        fail(error, "%s has another shape or type than its array", path);
    else if (!fits || !(values = g_try_malloc0(MAX(bytes, 1))))
        fail(error, "%s does not fit in memory", path);
    else if (H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0)
        return values;
    else
        h5_fail(error, "%s cannot be read", path);
    g_free(values);
    return NULL;
}

static bool read_part(hid_t file, const struct dump_part *part, struct recorded_array *array, GError **error)
{
    g_autofree char *path = layout_dataset_path(part->group, array->name);
    g_auto(h5_id) dataset = H5Dopen2(file, path, H5P_DEFAULT);
    void *values = read_dataset(dataset, path, h5_native_type(part_type(part, array)), &array->shape, error);
    memcpy((char *)array + part->offset, &values, sizeof values);
    return values != NULL;
}

static bool read_growth(hid_t file, struct recorded_array *array, GError **error)
{
    g_autofree char *path = layout_dataset_path("growth", array->name);
    g_auto(h5_id) dataset = H5Dopen2(file, path, H5P_DEFAULT);
    g_auto(h5_id) space = H5Dget_space(dataset);
    g_auto(h5_id) type = layout_growth_type();
    guint length = (guint)H5Sget_simple_extent_npoints(space);
    g_autofree void *samples = read_dataset(dataset, path, type, &(struct shape){1, {length}}, error);
    if (samples)
        g_array_append_vals(array->growth, samples, length);
    return samples != NULL;
}

static bool read_array(hid_t file, guint index, struct recorded_array *array, GError **error)
{
    g_autofree char *path = g_strdup_printf("/arrays/%u", index);
    g_auto(h5_id) entry = H5Gopen2(file, path, H5P_DEFAULT);
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(g_free);
    array->shape.rank =
        (int)attribute_read_numbers(entry, "shape", H5T_NATIVE_UINT64, array->shape.extent, SHAPE_MAX_RANK);
    if (!array->name || array->shape.rank < 0 || !attribute_read_texts(entry, "groups", groups))
        return fail(error, "%s cannot be read", path);
    for (const struct dump_part *part = array_parts; part < array_parts + PART_COUNT; part++)
        if (g_ptr_array_find_with_equal_func(groups, part->group, g_str_equal, NULL) &&
            !read_part(file, part, array, error))
            return false;
    return !g_ptr_array_find_with_equal_func(groups, "growth", g_str_equal, NULL) ||
           read_growth(file, array, error);
}

static bool read_record(hid_t file, struct record *record, GError **error)
{
    if (!read_fields(file, record_fields, record, error))
        return false;
    for (guint i = 0; i < record->arrays->len; i++)
        if (!read_array(file, i, &g_array_index(record->arrays, struct recorded_array, i), error))
            return false;
    return record->name || fail(error, "the attribute 'name' is missing");
}

static bool check_format(hid_t file, const char *path, GError **error)
{
    unsigned version = own_file_version(file);
    htri_t has_mark = H5Aexists(file, "format");
    if (has_mark >= 0 && !own_file_bears(file, DUMP_MARK))
        return fail(error, "%s: not a dump of 'fpcompare run'; 'fpcompare diff' compares other files", path);
    if (version == 0)
        return fail(error, "%s: damaged: its format version cannot be read", path);
    return version <= DUMP_VERSION ||
           fail(error, "%s: a dump of format %u, and this fpcompare reads format %d; use a newer one", path,
                version, DUMP_VERSION);
}

static char *text_of_dump(const char *path, const char *attribute)
{
    g_auto(h5_id) file = h5_has_signature(path) ? h5_open(path, NULL) : H5I_INVALID_HID;
    return file >= 0 && own_file_bears(file, DUMP_MARK) ? attribute_read_text(file, attribute) : NULL;
}

char *dump_read_text(const char *path, const char *attribute)
{
    h5_guard(path);
    char *text = text_of_dump(path, attribute);
    h5_guard(NULL);
    return text;
}

bool dump_is_dump(const char *path)
{
    g_autofree char *mark = dump_read_text(path, "format");
    return mark != NULL;
}

static struct record *read_dump(const char *path, GError **error)
{
    g_auto(h5_id) file = h5_open(path, error);
    if (file < 0 || !check_format(file, path, error))
        return NULL;
    struct record *record = record_new();
    if (read_record(file, record, error))
        return record;
    g_prefix_error(error, "%s: damaged dump: ", path);
    record_free(record);
    return NULL;
}

struct record *dump_read(const char *path, GError **error)
{
    h5_guard(path);
    struct record *record = read_dump(path, error);
    h5_guard(NULL);
    return record;
}
