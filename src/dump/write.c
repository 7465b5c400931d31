#include "base/output.h"
#include "dump/datasets.h"
#include "dump/dump.h"
#include "dump/layout.h"
#include "dump/own_file.h"
#include "stats/stats.h"

#include <glib/gstdio.h>

/* HDF5 stores all bytes of a struct as they are. So only those that hold a member's value are copied, which
 * for a long double are its first, and the rest are zero. */
static bool write_stats(hid_t owner, const char *name, const void *stats)
{
    g_auto(h5_id) type = layout_stats_type();
    char stored[sizeof(struct stats)] = {0};
    for (int i = 0; i < H5Tget_nmembers(type); i++) {
        g_auto(h5_id) member = H5Tget_member_type(type, (unsigned)i);
        size_t offset = H5Tget_member_offset(type, (unsigned)i);
        size_t size = H5Tget_class(member) == H5T_FLOAT ? H5Tget_precision(member) / 8 : H5Tget_size(member);
        memcpy(stored + offset, (const char *)stats + offset, size);
    }
    return attribute_write_scalar(owner, name, type, stored);
}

static bool write_fields(hid_t group, const struct dump_field *fields, const void *owner);

static bool write_list(hid_t parent, const struct dump_field *field, GArray *list)
{
    g_auto(h5_id) group = H5Gcreate2(parent, field->name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    for (guint i = 0; i < list->len; i++) {
        g_autofree char *name = g_strdup_printf("%u", i);
        g_auto(h5_id) entry = H5Gcreate2(group, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
        if (!write_fields(entry, field->members, list->data + (size_t)i * g_array_get_element_size(list)))
            return false;
    }
    return group >= 0;
}

static bool write_field(hid_t group, const struct dump_field *field, const void *member)
{
    switch (field->kind) {
    case FIELD_TEXT: return attribute_write_text(group, field->name, *(char *const *)member);
    case FIELD_TEXTS: return attribute_write_texts(group, field->name, *(GPtrArray *const *)member);
    case FIELD_FLAG:
        return attribute_write_scalar(group, field->name, H5T_NATIVE_UINT8,
                                      &(uint8_t){*(const bool *)member});
    case FIELD_UNSIGNED: return attribute_write_scalar(group, field->name, H5T_NATIVE_UINT, member);
    case FIELD_COUNT: return attribute_write_scalar(group, field->name, H5T_NATIVE_UINT64, member);
    case FIELD_INT: return attribute_write_scalar(group, field->name, H5T_NATIVE_INT, member);
    case FIELD_REAL: return attribute_write_scalar(group, field->name, H5T_NATIVE_DOUBLE, member);
    case FIELD_CHOICE:
        return attribute_write_text(group, field->name, field->choice_name(*(const unsigned *)member));
    case FIELD_STATS: return write_stats(group, field->name, member);
    default: return write_list(group, field, *(GArray *const *)member);
    }
}

static bool write_fields(hid_t group, const struct dump_field *fields, const void *owner)
{
    for (const struct dump_field *field = fields; field->name; field++)
        if (!write_field(group, field, (const char *)owner + field->offset))
            return false;
    return true;
}

/* The entry lists the groups that hold the array, so that the reader notices one that has gone. */
static bool write_array(hid_t file, guint index, const struct recorded_array *array)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    for (const struct dump_part *part = array_parts; part < array_parts + PART_COUNT; part++) {
        const void *values = G_STRUCT_MEMBER(void *, array, (glong)part->offset);
        if (!values)
            continue;
        g_ptr_array_add(groups, (char *)part->group);
        if (!dataset_write(file, part->group, array->name, h5_native_type(part_type(part, array)),
                           &array->shape, values))
            return false;
    }
    if (array->growth->len) {
        g_auto(h5_id) type = layout_growth_type();
        g_ptr_array_add(groups, "growth");
        if (!dataset_write(file, "growth", array->name, type, &(struct shape){1, {array->growth->len}},
                           array->growth->data))
            return false;
    }
    g_autofree char *path = g_strdup_printf("/arrays/%u", index);
    g_auto(h5_id) entry = H5Gopen2(file, path, H5P_DEFAULT);
    g_auto(h5_id) axes = H5Screate_simple(1, &(hsize_t){(hsize_t)array->shape.rank}, NULL);
    return attribute_write_texts(entry, "groups", groups) &&
           attribute_write(entry, "shape", H5T_NATIVE_UINT64, axes, array->shape.extent);
}

static bool write_record(hid_t file, const void *contents)
{
    const struct record *record = contents;
    bool written = write_fields(file, record_fields, record);
    for (guint i = 0; written && i < record->arrays->len; i++)
        written = write_array(file, i, &g_array_index(record->arrays, struct recorded_array, i));
    return written;
}

static bool may_replace(const char *path, GError **error)
{
    GStatBuf status;
    return g_stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
           dump_is_dump(path) ||
           fail(error,
                "%s exists and is not a readable fpcompare dump; remove it, or name another file with -o",
                path);
}

bool dump_check(const char *path, GError **error)
{
    return may_replace(path, error) && output_check(path, error);
}

bool dump_write(const struct record *record, const char *path, GError **error)
{
    struct own_format format = {DUMP_MARK, DUMP_VERSION};
    return may_replace(path, error) && own_file_write(path, format, write_record, record, error);
}
