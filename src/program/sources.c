/* nvcc passes its arguments through a shell, so here too it sees only plain names. Each source has an alias,
 * in which the macros stand, and a folder with an odd name has a link. */
#include "program/sources.h"

#include "program/user_file.h"
#include "program/wrapper.h"

#include <errno.h>
#include <unistd.h>

bool is_source_name(const char *word)
{
    return g_regex_match_simple("\\.(cu|c|cc|cpp|cxx)\\z", word, G_REGEX_RAW, 0);
}

/* The script that an interpreter is given, or NULL. */
static const char *script_among(char *const *command)
{
    g_autofree char *name = g_path_get_basename(command[0]);
    if (!g_regex_match_simple("^(python[0-9.]*|julia)$", name, G_REGEX_RAW, 0))
        return NULL;
    while (*++command)
        if (g_str_has_suffix(*command, ".py") || g_str_has_suffix(*command, ".jl"))
            break;
    return *command;
}

char *program_spec_name(const struct program_spec *spec)
{
    const char *source = spec->source_count ? spec->sources[0] : script_among(spec->arguments);
    char *name = g_path_get_basename(source ? source : spec->arguments[0]);
    if (source)
        *strrchr(name, '.') = '\0';
    return name;
}

static void add_words(GPtrArray *command, const char *words)
{
    g_auto(GStrv) list = g_strsplit(words, " ", -1);
    for (char **word = list; *word; word++)
        if (**word)
            g_ptr_array_add(command, g_strdup(*word));
}

static char *macros_of(const struct settings *settings)
{
    GString *macros = g_string_new(NULL);
    for (char **define = settings->defines; define && *define; define++) {
        const char *equals = strchr(*define, '=');
        g_string_append_printf(macros, "#define %.*s %s\n", (int)strcspn(*define, "="), *define,
                               equals ? equals + 1 : "1");
    }
    return g_string_free(macros, false);
}

/* Appends to `identity` what tells these sources and macros from others. */
static bool add_sources(GPtrArray *command, GString *identity, const struct program_spec *spec,
                        const struct settings *settings, const struct scratch *scratch, GError **error)
{
    g_autofree char *macros = macros_of(settings);
    g_string_append(identity, macros);
    for (int i = 0; i < spec->source_count; i++) {
        const char *source = spec->sources[i];
        if (access(source, R_OK) != 0)
            return fail(error, "%s: %s", source, g_strerror(errno));
        char *alias = wrapper_alias(scratch, source, (unsigned)i, strrchr(source, '.'), macros, error);
        if (!alias)
            return false;
        g_ptr_array_add(command, alias);
        g_autofree char *path = g_canonicalize_filename(source, NULL);
        g_string_append_printf(identity, "%s\n", path);
    }
    return true;
}

static bool append_folders(GString *flags, const struct settings *settings, const struct scratch *scratch,
                           GError **error)
{
    for (char **folder = settings->includes; folder && *folder; folder++) {
        g_autofree char *target = g_canonicalize_filename(*folder, NULL);
        g_autofree char *link =
            g_strdup_printf("%s/" FOLDER_LINK "%td", scratch->path, folder - settings->includes);
        bool is_plain = g_regex_match_simple("^[\\w/.+-]+\\z", target, G_REGEX_RAW, 0);
        if (!is_plain && symlink(target, link) != 0)
            return fail(error, "cannot make %s: %s; set TMPDIR", link, g_strerror(errno));
        g_string_append_printf(flags, " -I%s", is_plain ? target : link);
    }
    return true;
}

static int count_cuda_sources(const struct program_spec *spec)
{
    int count = 0;
    for (int i = 0; i < spec->source_count; i++)
        count += g_str_has_suffix(spec->sources[i], ".cu");
    return count;
}

