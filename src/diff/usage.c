#include "diff/usage.h"

#include "base/error.h"
#include "diff/diff.h"
#include "diff/ranks.h"
#include "diff/slice.h"

/* The texts that `options->met` gains once they apply. */
static GPtrArray *texts_to_meet(const struct diff_options *options)
{
    GPtrArray *texts = options->only ? g_ptr_array_copy(options->only, NULL, NULL) : g_ptr_array_new();
    for (guint i = 0; options->slices && i < options->slices->len; i++)
        g_ptr_array_add(texts, (char *)((const struct array_slice *)options->slices->pdata[i])->text);
    if (options->key)
        g_ptr_array_add(texts, (char *)options->key);
    return texts;
}

/* Each rank has seen only its own files. */
static void pool_among_ranks(const struct diff_options *options, const GPtrArray *texts)
{
    const guint bound_count = tolerances_count(&options->tolerances);
    g_autoptr(GByteArray) own = g_byte_array_new();
    for (guint i = 0; i < texts->len + bound_count; i++) {
        const bool applied = i < texts->len ? g_hash_table_contains(options->met, texts->pdata[i])
                                            : *tolerance_was_used(&options->tolerances, i - texts->len);
        g_byte_array_append(own, &(guint8){applied}, 1);
    }
    g_autoptr(GPtrArray) all = ranks_exchange(options->ranks, "options", own);
    for (guint rank = 0; rank < all->len; rank++) {
        const guint8 *applied = g_bytes_get_data(all->pdata[rank], NULL);
        for (guint i = 0; i < own->len; i++) {
            if (applied[i] && i < texts->len)
                diff_note_met(options, texts->pdata[i]);
            else if (applied[i])
                *tolerance_was_used(&options->tolerances, i - texts->len) = true;
        }
    }
}

bool check_options_applied(const struct diff_inputs *inputs, const struct diff_options *options,
                           const struct diff_result *result, GError **error)
{
    g_autoptr(GPtrArray) texts = texts_to_meet(options);
    if (options->ranks)
        pool_among_ranks(options, texts);
    if (!result || result->error_count)
        return true;
    if (options->key && !g_hash_table_contains(options->met, options->key))
        return fail(error, "--key: the two sides have no array or column '%s' in common", options->key);
    for (guint i = 0; options->only && i < options->only->len; i++) {
        const char *glob = options->only->pdata[i];
        g_autofree char *hint = g_hash_table_contains(options->met, glob) ? NULL : diff_suggest(inputs, glob);
        if (hint)
            return fail(error, "--only '%s' matches no array, column or field%s", glob, hint);
    }
    /* After a mismatch of structure, the array that a glob names may not have been compared. */
    if (result->difference_count)
        return true;
    for (guint i = 0; options->slices && i < options->slices->len; i++) {
        const char *text = ((const struct array_slice *)options->slices->pdata[i])->text;
        if (!g_hash_table_contains(options->met, text))
            return fail(
                error,
                "--slice '%s' fits no compared array: it names none, has too many axes, or leaves nothing",
                text);
    }
    return tolerances_all_used(&options->tolerances, error);
}
