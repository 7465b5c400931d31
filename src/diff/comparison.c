#include "diff/comparison.h"

#include "diff/ranks.h"
#include "io/conventions.h"

void comparison_clear(struct file_comparison *comparison)
{
    for (int side = A; side < SIDES; side++)
        g_clear_pointer(&comparison->own_files[side], g_hash_table_unref);
    g_clear_pointer(&comparison->shared_files, g_ptr_array_unref);
    g_clear_pointer(&comparison->shared_names, g_ptr_array_unref);
}

void comparison_fail(struct file_comparison *comparison, int side, const char *name, const char *what)
{
    g_autofree char *message = g_strdup_printf("%s: %s %s", comparison->inputs->path[side], name, what);
    diff_add_finding(comparison->result, FINDING_ERROR, name, "%s", message);
    ranks_note_failure(comparison->options->ranks, message);
}

bool attribute_counts(const struct diff_options *options, const char *attribute, const char *name,
                      bool owner_is_unpacked)
{
    const bool is_ignored = any_glob_matches(options->ignored_attributes, attribute) ||
                            any_glob_matches(options->ignored_attributes, name);
    return !is_ignored && !(owner_is_unpacked && attribute_describes_packing(attribute)) &&
           diff_wants(options, name, name);
}