/* The first line that tells of an error, as the user would see it without our aliases. */
static bool fail_to_build(const struct program_spec *spec, const char *messages, GError **error)
{
    g_autoptr(GRegex) telling =
        g_regex_new("^.*(\\berror\\b|fatal|undefined reference|multiple definition).*$",
                    G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *line = g_regex_match(telling, messages, 0, &match)
                                ? g_match_info_fetch(match, 0)
                                : g_strndup(messages, strcspn(messages, "\n"));
    g_autofree char *here = g_get_current_dir(), *prefix = g_strconcat(here, "/", NULL);
    const char *shown = g_str_has_prefix(line, prefix) ? line + strlen(prefix) : line;
    const char *advice = "";
    if (g_regex_match_simple("undefined reference to .cu(blas|fft|rand|sparse|solver|dnn)", line, G_REGEX_RAW,
                             0))
        advice = "; fpcompare cannot run the kernels of that closed library, so replace its calls with "
                 "kernels of your own";
    else if (strstr(line, "undefined reference"))
        advice = "; name all the sources, or build with 'fpcompare nvcc' and your own libraries";
    return fail(error, "cannot build %s: %s%s", spec->sources[0], shown, advice);
}

static bool run_nvcc(GPtrArray *command, const struct scratch *scratch, char **complaint, GError **error)
{
    g_ptr_array_add(command, NULL);
    g_clear_pointer(complaint, g_free);
    bool ran = wrapper_run_quietly(scratch, (char **)command->pdata, complaint, error);
    g_ptr_array_remove_index(command, command->len - 1);
    return ran;
}

/* Several CUDA files may call each other's device code, and so are linked; so is a file whose kernels launch
 * kernels. Files that are meant to be apart may each define the same variable. nvcc's complaint tells when
 * the first guess was wrong. The flag for lambdas is slow, so only a source that asks for it gets it. */
static bool build(GPtrArray *command, const struct program_spec *spec, const struct scratch *scratch,
                  GError **error)
{
    g_autofree char *complaint = NULL;
    bool is_linked = count_cuda_sources(spec) > 1, has_lambdas = false, is_first_guess = true;
    unsigned linking = command->len;
    add_words(command, is_linked ? "-rdc=true" : "-rdc=false");
    while (run_nvcc(command, scratch, &complaint, error)) {
        if (!complaint)
            return true;
        if (!has_lambdas && strstr(complaint, "extended-lambda")) {
            has_lambdas = true;
            add_words(command, "--extended-lambda");
        } else if (is_first_guess &&
                   strstr(complaint, is_linked ? "ultiple definition" : "separate compilation")) {
            is_first_guess = false;
            g_free(command->pdata[linking]);
            command->pdata[linking] = g_strdup(is_linked ? "-rdc=false" : "-rdc=true");
        } else {
            return fail_to_build(spec, complaint, error);
        }
    }
    return false;
}

/* The cache can follow the inputs of CUDA sources only, since nvcc keeps no preprocessed text of the others.
 */
static GBytes *build_or_recall(const struct program_spec *spec, const struct settings *settings,
                               const struct toolkit *toolkit, const struct scratch *scratch, GError **error)
{
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(command, toolkit_find_nvcc(error));
    /* The host's own arithmetic is not contracted on any processor, and every call keeps its line. */
    g_autofree char *arithmetic = flags_for_device(&toolkit->flags, settings->arithmetic);
    g_autoptr(GString) flags = g_string_new(NULL), identity = g_string_new(NULL);
    g_string_printf(
        flags,
        "-arch=%s -w --expt-relaxed-constexpr -O2 -Xcompiler=-ffp-contract=off,-fno-optimize-sibling-calls%s",
        toolkit->arch, arithmetic);
    if (!command->pdata[0] || !append_folders(flags, settings, scratch, error) ||
        !add_sources(command, identity, spec, settings, scratch, error))
        return NULL;
    bool is_cached = count_cuda_sources(spec) == spec->source_count && !strstr(flags->str, FOLDER_LINK);
    g_autofree char *key = is_cached ? toolkit_key(toolkit, "nvcc", flags->str, identity->str) : NULL;
    GBytes *program = key ? nvcc_recall(scratch->path, key) : NULL;
    if (program)
        return program;

    gint64 started = g_get_real_time();
    add_words(command, flags->str);
    g_ptr_array_add(command, g_strconcat("--output-file=", scratch->path, "/program", NULL));
    size_t size;
    char *bytes =
        build(command, spec, scratch, error) ? scratch_read(scratch->path, "program", &size, error) : NULL;
    program = bytes ? g_bytes_new_take(bytes, size) : NULL;
    if (program && key)
        nvcc_remember(toolkit, scratch->path, key, flags->str, program, started);
    return program;
}

/* It gets the user's name, which it sees in argv[0], in a folder of its own. */
static char *build_program(const struct program_spec *spec, const struct settings *settings,
                           const struct toolkit *toolkit, GError **error)
{
    g_autofree char *work = scratch_make_folder(&toolkit->scratch, error);
    g_autofree char *home = work ? scratch_make_folder(&toolkit->scratch, error) : NULL;
    struct scratch scratch = toolkit->scratch;
    scratch.path = work;
    g_autoptr(GBytes) program = home ? build_or_recall(spec, settings, toolkit, &scratch, error) : NULL;
    if (!program)
        return NULL;
    g_autofree char *name = program_spec_name(spec),
                    *path = g_build_filename(home, *name ? name : "program", NULL);
    bool is_written =
        g_file_set_contents_full(path, g_bytes_get_data(program, NULL), (gssize)g_bytes_get_size(program),
                                 G_FILE_SET_CONTENTS_NONE, 0700, error);
    return is_written ? g_steal_pointer(&path) : NULL;
}

char **program_spec_command(const struct program_spec *spec, const struct settings *settings,
                            const struct toolkit *toolkit, GError **error)
{
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    if (spec->source_count > 0) {
        g_autofree char *program = build_program(spec, settings, toolkit, error);
        if (!program)
            return NULL;
        g_strv_builder_add(command, program);
    }
    for (char *const *argument = spec->arguments; *argument; argument++)
        g_strv_builder_add(command, *argument);
    return g_strv_builder_end(command);
}
