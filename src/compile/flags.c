#include "compile/flags.h"

#include <string.h>

enum { MAX_OPTIONS_FILES = 100 };

const char *const flag_variables[FLAG_PLACE_COUNT] = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"};

/* The words of one variable. Each keeps its quotes, so that nvcc reads it as it would have. */
struct words {
    GQueue rest;
    unsigned files_read;
};

static void put_in_front(struct words *words, const char *text)
{
    g_autoptr(GRegex) word = g_regex_new("(?:\"(?:\\\\.|[^\"\\\\])*\"|\\\\.|\\S)+", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(word, text, 0, &match);
    for (int place = 0; g_match_info_matches(match); g_match_info_next(match, NULL))
        g_queue_push_nth(&words->rest, g_match_info_fetch(match, 0), place++);
}

static char *unquoted(const char *word)
{
    GString *text = g_string_new(word);
    g_string_replace(text, "\"", "", 0);
    return g_string_free(text, false);
}

/* An option of nvcc, written as NAME=VALUE or NAME VALUE. */
struct option {
    char *written; /* with a blank before each word */
    char *name;    /* without dashes */
    char *value;   /* empty if there is none */
};

static bool is(const struct option *option, const char *name, const char *long_name)
{
    return g_str_equal(option->name, name) || g_str_equal(option->name, long_name);
}

/* Values matter here only if they are read, or could be mistaken for an option of nvcc's own. */
static bool takes_value(const char *name)
{
    return g_regex_match_simple("^(fmad|ftz|prec-div|prec-sqrt|rdc|relocatable-device-code|maxrregcount|optf|"
                                "options-file|X\\w+|\\w+-options)$",
                                name, G_REGEX_RAW, 0);
}

static struct option take_option(struct words *words)
{
    g_autofree char *word = g_queue_pop_head(&words->rest), *plain = unquoted(word);
    const char *name = *plain == '-' ? plain + strspn(plain, "-") : "", *equals = strchr(name, '=');
    g_autofree char *next = !equals && takes_value(name) ? g_queue_pop_head(&words->rest) : NULL;
    return (struct option){.written = g_strjoin(" ", "", word, next, NULL),
                           .name = g_strndup(name, strcspn(name, "=")),
                           .value = next ? unquoted(next) : g_strdup(equals ? equals + 1 : "")};
}

static bool read_options_files(struct words *words, const char *list, GError **error)
{
    g_auto(GStrv) paths = g_strsplit(list, ",", -1);
    for (unsigned i = g_strv_length(paths); i-- > 0;) {
        g_autofree char *text = NULL;
        if (++words->files_read > MAX_OPTIONS_FILES)
            return fail(error, "the options file %s names itself", paths[i]);
        if (!g_file_get_contents(paths[i], &text, NULL, error))
            return false;
        put_in_front(words, text);
    }
    return true;
}

/* Returns false for an option that does not choose arithmetic. nvcc itself refuses a bad value. */
static bool take_arithmetic(struct environment_flags *flags, const struct option *option)
{
    struct arithmetic *arithmetic = &flags->arithmetic;
    bool on = g_str_equal(option->value, "true");
    if (g_str_equal(option->name, "use_fast_math"))
        return arithmetic->fast_math = true;
    if (!on && !g_str_equal(option->value, "false"))
        return false;
    bool is_exact = on;
    if (g_str_equal(option->name, "fmad")) {
        arithmetic->fma = on;
        return true;
    }
    if (g_str_equal(option->name, "ftz")) {
        arithmetic->ftz = on ? FTZ_F32 : FTZ_OFF;
        is_exact = !on;
    } else if (g_str_equal(option->name, "prec-div")) {
        arithmetic->approximate_division = !on;
    } else if (g_str_equal(option->name, "prec-sqrt")) {
        arithmetic->approximate_sqrt = !on;
    } else {
        return false;
    }
    if (is_exact)
        g_string_append_printf(flags->fast_math_exceptions, " -%s=%s", option->name, option->value);
    return true;
}

/* nvcc only makes PTX here, and fpcompare runs ptxas. */
static void note_for_ptxas(struct environment_flags *flags, const struct option *option)
{
    if (g_str_equal(option->name, "maxrregcount"))
        g_string_append_printf(flags->for_ptxas, " -maxrregcount=%s", option->value);
    if (!is(option, "Xptxas", "ptxas-options"))
        return;
    g_auto(GStrv) words = g_strsplit_set(option->value, ", ", -1);
    for (char **word = words; *word; word++)
        if (**word)
            g_string_append_printf(flags->for_ptxas, " %s", *word);
}

static bool read_option(struct environment_flags *flags, GString *passed_on, struct words *words,
                        const struct option *option, GError **error)
{
    if (is(option, "optf", "options-file"))
        return read_options_files(words, option->value, error);
    g_string_append(flags->all, option->written);
    note_for_ptxas(flags, option);
    /* The CPU side needs -rdc=true, and it is nvcc's default for the device that this would repeat. */
    bool forbids_rdc = is(option, "rdc", "relocatable-device-code") && g_str_equal(option->value, "false");
    if (!take_arithmetic(flags, option) && !forbids_rdc)
        g_string_append(passed_on, option->written);
    return true;
}

static bool read_variable(struct environment_flags *flags, enum flag_place place, GError **error)
{
    const char *text = g_getenv(flag_variables[place]);
    struct words words = {G_QUEUE_INIT, 0};
    put_in_front(&words, text ? text : "");
    bool fine = true;
    while (fine && !g_queue_is_empty(&words.rest)) {
        struct option option = take_option(&words);
        fine = read_option(flags, flags->passed_on[place], &words, &option, error);
        g_free(option.written);
        g_free(option.name);
        g_free(option.value);
    }
    g_queue_clear_full(&words.rest, g_free);
    if (!fine)
        g_prefix_error(error, "%s: ", flag_variables[place]);
    return fine;
}

bool flags_read(struct environment_flags *flags, GError **error)
{
    *flags = (struct environment_flags){.all = g_string_new(NULL),
                                        .passed_on = {g_string_new(NULL), g_string_new(NULL)},
                                        .fast_math_exceptions = g_string_new(NULL),
                                        .for_ptxas = g_string_new(NULL),
                                        .arithmetic.fma = true};
    return read_variable(flags, FLAGS_BEFORE, error) && read_variable(flags, FLAGS_AFTER, error);
}

void flags_clear(struct environment_flags *flags)
{
    GString *texts[] = {flags->all, flags->passed_on[FLAGS_BEFORE], flags->passed_on[FLAGS_AFTER],
                        flags->fast_math_exceptions, flags->for_ptxas};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_string_free(texts[i], true);
}

bool flags_read_arithmetic(struct arithmetic *arithmetic, GError **error)
{
    struct environment_flags flags;
    bool read = flags_read(&flags, error);
    flags.arithmetic.tpb = arithmetic->tpb;
    *arithmetic = flags.arithmetic;
    flags_clear(&flags);
    return read;
}

/* nvcc takes the last value of an option, and lets any value overrule what fast math implies. */
char *flags_for_device(const struct environment_flags *flags, struct arithmetic arithmetic)
{
    GString *text = g_string_new(NULL);
    if (arithmetic.fast_math)
        g_string_append_printf(text, " --use_fast_math%s", flags->fast_math_exceptions->str);
    g_string_append(text, arithmetic.fma ? "" : " -fmad=false");
    g_string_append(text, arithmetic.ftz == FTZ_OFF ? "" : " -ftz=true");
    g_string_append(text, arithmetic.approximate_division ? " -prec-div=false" : "");
    g_string_append(text, arithmetic.approximate_sqrt ? " -prec-sqrt=false" : "");
    return g_string_free(text, false);
}
