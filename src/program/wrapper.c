/* The user's command runs once, with three additions. nvcc keeps its intermediate files in our folder,
 * from which a kept file is put into the output for each source. Line information is turned on for host
 * and device, which changes no code. And a link takes the shared CUDA runtime, since only that one can be
 * replaced at run time. */
#include "program/wrapper.h"

#include "base/cores.h"
#include "program/kept.h"
#include "program/steps.h"
#include "program/user_file.h"

#include <errno.h>
#include <glob.h>
#include <unistd.h>

static void insert_option(GPtrArray *command, char *option)
{
    g_ptr_array_insert(command, 1, option);
}

static bool has_option(const GPtrArray *command, const char *pattern)
{
    for (unsigned i = 1; command->pdata[i]; i++)
        if (g_regex_match_simple(pattern, command->pdata[i], G_REGEX_RAW, 0))
            return true;
    return false;
}

static void add_compile_options(GPtrArray *command, const struct scratch *scratch)
{
    if (!has_option(command, "^--?(keep|save-temps)$")) {
        insert_option(command, g_strdup("--keep"));
        if (!has_option(command, "^--?keep-dir"))
            insert_option(command, g_strconcat("--keep-dir=", scratch->path, NULL));
    }
    if (!has_option(command, "^(-G|--device-debug|-lineinfo|--generate-line-info)$"))
        insert_option(command, g_strdup("-lineinfo"));
    if (!has_option(command, "^(-g|--debug)$"))
        insert_option(command, g_strdup("-g"));
}

static char *find_shared_runtime(const GPtrArray *folders)
{
    char *found = NULL;
    for (unsigned i = 0; !found && i < folders->len; i++) {
        g_autofree char *pattern = g_build_filename(folders->pdata[i], "libcudart.so*", NULL);
        glob_t matches;
        if (glob(pattern, 0, NULL, &matches) == 0)
            found = g_strdup(matches.gl_pathv[0]);
        globfree(&matches);
    }
    return found;
}

/* However the command asks for the runtime, the linker first finds a link to the shared one. */
static bool add_link_options(GPtrArray *command, const struct steps *steps, const struct scratch *scratch,
                             GError **error)
{
    static const char *const names[] = {"libcudart.so", "libcudart_static.so"};
    g_autofree char *runtime = find_shared_runtime(steps->library_folders);
    if (!runtime)
        return fail(error,
                    "the toolkit of %s has no libcudart.so, which a program needs to run under fpcompare",
                    (const char *)command->pdata[0]);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *link = g_build_filename(scratch->path, names[i], NULL);
        if (symlink(runtime, link) != 0 && errno != EEXIST)
            return fail(error, "cannot make %s: %s; set TMPDIR", link, g_strerror(errno));
    }
    g_autofree char *folder = g_path_get_dirname(runtime);
    insert_option(command, g_strconcat("-L", scratch->path, NULL));
    g_ptr_array_insert(command, (int)command->len - 1, g_strconcat("-L", folder, NULL));
    g_ptr_array_insert(command, (int)command->len - 1, g_strconcat("-Xlinker=-rpath=", folder, NULL));
    return true;
}

char *wrapper_alias(const struct scratch *scratch, const char *source, unsigned number, const char *extension,
                    const char *macros, GError **error)
{
    g_autofree char *path = g_canonicalize_filename(source, NULL);
    if (strpbrk(path, "\"\r\n")) {
        fail(error, "%s: nvcc cannot read a file with a quote or a line break in its path; rename it",
             source);
        return NULL;
    }
    g_autofree char *name = g_strdup_printf("fpcompare_source_%u%s", number, extension);
    g_autofree char *text = g_strdup_printf("%s#include \"%s\"\n", macros, path);
    return scratch_write(scratch->path, name, text, error) ? g_build_filename(scratch->path, name, NULL)
                                                           : NULL;
}

/* The kept files of a/x.cu and b/x.cu would overwrite each other, so the later source gets an alias. */
static bool part_namesakes(GPtrArray *command, char **environment, struct steps *steps,
                           const struct scratch *scratch, GError **error)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    bool changed = false;
    for (unsigned i = 0; i < steps->sources->len; i++) {
        const struct source_steps *source = steps->sources->pdata[i];
        unsigned at;
        if (g_hash_table_add(taken, source->preprocessed) ||
            !g_ptr_array_find_with_equal_func(command, source->source, g_str_equal, &at))
            continue;
        char *alias = wrapper_alias(scratch, source->source, i, ".cu", "", error);
        if (!alias)
            return false;
        g_free(command->pdata[at]);
        command->pdata[at] = alias;
        changed = true;
    }
    if (!changed)
        return true;
    steps_clear(steps);
    return steps_ask(steps, (char **)command->pdata, environment, error);
}

/* A line marker gets a full path, since the text is compiled again elsewhere. */
static gboolean keep_marked_file(const GMatchInfo *marker, GString *result, void *sources)
{
    g_autofree char *head = g_match_info_fetch(marker, 1), *name = g_match_info_fetch(marker, 2);
    g_autofree char *path = g_canonicalize_filename(name, NULL);
    g_string_append_printf(result, "%s%s\"", head, path);
    if (!g_hash_table_contains(sources, path)) {
        char *text = NULL;
        if (user_file_name(path, NULL))
            g_file_get_contents(path, &text, NULL, NULL);
        g_hash_table_insert(sources, g_steal_pointer(&path), text);
    }
    return false;
}

