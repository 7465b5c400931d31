#include "diff/folders.h"

#include "base/error.h"
#include "base/progress.h"
#include "diff/diff.h"
#include "diff/packet.h"
#include "diff/ranks.h"
#include "io/folder.h"
#include "io/formats/format.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Ranks exchange their results after about this many files each. */
enum { FILES_FOR_A_RANK = 64 };
enum { ALL_RANKS = -1 };

struct listing {
    const struct diff_options *options;
    GHashTable *sides;     /* a file's path within the folder -> a bit for each side that has it */
    GHashTable *ancestors; /* real paths, since links can form a loop */
    int side;
};

static bool list_files(struct listing *listing, const char *folder, const char *within, GError **error)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, error);
    if (!entries)
        return false;
    g_autofree char *real = realpath(folder, NULL);
    if (!real)
        return fail(error, "%s: %s", folder, g_strerror(errno));
    if (g_hash_table_contains(listing->ancestors, real))
        return true;
    g_hash_table_add(listing->ancestors, real);
    bool ok = true;
    for (const char *entry; ok && (entry = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, entry, NULL),
                        *name = g_build_filename(within, entry, NULL);
        if (any_glob_matches(listing->options->excluded, name))
            continue;
        guint sides = GPOINTER_TO_UINT(g_hash_table_lookup(listing->sides, name)) | 1U << listing->side;
        if (g_file_test(path, G_FILE_TEST_IS_DIR) && !format_of(path))
            ok = list_files(listing, path, name, error);
        else
            g_hash_table_insert(listing->sides, g_steal_pointer(&name), GUINT_TO_POINTER(sides));
    }
    g_hash_table_remove(listing->ancestors, real);
    return ok;
}

static bool is_comparable(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
           (g_file_test(path, G_FILE_TEST_IS_DIR) && format_of(path));
}

static struct diff_result *compare_member(const struct diff_inputs *inputs,
                                          const struct diff_options *options, const char *name, guint sides)
{
    g_autofree char *a = g_build_filename(inputs->path[A], name, NULL);
    g_autofree char *b = g_build_filename(inputs->path[B], name, NULL);
    g_autofree char *reference = options->reference ? g_build_filename(options->reference, name, NULL) : NULL;
    struct diff_options own = *options;
    own.reference = reference && is_comparable(reference) ? reference : NULL;
    own.is_within_folders = true;
    const bool has_arrays = diff_reads_as_arrays(a, &own) && format_of(a) != &adios_format,
               both = sides == (1U << A | 1U << B);
    struct diff_inputs files = {
        {a, b}, {has_arrays ? inputs->object[A] : NULL, has_arrays ? inputs->object[B] : NULL}, NULL};

    g_autoptr(GError) error = NULL;
    bool regular = is_comparable(a) && is_comparable(b);
    struct diff_result *result = regular ? diff_compare(&files, &own, &error) : NULL;
    if (result)
        return result;
    result = diff_result_new(options->keep_all);
    result->one_sided = !both;
    if (!both)
        diff_add_only_in(result, sides == 1U << A ? A : B, name, "a file");
    else if (!regular)
        diff_add_finding(result, FINDING_ERROR, name, "%s: not a regular file on both sides", name);
    else if (has_arrays || !same_bytes(a, b)) /* equal pictures and programs need not be understood */
        diff_add_finding(result, FINDING_ERROR, name, "%s", error->message);
    return result;
}

/* Some consecutive files of the series. */
struct file_batch {
    char **names;
    guint count;
    int *owners; /* the rank that compares each, or ALL_RANKS */
    struct diff_result **results;
};

/* A file of arrays is shared by all ranks if it would be much of one rank's load. Each other file goes to the
 * rank that has the least so far. */
