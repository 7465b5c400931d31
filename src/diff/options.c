#include "diff/options.h"

void diff_options_add(GPtrArray **list, const char *text)
{
    *list = *list ? *list : g_ptr_array_new();
    g_ptr_array_add(*list, (char *)text);
}

void diff_options_clear(struct diff_options *options)
{
    GPtrArray **lists[] = {&options->only,           &options->excluded,
                           &options->excluded_paths, &options->ignored_attributes,
                           &options->bare_paths,     &options->ignored_lines};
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

bool diff_wants(const struct diff_options *options, const char *owner, const char *name)
{
    if (any_glob_matches(options->excluded, name) || any_glob_matches(options->excluded, owner))
        return false;
    bool wanted = !options->only;
    for (guint i = 0; options->only && i < options->only->len; i++) {
        char *glob = options->only->pdata[i];
        if (glob_matches(glob, name) || glob_matches(glob, owner)) {
            g_hash_table_add(options->only_met, glob);
            wanted = true;
        }
    }
    return wanted;
}