static gboolean has_no_text(void *path G_GNUC_UNUSED, void *text, void *context G_GNUC_UNUSED)
{
    return !text;
}

static bool read_kept_file(const struct source_steps *source, struct kept_file *file, GError **error)
{
    g_autofree char *preprocessed = NULL;
    file->command = g_strdupv(source->command);
    file->sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!g_file_get_contents(source->preprocessed, &preprocessed, NULL, error) ||
        !g_file_get_contents(source->module_id, &file->module_id, NULL, error) ||
        !g_file_get_contents(source->ptx, &file->ptx, NULL, error))
        return false;
    g_autoptr(GRegex) marker = g_regex_new("^(# \\d+ \")([^<\"][^\"]*)\"",
                                           G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_OPTIMIZE, 0, NULL);
    file->preprocessed =
        g_regex_replace_eval(marker, preprocessed, -1, 0, 0, keep_marked_file, file->sources, error);
    g_hash_table_foreach_remove(file->sources, has_no_text, NULL);
    return file->preprocessed != NULL;
}

static bool add_section(const struct scratch *scratch, const char *output, const char *section,
                        GBytes *contents, GError **error)
{
    g_autofree char *path = g_build_filename(scratch->path, "section", NULL);
    g_autofree char *addition = g_strconcat(section, "=", path, NULL), *complaint = NULL;
    g_autofree char *target = g_canonicalize_filename(output, NULL);
    const char *command[] = {
        "/usr/bin/env", "objcopy", "--remove-section", section, "--add-section", addition, target, NULL};
    if (!g_file_set_contents_full(path, g_bytes_get_data(contents, NULL), (gssize)g_bytes_get_size(contents),
                                  G_FILE_SET_CONTENTS_NONE, 0600, error) ||
        !scratch_run(scratch, scratch->path, command, &complaint, error))
        return false;
    return !complaint || fail(error, "cannot add to %s: %s", output, g_strchomp(complaint));
}

static bool keep_source(const struct scratch *scratch, const struct source_steps *source, GError **error)
{
    /* Nothing is to be kept in /dev/null, after a dry run, or of code for link-time optimisation alone. */
    bool was_built = source->ptx && source->fatbin && g_file_test(source->fatbin, G_FILE_TEST_EXISTS) &&
                     g_file_test(source->output, G_FILE_TEST_IS_REGULAR);
    if (!was_built)
        return true;
    char *bytes;
    size_t size;
    if (!g_file_get_contents(source->fatbin, &bytes, &size, error))
        return false;
    g_autoptr(GBytes) fatbin = g_bytes_new_take(bytes, size);
    g_autofree char *section = kept_section_name(fatbin);
    struct kept_file *file = g_new0(struct kept_file, 1);
    g_autoptr(GBytes) contents = read_kept_file(source, file, error) ? kept_file_pack(file) : NULL;
    kept_file_free(file);
    return contents && add_section(scratch, source->output, section, contents, error);
}

static void unpin(void *context G_GNUC_UNUSED)
{
    cores_unpin();
}

/* How the run ended. It is a quiet one if `complaint` is not NULL. */
struct wrapper_outcome {
    int status;
    char **complaint;
};

static bool run_nvcc(const struct scratch *scratch, char *const *command, struct wrapper_outcome *outcome,
                     GError **error)
{
    if (!outcome->complaint)
        return g_spawn_sync(NULL, (char **)command, NULL,
                            G_SPAWN_LEAVE_DESCRIPTORS_OPEN | G_SPAWN_CHILD_INHERITS_STDIN, unpin, NULL, NULL,
                            NULL, &outcome->status, error);
    bool ran = scratch_run(scratch, scratch->path, (const char *const *)command, outcome->complaint, error);
    outcome->status = ran && *outcome->complaint;
    return ran;
}

static bool run_and_keep(const struct scratch *scratch, char *const *given, struct steps *steps,
                         struct wrapper_outcome *outcome, GError **error)
{
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    for (char *const *word = given; *word; word++)
        g_ptr_array_add(command, g_strdup(*word));
    g_ptr_array_add(command, NULL);
    add_compile_options(command, scratch);
    char **environment = outcome->complaint ? scratch->environment : NULL;
    if (!steps_ask(steps, (char **)command->pdata, environment, error))
        return false;
    if (steps->sources->len == 0 && !steps->links)
        return run_nvcc(scratch, given, outcome, error);

    if (!part_namesakes(command, environment, steps, scratch, error) ||
        (steps->links && !add_link_options(command, steps, scratch, error)) ||
        !run_nvcc(scratch, (char **)command->pdata, outcome, error))
        return false;
    for (unsigned i = 0; outcome->status == 0 && i < steps->sources->len; i++)
        if (!keep_source(scratch, steps->sources->pdata[i], error))
            return false;
    return true;
}

static bool wrap(const struct scratch *scratch, char *const *command, struct wrapper_outcome *outcome,
                 GError **error)
{
    struct steps steps = {0};
    bool ran = run_and_keep(scratch, command, &steps, outcome, error);
    steps_clear(&steps);
    return ran;
}

bool wrapper_run(const struct scratch *scratch, char *const *command, int *status, GError **error)
{
    struct wrapper_outcome outcome = {0};
    bool ran = wrap(scratch, command, &outcome, error);
    *status = outcome.status;
    return ran;
}

bool wrapper_run_quietly(const struct scratch *scratch, char *const *command, char **complaint,
                         GError **error)
{
    return wrap(scratch, command, &(struct wrapper_outcome){.complaint = complaint}, error);
}
