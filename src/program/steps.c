/* nvcc prints each step as "#$ " and a line for the shell. For one source the steps that matter are, in
 * this order: cicc once for each architecture, fatbinary, and the host compiler on the generated C++. */
#include "program/steps.h"

#include "program/fatbin.h"

#define STEP_MARK "#$ "

struct step_reader {
    struct steps *steps;
    char *cicc_folder;
    struct source_steps *source; /* the one whose steps are being read, or NULL */
    unsigned architecture;       /* of that source's command */
};

static void free_source(void *pointer)
{
    struct source_steps *source = pointer;
    g_free(source->source);
    g_strfreev(source->command);
    g_free(source->preprocessed);
    g_free(source->module_id);
    g_free(source->ptx);
    g_free(source->fatbin);
    g_free(source->output);
    g_free(source);
}

/* The word that follows `option`, or NULL. */
static const char *value_of(char **words, const char *option)
{
    for (; *words; words++)
        if (g_str_equal(*words, option))
            return words[1];
    return NULL;
}

/* What follows `prefix` in the first word that has it, or NULL. */
static const char *rest_of(char **words, const char *prefix)
{
    for (; *words; words++)
        if (g_str_has_prefix(*words, prefix))
            return *words + strlen(prefix);
    return NULL;
}

static const char *word_ending(char **words, const char *suffix)
{
    for (; *words; words++)
        if (g_str_has_suffix(*words, suffix))
            return *words;
    return NULL;
}

static char **without_files(char **words, const char *cicc_folder, const char *input)
{
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    g_autofree char *cicc = g_canonicalize_filename("cicc", cicc_folder);
    g_strv_builder_add(kept, cicc);
    for (char **word = words + 1; *word && !g_str_equal(*word, ">"); word++) {
        bool names_file = g_str_has_suffix(*word, "_file_name") || g_str_has_prefix(*word, "--orig_src_") ||
                          g_str_equal(*word, "-o") || g_str_equal(*word, "-olto");
        if (names_file && word[1])
            word++;
        else if (*word != input && !g_str_equal(*word, "--gen_module_id_file"))
            g_strv_builder_add(kept, *word);
    }
    return g_strv_builder_end(kept);
}

static void read_cicc(struct step_reader *reader, char **words)
{
    const char *target = rest_of(words, "compute_"), *input = word_ending(words, ".cpp1.ii");
    unsigned architecture = target ? (unsigned)g_ascii_strtoull(target, NULL, 10) : 0;
    if (!input || (reader->source && !architecture_is_better(architecture, reader->architecture)))
        return;
    g_clear_pointer(&reader->source, free_source);
    reader->architecture = architecture;
    reader->source = g_new(struct source_steps, 1);
    *reader->source = (struct source_steps){
        .source = g_strdup(value_of(words, "--orig_src_file_name")),
        .command = without_files(words, reader->cicc_folder, input),
        .preprocessed = g_strdup(input),
        .module_id = g_strdup(value_of(words, "--module_id_file_name")),
        .ptx = g_strdup(value_of(words, "-o")),
    };
}

/* A linker or archiver that takes a source's object becomes the maker of its output. */
static void follow_objects(const struct steps *steps, char **words, const char *output)
{
    for (unsigned i = 0; output && i < steps->sources->len; i++) {
        struct source_steps *source = steps->sources->pdata[i];
        if (g_strv_contains((const char *const *)words, source->output)) {
            g_free(source->output);
            source->output = g_strdup(output);
        }
    }
}

static void read_step(struct step_reader *reader, char **words)
{
    struct steps *steps = reader->steps;
    const char *output = value_of(words, "-o");
    if (g_str_has_suffix(words[0], "cicc")) {
        read_cicc(reader, words);
    } else if (g_str_equal(words[0], "fatbinary") && reader->source && !reader->source->fatbin) {
        reader->source->fatbin = g_strdup(rest_of(words, "--create="));
    } else if (reader->source && value_of(words, "-c") && word_ending(words, ".cudafe1.cpp")) {
        reader->source->output = g_strdup(output);
        g_ptr_array_add(steps->sources, g_steal_pointer(&reader->source));
    } else if (value_of(words, "-Wl,--start-group")) {
        steps->links = true;
        follow_objects(steps, words, output);
    } else if (words[1] && g_str_equal(words[1], "cr")) {
        follow_objects(steps, words, words[2]);
    }
}

static void read_line(struct step_reader *reader, const char *line)
{
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(line, NULL, &words, NULL))
        return;
    if (g_str_has_prefix(line, "CICC_PATH=")) {
        g_free(reader->cicc_folder);
        reader->cicc_folder = g_strdup(strchr(line, '=') + 1);
    } else if (g_str_has_prefix(line, "TOP=")) {
        /* NVIDIA's packages on PyPI have their libraries here, where nvcc itself does not look. */
        g_ptr_array_add(reader->steps->library_folders,
                        g_canonicalize_filename("lib", strchr(line, '=') + 1));
    } else if (g_str_has_prefix(line, "LIBRARIES=")) {
        for (char **word = words; *word; word++)
            if (g_str_has_prefix(*word, "-L"))
                g_ptr_array_add(reader->steps->library_folders, g_canonicalize_filename(*word + 2, NULL));
    } else {
        read_step(reader, words);
    }
}

bool steps_ask(struct steps *steps, char *const *command, char **environment, GError **error)
{
    *steps = (struct steps){.sources = g_ptr_array_new_with_free_func(free_source),
                            .library_folders = g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (char *const *word = command; *word; word++) {
        /* With several threads, nvcc would mix the steps of its sources. */
        if (g_regex_match_simple("^(-t|--threads)=?\\d*$", *word, G_REGEX_RAW, 0)) {
            word += !g_ascii_isdigit((*word)[strlen(*word) - 1]) && word[1];
            continue;
        }
        g_strv_builder_add(builder, *word);
        if (word == command)
            g_strv_builder_add(builder, "--dryrun");
    }
    g_auto(GStrv) question = g_strv_builder_end(builder);
    g_autofree char *answer = NULL;
    int status;
    if (!g_spawn_sync(NULL, question, environment, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL, &answer,
                      &status, error))
        return false;

    struct step_reader reader = {.steps = steps};
    g_auto(GStrv) lines = g_strsplit(answer, "\n", -1);
    for (char **line = lines; status == 0 && *line; line++)
        if (g_str_has_prefix(*line, STEP_MARK))
            read_line(&reader, *line + strlen(STEP_MARK));
    g_clear_pointer(&reader.source, free_source);
    g_free(reader.cicc_folder);
    return true;
}

void steps_clear(struct steps *steps)
{
    g_clear_pointer(&steps->sources, g_ptr_array_unref);
    g_clear_pointer(&steps->library_folders, g_ptr_array_unref);
}
