#include "cli/commands.h"
#include "cli/results.h"
#include "dump/dump.h"
#include "recording/file.h"

static int by_number_in_name(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static GPtrArray *dumps_in(const char *folder, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        /* A rank's dump that is damaged must not be passed over. */
        bool is_of_rank = strstr(name, ".rank") != NULL;
        if (g_str_has_suffix(name, ".h5") && (dump_is_dump(path) || (is_of_rank && !is_recording(path))))
            g_ptr_array_add(paths, g_steal_pointer(&path));
    }
    if (!listing || (paths->len == 0 && !fail(error, "the folder %s holds no dump", folder)))
        return NULL;
    g_ptr_array_sort(paths, by_number_in_name);
    return g_steal_pointer(&paths);
}

/* The length of "out/solver" in "out/solver.rank3.h5", or 0 for another kind of name. */
static size_t stem_of_rank(const char *path, unsigned *rank)
{
    const char *mark = g_strrstr(path, ".rank");
    if (!mark || !g_regex_match_simple("^\\.rank\\d{1,9}\\.h5$", mark, G_REGEX_RAW, 0))
        return 0;
    *rank = (unsigned)g_ascii_strtoull(mark + strlen(".rank"), NULL, 10);
    return (size_t)(mark - path);
}

static bool report_folder(struct results *results, const char *folder, GError **error)
{
    g_autoptr(GPtrArray) paths = dumps_in(folder, error);
    bool good = paths != NULL;
    for (guint at = 0; good && at < paths->len;) {
        const char *first = paths->pdata[at];
        g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(struct rank_dump));
        unsigned rank = 0;
        for (size_t stem = stem_of_rank(first, &rank); stem && at < paths->len; at++) {
            const char *path = paths->pdata[at];
            if (stem_of_rank(path, &rank) != stem || strncmp(path, first, stem) != 0)
                break;
            g_array_append_val(ranks, ((struct rank_dump){rank, path}));
        }
        good = ranks->len ? results_add_ranks(results, ranks, error)
                          : results_add(results, paths->pdata[at++], error);
    }
    return good;
}

static enum status report(const struct invocation *invocation, GError **error)
{
    struct results *results = results_open(invocation, "report", error);
    if (!results)
        return STATUS_ERROR;
    bool good = true;
    for (char **path = invocation->operands; good && *path; path++)
        good = g_file_test(*path, G_FILE_TEST_IS_DIR) ? report_folder(results, *path, error)
                                                      : results_add(results, *path, error);
    return results_close(results, error);
}

const struct command report_command = {
    .name = "report",
    .operands = "DUMP...",
    .summary = "print a stored run again",
    .description =
        "Prints the report of a run from its dump, and exits as that run would. It needs no CUDA. "
        "Tolerances apply to the device against the reference, or against the CPU if there is none. "
        "A folder stands for the dumps in it, and those of a program's MPI ranks are merged.",
    .examples = "fpcompare report fpcompare-out/lbm.h5\n"
                "fpcompare report fpcompare-out/*.h5 --junit results.xml",
    .min_operands = 1,
    .max_operands = OPERANDS_ANY,
    .options = {check_options},
    .run = report,
};
