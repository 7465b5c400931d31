#include "diff/options.h"

#include <string.h>

void diff_options_add(GPtrArray **list, const char *text)
{
    *list = *list ? *list : g_ptr_array_new();
    g_ptr_array_add(*list, (char *)text);
}

void diff_options_clear(struct diff_options *options)
{
    GPtrArray **lists[] = {
        &options->only,       &options->excluded,      &options->excluded_paths, &options->ignored_attributes,
        &options->bare_paths, &options->ignored_lines, &options->slices};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_clear_pointer(lists[i], g_ptr_array_unref);
    tolerances_clear(&options->tolerances);
}

bool any_glob_matches(const GPtrArray *globs, const char *path)
{
    for (guint i = 0; globs && i < globs->len; i++)
        if (glob_matches(globs->pdata[i], path))
            return true;
    return false;
}

bool any_path_equals(const GPtrArray *paths, const char *name)
{
    name += strspn(name, "/");
    for (guint i = 0; paths && i < paths->len; i++) {
        const char *path = (const char *)paths->pdata[i] + strspn(paths->pdata[i], "/");
        size_t length = 0;
        while (path[length] && path[length] == name[length])
            length++;
        if (!path[length + strspn(path + length, "/")] && !name[length + strspn(name + length, "/")])
            return true;
    }
    return false;
}

void diff_note_met(const struct diff_options *options, const char *text)
{
    if (options->met)
        g_hash_table_add(options->met, (char *)text);
}

bool diff_picks(const struct diff_options *options, const char *name, const struct datatype *type)
{
    bool is_picked = !options->only;
    for (guint i = 0; options->only && i < options->only->len; i++) {
        if (glob_matches(options->only->pdata[i], name)) {
            diff_note_met(options, options->only->pdata[i]);
            is_picked = true;
        }
    }
    for (guint i = 0; options->only && type && i < type->parts->len; i++) {
        const struct datatype *part = type->parts->pdata[i];
        g_autofree char *inner = part->name ? g_strconcat(name, ".", part->name, NULL) : g_strdup(name);
        is_picked |= diff_picks(options, inner, part);
    }
    return is_picked;
}

bool diff_wants(const struct diff_options *options, const char *owner, const char *name)
{
    if (any_glob_matches(options->excluded, name) || any_glob_matches(options->excluded, owner))
        return false;
    bool picks_owner = diff_picks(options, owner, NULL);
    return diff_picks(options, name, NULL) || picks_owner;
}
