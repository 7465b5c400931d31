#include "cli/options.h"

#include "base/suggest.h"

#include <getopt.h>

const struct option_spec common_options[] = {
    {OPTION_JSON, "json", NULL, "print JSON instead of a report"},
    {OPTION_THREADS, "threads", "N", "CPU threads to use (default: all cores); results do not depend on it"},
    {OPTION_COLOR, "color", "WHEN", "auto (default), always or never; auto heeds NO_COLOR"},
    {'h', "help", NULL, "print this help"},
    {0},
};

/* A command's options in the form that getopt_long wants. */
struct option_parser {
    const struct command *command;
    GString *letters;
    GArray *names; /* struct option */
};

bool option_has_letter(const struct option_spec *spec)
{
    return spec->id < OPTION_OWN;
}

bool option_value_is_optional(const struct option_spec *spec)
{
    return spec->value && g_str_has_prefix(spec->value, "[=");
}

static void parser_add(struct option_parser *parser, const struct option_spec *specs)
{
    for (const struct option_spec *spec = specs; spec && spec->id; spec++) {
        int argument = option_value_is_optional(spec) ? optional_argument
                       : spec->value                  ? required_argument
                                                      : no_argument;
        if (option_has_letter(spec)) {
            g_string_append_c(parser->letters, (char)spec->id);
            g_string_append_len(parser->letters, "::", argument);
        }
        struct option option = {spec->name, argument, NULL, spec->id};
        if (spec->name)
            g_array_append_val(parser->names, option);
    }
}

static bool fail_unknown(const struct option_parser *parser, const char *word, GError **error)
{
    const char *command = parser->command->name;
    if (optopt != 0)
        return fail(error, "%s has no option -%c; see 'fpcompare %s --help'", command, optopt, command);

    g_autofree char *typed = g_strndup(word, strcspn(word, "="));
    g_autoptr(GPtrArray) known = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) longer = g_string_new(NULL);
    for (guint i = 0; i < parser->names->len; i++) {
        char *name = g_strconcat("--", g_array_index(parser->names, struct option, i).name, NULL);
        g_ptr_array_add(known, name);
        if (g_str_has_prefix(name, typed))
            g_string_append_printf(longer, "%s%s", longer->len ? " or " : "", name);
    }
    if (longer->len)
        return fail(error, "%s is ambiguous; did you mean %s?", typed, longer->str);
    const char *nearest = suggest_nearest(typed, (const char *const *)known->pdata, (gssize)known->len);
    if (nearest)
        return fail(error, "%s has no option %s; did you mean %s?", command, typed, nearest);
    return fail(error, "%s has no option %s; see 'fpcompare %s --help'", command, typed, command);
}

/* Whether `word` is a long option of ours, with a value that it does not take. */
static bool is_flag_with_value(const struct option_parser *parser, const char *word)
{
    if (!g_str_has_prefix(word, "--") || !strchr(word, '='))
        return false;
    for (guint i = 0; i < parser->names->len; i++)
        if (g_array_index(parser->names, struct option, i).val == optopt)
            return true;
    return false;
}

static bool is_negative_number(const char *word)
{
    return word[0] == '-' && (g_ascii_isdigit(word[1]) || word[1] == '.' ||
                              !g_ascii_strncasecmp(word, "-inf", 4) || !g_ascii_strncasecmp(word, "-nan", 4));
}

static bool parser_run(const struct option_parser *parser, int argc, char **argv, GArray *given,
                       GPtrArray *operands, GError **error)
{
    enum { OPERAND = 1 };
    const struct option *names = &g_array_index(parser->names, struct option, 0);
    opterr = 0;
    bool only_asks_for_help = argc == 2 && g_str_equal(argv[1], "--help");
    while (optind < argc && (!parser->command->has_foreign_arguments || only_asks_for_help)) {
        const char *word = argv[optind];
        if (parser->command->numeric_operands && is_negative_number(word)) {
            g_ptr_array_add(operands, argv[optind++]);
            continue;
        }
        int index = -1;
        int id = getopt_long(argc, argv, parser->letters->str, names, &index);
        if (id == -1)
            break;
        if (id == ':')
            return fail(error, "%s needs a value; see 'fpcompare %s --help'", word, parser->command->name);
        if (id == '?' && is_flag_with_value(parser, word))
            return fail(error, "%.*s takes no value", (int)strcspn(word, "="), word);
        if (id == '?')
            return fail_unknown(parser, word, error);
        if (id == OPERAND) {
            g_ptr_array_add(operands, optarg);
            continue;
        }
        struct given_option option = {.id = id, .value = optarg};
        if (index >= 0)
            g_snprintf(option.spelling, sizeof option.spelling, "--%s", names[index].name);
        else
            g_snprintf(option.spelling, sizeof option.spelling, "-%c", id);
        g_array_append_val(given, option);
    }
    return true;
}

bool options_parse(const struct command *command, int argc, char **argv, GArray *given, GPtrArray *operands,
                   int *before_dashes, GError **error)
{
    /* "-": operands come back in order, among the options. ":": a missing value is told apart. */
    g_autoptr(GString) letters = g_string_new("-:");
    g_autoptr(GArray) names = g_array_new(true, true, sizeof(struct option));
    struct option_parser parser = {command, letters, names};
    for (int i = 0; i < COMMAND_MAX_OPTION_LISTS; i++)
        parser_add(&parser, command->options[i]);
    parser_add(&parser, common_options);
    if (!parser_run(&parser, argc, argv, given, operands, error))
        return false;
    *before_dashes = (int)operands->len;
    while (optind < argc)
        g_ptr_array_add(operands, argv[optind++]);
    return true;
}

bool option_integer(const struct given_option *option, guint64 min, guint64 max, guint64 *value,
                    GError **error)
{
    return g_ascii_string_to_unsigned(option->value, 10, min, max, value, NULL) ||
           fail(error,
                "%s wants a whole number from %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT ", not '%s'",
                option->spelling, min, max, option->value);
}

bool option_choice(const struct given_option *option, const char *const *choices, int *index, GError **error)
{
    g_autoptr(GString) wanted = g_string_new(NULL);
    for (int i = 0; choices[i]; i++) {
        if (g_str_equal(option->value, choices[i])) {
            *index = i;
            return true;
        }
        g_string_append_printf(wanted, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    }
    return fail(error, "%s wants %s, not '%s'", option->spelling, wanted->str, option->value);
}
