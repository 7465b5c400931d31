#include "diff/diff.h"

#include "base/error.h"
#include "diff/files.h"
#include "diff/folders.h"
#include "diff/packet.h"
#include "diff/ranks.h"
#include "dump/dump.h"
#include "io/formats/format.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

char *diff_suggest(const struct diff_inputs *inputs, const char *name)
{
    g_autoptr(Catalog) catalog = format_of(inputs->path[A]) ? catalog_open(inputs->path[A], NULL) : NULL;
    return catalog && !catalog_find(catalog, name) ? catalog_suggest(catalog, name) : g_strdup("");
}

static bool look_at(const char *path, struct stat *status, GError **error)
{
    return stat(path, status) == 0 || fail(error, "%s: %s", path, g_strerror(errno));
}

static bool is_unchanged(const char *path, const struct stat *before, GError **error)
{
    struct stat after;
    return !S_ISREG(before->st_mode) ||
           (stat(path, &after) == 0 && after.st_size == before->st_size &&
            after.st_mtim.tv_sec == before->st_mtim.tv_sec &&
            after.st_mtim.tv_nsec == before->st_mtim.tv_nsec) ||
           fail(error, "%s: changed while it was read; wait until its writer has finished", path);
}

/* The errors of one side against the reference, in the wider type so that rounding hides none. */
static struct diff_result *compare_with_reference(const struct diff_inputs *inputs, int side,
                                                  const struct diff_options *options, bool dumps,
                                                  GError **error)
{
    const char *object = dumps ? "/device" : inputs->object[A];
    const char *of_dump = dumps && dump_is_dump(options->reference) ? "/reference" : "/";
    /* The reference is laid out as A is. So under --transpose it takes A's place, and B keeps its own. */
    const bool is_transposed = options->transpose && side == B;
    const int own = is_transposed ? B : A;
    struct diff_inputs pair = {.name = object};
    pair.path[own] = inputs->path[side];
    pair.object[own] = dumps ? object : inputs->object[side];
    pair.path[!own] = options->reference;
    pair.object[!own] = dumps ? of_dump : object;
    struct diff_options plain = *options;
    plain.reference = NULL;
    plain.transpose = is_transposed;
    plain.widen = plain.keep_all = true;
    plain.wants_hints = false;
    plain.list_limit = 0;
    struct diff_result *result = diff_compare(&pair, &plain, error);
    if (result && result->error_count) {
        fail(error, "%s", result->first_error);
        g_clear_pointer(&result, diff_result_free);
    }
    return result;
}

static GHashTable *stats_by_name(const struct diff_result *result)
{
    GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < result->arrays->len; i++) {
        struct diff_array *array = result->arrays->pdata[i];
        g_hash_table_insert(table, array->name, &array->tally.stats);
    }
    return table;
}

/* An array without a name of its own takes that of whatever it is compared with. */
static const struct stats *find_stats(const struct diff_result *result, GHashTable *by_name, const char *name)
{
    const struct stats *stats = g_hash_table_lookup(by_name, name);
    if (!stats && g_str_equal(name, LONE_ARRAY) && result->data.compared == 1)
        return &result->totals;
    return stats || result->data.compared != 1 ? stats : g_hash_table_lookup(by_name, LONE_ARRAY);
}

static bool judge_by_reference(const struct diff_inputs *inputs, const struct diff_options *options,
                               struct diff_result *result, GError **error)
{
    g_autoptr(diff_result) a = compare_with_reference(inputs, A, options, result->settings, error);
    g_autoptr(diff_result) b = a ? compare_with_reference(inputs, B, options, result->settings, error) : NULL;
    if (!b)
        return false;
    g_autoptr(GHashTable) of_a = stats_by_name(a), of_b = stats_by_name(b);
    for (guint i = 0; i < result->arrays->len; i++) {
        struct diff_array *array = result->arrays->pdata[i];
        diff_judge(result, array, find_stats(a, of_a, array->name), find_stats(b, of_b, array->name));
    }
    return true;
}

/* A folder that is no Zarr store or the like, and whose files are not pieces of one. */
static bool is_series(const char *path, const struct stat *status, const struct diff_options *options)
{
    return S_ISDIR(status->st_mode) && !options->join && !format_of(path);
}

static struct diff_result *compare(const struct diff_inputs *inputs, const struct diff_options *options,
                                   GError **error)
{
    struct stat a, b, reference;
    if (!look_at(inputs->path[A], &a, error) || !look_at(inputs->path[B], &b, error) ||
        (options->reference && !look_at(options->reference, &reference, error)))
        return NULL;
    bool folders = is_series(inputs->path[A], &a, options);
    g_autoptr(diff_result) result = diff_result_new(options->keep_all || options->reference);
    bool ok;
    if (folders != is_series(inputs->path[B], &b, options) ||
        (options->reference && folders != is_series(options->reference, &reference, options)))
        ok = fail(error,
                  "a folder cannot be compared with a file; name only files or only folders, or give --join");
    else if (options->reference &&
             (S_ISFIFO(a.st_mode) || S_ISFIFO(b.st_mode) || S_ISFIFO(reference.st_mode)))
        ok = fail(error, "--ref reads each input twice, which a pipe does not allow; name files");
    else if (folders)
        ok = diff_folders(inputs, options, result, error);
    else
        ok = diff_files(inputs, options, result, error) &&
             (!options->reference || judge_by_reference(inputs, options, result, error)) &&
             is_unchanged(inputs->path[A], &a, error) && is_unchanged(inputs->path[B], &b, error);
    diff_result_sort(result);
    return ok ? g_steal_pointer(&result) : NULL;
}

/* Two texts can only be read from their start, and a pipe reaches only the first rank. So that one decides
 * whether there is work to share. */
static bool has_work_to_share(const struct diff_inputs *inputs, const struct diff_options *options)
{
    guint8 has = false;
    for (int side = A; side < SIDES; side++)
        has |= g_file_test(inputs->path[side], G_FILE_TEST_IS_DIR) ||
               diff_reads_as_arrays(inputs->path[side], options);
    g_autoptr(GByteArray) own = g_byte_array_append(g_byte_array_new(), &has, 1);
    g_autoptr(GPtrArray) all = ranks_exchange(options->ranks, "work", own);
    return *(const guint8 *)g_bytes_get_data(all->pdata[0], NULL);
}

static struct diff_result *compare_on_first_rank(const struct diff_inputs *inputs,
                                                 const struct diff_options *options, GError **error)
{
    struct diff_options alone = *options;
    alone.ranks = NULL;
    const bool is_first = options->ranks->own == 0;
    struct diff_result *result = is_first ? compare(inputs, &alone, error) : NULL;
    g_autoptr(GByteArray) own = g_byte_array_new();
    transfer_result(&(struct packet){.out = own}, &result);
    transfer_error(&(struct packet){.out = own}, error);
    g_autoptr(GPtrArray) all = ranks_exchange(options->ranks, "text", own);
    struct packet first = {.in = g_bytes_get_data(all->pdata[0], NULL)};
    if (!is_first) {
        transfer_result(&first, &result);
        transfer_error(&first, error);
    }
    return result;
}

struct diff_result *diff_compare(const struct diff_inputs *inputs, const struct diff_options *options,
                                 GError **error)
{
    const bool is_alone = options->ranks && !has_work_to_share(inputs, options);
    struct diff_result *result = (is_alone ? compare_on_first_rank : compare)(inputs, options, error);
    if (!result)
        ranks_note_failure(options->ranks, (*error)->message);
    return result;
}