static void assign_files(struct file_batch *batch, const struct diff_inputs *inputs,
                         const struct diff_options *options)
{
    enum { COST_OF_OPENING = 1 << 18 }; /* as bytes */
    const int rank_count = options->ranks->count;
    g_autofree double *costs = g_new(double, batch->count), *loads = g_new0(double, (size_t)rank_count);
    double total = 0;
    for (guint i = 0; i < batch->count; i++) {
        g_autofree char *path = g_build_filename(inputs->path[A], batch->names[i], NULL);
        struct stat status;
        total += costs[i] =
            COST_OF_OPENING +
            (stat(path, &status) == 0 && S_ISREG(status.st_mode) ? (double)status.st_size : 0);
    }
    g_autoptr(GString) plan = g_string_new(NULL);
    for (guint i = 0; i < batch->count; i++) {
        g_autofree char *path = g_build_filename(inputs->path[A], batch->names[i], NULL);
        int least = 0;
        for (int rank = 1; rank < rank_count; rank++)
            least = loads[rank] < loads[least] ? rank : least;
        const bool is_shared = 4 * rank_count * costs[i] > total && diff_reads_as_arrays(path, options);
        batch->owners[i] = is_shared ? ALL_RANKS : least;
        loads[least] += is_shared ? 0 : costs[i];
        g_string_append_printf(plan, "%s %d ", batch->names[i], batch->owners[i]);
    }
    g_ptr_array_unref(ranks_exchange(options->ranks, plan->str, NULL));
}

static void transfer_owned(struct packet *packet, struct file_batch *batch, int rank)
{
    for (guint i = 0; i < batch->count; i++)
        if (batch->owners[i] == rank)
            transfer_result(packet, &batch->results[i]);
}

static void exchange_results(struct file_batch *batch, struct ranks *ranks)
{
    g_autoptr(GByteArray) own = g_byte_array_new();
    transfer_owned(&(struct packet){.out = own}, batch, ranks->own);
    g_autoptr(GPtrArray) all = ranks_exchange(ranks, "files", own);
    for (int rank = 0; rank < ranks->count; rank++)
        if (rank != ranks->own)
            transfer_owned(&(struct packet){.in = g_bytes_get_data(all->pdata[rank], NULL)}, batch, rank);
}

/* The shared files come first, so that no rank waits for another that is busy with its own. */
static void compare_batch(struct file_batch *batch, const struct diff_inputs *inputs,
                          const struct diff_options *options, GHashTable *sides)
{
    struct diff_options alone = *options;
    alone.ranks = NULL;
    if (options->ranks)
        assign_files(batch, inputs, options);
    const int turns[] = {ALL_RANKS, options->ranks ? options->ranks->own : 0};
    for (size_t turn = 0; turn < G_N_ELEMENTS(turns); turn++)
        for (guint i = 0; i < batch->count; i++)
            if (batch->owners[i] == turns[turn])
                batch->results[i] =
                    compare_member(inputs, turns[turn] == ALL_RANKS ? options : &alone, batch->names[i],
                                   GPOINTER_TO_UINT(g_hash_table_lookup(sides, batch->names[i])));
    if (options->ranks)
        exchange_results(batch, options->ranks);
}

bool diff_folders(const struct diff_inputs *inputs, const struct diff_options *options,
                  struct diff_result *result, GError **error)
{
    g_autoptr(GHashTable) sides = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) ancestors = g_hash_table_new(g_str_hash, g_str_equal);
    for (int side = A; side < SIDES; side++)
        if (!list_files(&(struct listing){options, sides, ancestors, side}, inputs->path[side], "", error))
            return false;
    guint count;
    g_autofree char **names = (char **)g_hash_table_get_keys_as_array(sides, &count);
    if (count == 0)
        return fail(error, "%s and %s hold no files to compare", inputs->path[A], inputs->path[B]);
    qsort(names, count, sizeof *names, in_series);

    result->files = g_ptr_array_new_with_free_func((GDestroyNotify)diff_result_free);
    const bool shows_progress = !options->ranks || options->ranks->own == 0;
    struct progress *progress = shows_progress ? progress_start(count, "comparing %u files", count) : NULL;
    const guint step = options->ranks ? FILES_FOR_A_RANK * (guint)options->ranks->count : 1;
    for (guint first = 0; first < count; first += step) {
        g_autofree int *owners = g_new0(int, step);
        g_autofree struct diff_result **results = g_new0(struct diff_result *, step);
        struct file_batch batch = {names + first, MIN(step, count - first), owners, results};
        compare_batch(&batch, inputs, options, sides);
        for (guint i = 0; i < batch.count; i++) {
            results[i]->name = g_strdup(batch.names[i]);
            diff_add_file(result, results[i]);
        }
        progress_advance(progress, batch.count);
    }
    progress_finish(progress);
    return true;
}
