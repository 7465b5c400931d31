#include "cli/help.h"

#include "cli/options.h"
#include "report/terminal.h"

#include <hdf5.h>
#include <json.h>
#include <libdeflate.h>
#include <lua.h>
#include <mpfr.h>

enum { COMMAND_COLUMN = 12, OPTION_COLUMN = 28 };

static void print_entry(const char *term, int column, const char *meaning)
{
    const char *lead = text_format("  %s  ", term);
    if (text_width(lead) > column) {
        printf("  %s\n", term);
        lead = "";
    }
    print_hanging(text_format("%-*s", column, lead), meaning);
}

static void print_heading(const char *heading)
{
    printf("\n%s\n", styled(STYLE_BOLD, heading));
}

static const char *option_term(const struct option_spec *spec)
{
    const char *names = !option_has_letter(spec) ? text_format("    --%s", spec->name)
                        : spec->name             ? text_format("-%c, --%s", spec->id, spec->name)
                                                 : text_format("-%c", spec->id);
    if (!spec->value)
        return names;
    return text_format("%s%s%s", names, option_value_is_optional(spec) ? "" : " ", spec->value);
}

static void print_options(const struct option_spec *specs)
{
    for (const struct option_spec *spec = specs; spec && spec->id; spec++)
        if (spec->help)
            print_entry(option_term(spec), OPTION_COLUMN, spec->help);
}

void help_print_overview(const struct command *const *commands)
{
    puts("Usage: fpcompare COMMAND [OPTION...] [ARGUMENT...]\n");
    print_wrapped(0, "Shows how far GPU results are from CPU results, which is nearer the truth, why, and "
                     "whether it is a bug.");
    print_heading("Commands");
    for (; *commands; commands++)
        print_entry((*commands)->name, COMMAND_COLUMN, (*commands)->summary);
    print_heading("Options of every command");
    print_options(common_options);
    print_heading("Exit status");
    print_entry("0", COMMAND_COLUMN, "equal, within tolerance, or rounding only");
    print_entry("1", COMMAND_COLUMN, "different, or a defect was found");
    print_entry("2", COMMAND_COLUMN, "an error");
    putchar('\n');
    print_wrapped(0, "Start with 'fpcompare run'. More: 'fpcompare COMMAND --help', 'fpcompare --version', "
                     "'man fpcompare'.");
}

void help_print_command(const struct command *command)
{
    const char *options = command->has_foreign_arguments ? "" : " [OPTION...]";
    print_hanging("Usage: ", text_format("fpcompare %s%s %s", command->name, options, command->operands));
    g_auto(GStrv) paragraphs = g_strsplit(command->description, "\n", -1);
    for (char **paragraph = paragraphs; *paragraph; paragraph++) {
        putchar('\n');
        print_wrapped(0, *paragraph);
    }
    if (!command->has_foreign_arguments) {
        print_heading("Options");
        for (int i = 0; i < COMMAND_MAX_OPTION_LISTS; i++)
            print_options(command->options[i]);
        print_options(common_options);
    }
    if (!command->examples)
        return;
    print_heading("Examples");
    g_auto(GStrv) examples = g_strsplit(command->examples, "\n", -1);
    for (char **example = examples; *example; example++)
        printf("  %s\n", *example);
}

void help_print_version(void)
{
    unsigned major = 0, minor = 0, release = 0;
    H5get_libversion(&major, &minor, &release);
    puts("fpcompare " FPCOMPARE_VERSION);
    printf("MPFR %s, GMP %s, HDF5 %u.%u.%u, " LUA_RELEASE ",\n", mpfr_get_version(), gmp_version, major,
           minor, release);
    printf("GLib %u.%u.%u, json-c %s, libdeflate %s\n", glib_major_version, glib_minor_version,
           glib_micro_version, json_c_version(), LIBDEFLATE_VERSION_STRING);
}
