/* An AMReX plotfile is a folder. Its Header names the variables and describes each level of refinement, whose
 * data is a MultiFab. Particles, and further MultiFabs, lie in folders and files that the Header does not
 * mention. */
#include "io/formats/amrex.h"

#include "base/text.h"
#include "io/folder.h"
#include "io/formats/format.h"
#include "io/input.h"

#include <string.h>

enum { MAX_LEVELS = 64, MAX_FOLDER_DEPTH = 4, NAMES_SHOWN = 4 };

struct plotfile {
    struct catalog *catalog;
    const char *folder;
    GPtrArray *variables;
    GHashTable *listed;  /* the paths, within the folder, of the headers that have been read */
    GPtrArray *left_out; /* likewise, of files that are no data */
};

static void add_line(const struct plotfile *plotfile, struct input *input, const char *group,
                     const char *attribute)
{
    catalog_add_text(plotfile->catalog, group, attribute, input_line(input));
}

static uint64_t read_count_line(struct input *input)
{
    uint64_t count = input_count(input);
    input_line(input);
    return count;
}

/* A level is its number, its count of grids and its time, its step, the bounds of each grid, and its
 * MultiFab. */
static void read_level(struct plotfile *plotfile, struct input *input, guint level,
                       const struct amrex_box *domain)
{
    g_autofree char *group = g_strdup_printf("/Level_%u", level);
    input_count(input);
    const uint64_t grid_count = read_count_line(input);
    add_line(plotfile, input, group, "step");
    if (input_holds(input, grid_count, (uint64_t)domain->rank))
        input_skip_words(input, 2 * grid_count * (uint64_t)domain->rank);
    char *name = g_strconcat(input_word(input), "_H", NULL);
    g_autofree char *header = g_build_filename(plotfile->folder, name, NULL);
    g_hash_table_add(plotfile->listed, name);
    if (!input->error && plotfile->variables->len)
        amrex_list_multifab(plotfile->catalog, header, group, plotfile->variables, domain, &input->error);
}

static void read_header(struct plotfile *plotfile, struct input *input)
{
    input_line(input); /* the version */
    for (uint64_t left = read_count_line(input); left > 0 && input_holds(input, left, 1); left--)
        g_ptr_array_add(plotfile->variables, g_strdup(input_line(input)));
    const uint64_t rank = read_count_line(input);
    add_line(plotfile, input, "/", "time");
    const uint64_t finest = read_count_line(input);
    if (rank < 1 || rank > AMREX_MAX_AXES || finest >= MAX_LEVELS) {
        input_fail(input, "has a Header with a damaged number of dimensions or levels");
        return;
    }
    add_line(plotfile, input, "/", "prob_lo");
    add_line(plotfile, input, "/", "prob_hi");
    input_find(input, '('); /* past the ratios of refinement, which follow from the domains */
    int64_t values[3 * AMREX_MAX_AXES * MAX_LEVELS];
    const int each = 3 * (int)rank, count = amrex_integers(input_line(input), values, G_N_ELEMENTS(values));
    input_line(input);                            /* the steps, which each level repeats */
    input_skip_words(input, (finest + 1) * rank); /* the sizes of cells, which follow from the domains */
    catalog_add_text(plotfile->catalog, "/", "coordinates", input_word(input));
    input_word(input);
    for (int level = 0; level <= (int)finest && !input->error; level++) {
        struct amrex_box domain;
        if ((level + 1) * each <= count && amrex_box_from(&domain, values + (ptrdiff_t)level * each, each))
            read_level(plotfile, input, (guint)level, &domain);
        else
            input_fail(input, "has a Header with a damaged domain");
    }
}

static bool begins_with(const char *path, const char *start)
{
    char bytes[16] = "";
    g_autoptr(Source) file = source_of_file(path, NULL);
    return file && source_read_once(file, 0, strlen(start), bytes, NULL) && g_str_equal(bytes, start);
}

/* Lists what the Header does not mention. `within` is a folder's path within the plotfile. */
static bool list_others(struct plotfile *plotfile, const char *within, int depth, GError **error)
{
    g_autofree char *folder = g_build_filename(plotfile->folder, within, NULL);
    g_autofree char *header = g_build_filename(folder, "Header", NULL);
    if (begins_with(header, "Version_"))
        return amrex_list_particles(plotfile->catalog, folder, within, error);
    g_autoptr(GPtrArray) names = folder_list(folder, error);
    bool ok = names;
    for (guint i = 0; ok && i < names->len; i++) {
        g_autofree char *name = g_build_filename(within, names->pdata[i], NULL);
        g_autofree char *path = g_build_filename(plotfile->folder, name, NULL);
        if (g_hash_table_contains(plotfile->listed, name) || strstr(names->pdata[i], "_D_"))
            continue;
        if (g_file_test(path, G_FILE_TEST_IS_DIR) && depth < MAX_FOLDER_DEPTH) {
            ok = list_others(plotfile, name, depth + 1, error);
        } else if (g_str_has_suffix(name, "_H")) {
            name[strlen(name) - strlen("_H")] = '\0';
            ok = amrex_list_multifab(plotfile->catalog, path, name, NULL, NULL, error);
        } else {
            g_ptr_array_add(plotfile->left_out, g_steal_pointer(&name));
        }
    }
    return ok;
}

static bool list_plotfile(struct catalog *catalog, const char *path, GError **error)
{
    g_autofree char *header = g_build_filename(path, "Header", NULL);
    g_autoptr(Source) file = source_of_file(header, error);
    if (!file)
        return false;
    g_autoptr(GPtrArray) variables = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) left_out = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_add(listed, g_strdup("Header"));
    struct plotfile plotfile = {catalog, path, variables, listed, left_out};
    struct input input;
    input_open(&input, file);
    read_header(&plotfile, &input);
    if (!input_close(&input, error) || !list_others(&plotfile, "", 0, error))
        return false;
    if (left_out->len)
        catalog_add_note(catalog, "A plotfile's files that hold no arrays are left out: %s.",
                         text_first_few(left_out, left_out->len, NAMES_SHOWN));
    return true;
}

const struct file_format amrex_format = {"an AMReX plotfile", list_plotfile, .has_own_groups = true};
