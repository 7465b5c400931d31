#include "cli/cli.h"

#include "base/progress.h"
#include "base/suggest.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "cli/options.h"
#include "report/terminal.h"

#include <errno.h>
#include <omp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { MAX_THREADS = 1024 };

#define AS_POINTER(name) &name##_command,
static const struct command *const commands[] = {COMMANDS(AS_POINTER) NULL};

static const struct command *find_command(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(commands)];
    gssize count = 0;
    for (; commands[count]; count++) {
        names[count] = commands[count]->name;
        if (g_str_equal(name, names[count]))
            return commands[count];
    }
    g_autofree char *hint = suggest(name, names, count);
    fail(error, "no command '%s'%s", name, *hint ? hint : "; see 'fpcompare --help'");
    return NULL;
}

/* Acts on the options that are valid everywhere, and takes them out of `given`. */
static bool take_common_options(GArray *given, bool *json, bool *help, GError **error)
{
    static const char *const colors[] = {
        [COLOR_AUTO] = "auto", [COLOR_ALWAYS] = "always", [COLOR_NEVER] = "never", NULL};
    for (guint i = 0; i < given->len;) {
        const struct given_option *option = &g_array_index(given, struct given_option, i);
        guint64 threads;
        int color;
        switch (option->id) {
        case 'h': *help = true; break;
        case OPTION_JSON: *json = true; break;
        case OPTION_THREADS:
            if (!option_integer(option, 1, MAX_THREADS, &threads, error))
                return false;
            omp_set_num_threads(MIN((int)threads, omp_get_thread_limit()));
            break;
        case OPTION_COLOR:
            if (!option_choice(option, colors, &color, error))
                return false;
            terminal_detect((enum color_when)color);
            break;
        default: i++; continue;
        }
        g_array_remove_index(given, i);
    }
    return true;
}

static bool check_operands(const struct command *command, const struct invocation *invocation, GError **error)
{
    if (invocation->operand_count < command->min_operands)
        return fail(error, "too few arguments; usage: fpcompare %s %s", command->name, command->operands);
    if (invocation->operand_count > command->max_operands)
        return fail(error, "unexpected argument '%s'; usage: fpcompare %s %s",
                    invocation->operands[command->max_operands], command->name, command->operands);
    return true;
}

static enum status execute(const struct command *command, int argc, char **argv, GError **error)
{
    g_autoptr(GArray) given = g_array_new(false, false, sizeof(struct given_option));
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    bool json = false, help = false;
    int before_dashes = 0;
    if (!options_parse(command, argc, argv, given, operands, &before_dashes, error) ||
        !take_common_options(given, &json, &help, error))
        return STATUS_ERROR;
    if (help) {
        help_print_command(command);
        return STATUS_SAME;
    }
    g_ptr_array_add(operands, NULL);
    struct invocation invocation = {.options = (struct given_option *)given->data,
                                    .option_count = (int)given->len,
                                    .operands = (char **)operands->pdata,
                                    .operand_count = (int)operands->len - 1,
                                    .before_dashes = before_dashes,
                                    .json = json};
    return check_operands(command, &invocation, error) ? command->run(&invocation, error) : STATUS_ERROR;
}

/* Options may stand before the command: moves the first word that is a command's name to the front. */
static bool move_command_first(int argc, char **argv)
{
    for (int i = 0; i < argc; i++) {
        char *word = argv[i];
        if (find_command(word, NULL)) {
            memmove(argv + 1, argv, (size_t)i * sizeof *argv);
            argv[0] = word;
            return true;
        }
    }
    return false;
}

static bool is_help(const char *word)
{
    return g_str_equal(word, "--help") || g_str_equal(word, "-h") || g_str_equal(word, "help");
}

/* `argv` holds the words after the program's name. Sets *error_status if the command has its own. */
static enum status dispatch(int argc, char **argv, enum status *error_status, GError **error)
{
    if (argc == 0) {
        fail(error, "no command given; try 'fpcompare run', or see 'fpcompare --help'");
        return STATUS_ERROR;
    }
    if (g_str_equal(argv[0], "--version") || g_str_equal(argv[0], "-V")) {
        help_print_version();
        return STATUS_SAME;
    }
    if (is_help(argv[0])) {
        const struct command *command = argc > 1 ? find_command(argv[1], error) : NULL;
        if (command)
            help_print_command(command);
        else if (argc == 1)
            help_print_overview(commands);
        return STATUS_SAME;
    }
    if (argv[0][0] == '-' && !move_command_first(argc, argv)) {
        fail(error, "%s needs a command, as in 'fpcompare run'; see 'fpcompare --help'", argv[0]);
        return STATUS_ERROR;
    }
    /* CMake puts the path of nvcc after its launcher. Our own name then stands in the command's place. */
    if (names_nvcc(argv[0]) && strchr(argv[0], '/'))
        return execute(&nvcc_command, argc + 1, argv - 1, error);
    const struct command *command = find_command(argv[0], error);
    if (command && command->error_status)
        *error_status = command->error_status;
    return command ? execute(command, argc, argv, error) : STATUS_ERROR;
}

/* A reader that left early, as `head` does, is no error: the verdict's status stands. */
static bool finish_output(GError **error)
{
    const char *cause = fflush(stdout) == 0 ? "the write failed" : g_strerror(errno);
    struct stat output;
    if (!ferror(stdout) || (fstat(fileno(stdout), &output) == 0 && S_ISFIFO(output.st_mode)))
        return true;
    return fail(error, "cannot write to standard output: %s", cause);
}

enum status status_of_process(int wait_status)
{
    enum { KILLED_BY_SIGNAL = 128 };
    return (enum status)(WIFEXITED(wait_status) ? WEXITSTATUS(wait_status)
                                                : KILLED_BY_SIGNAL + WTERMSIG(wait_status));
}

enum status cli_main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    terminal_detect(COLOR_AUTO);
    enum status error_status = STATUS_ERROR;
    enum status status = dispatch(argc - 1, argv + 1, &error_status, &error);
    if (!error && finish_output(&error))
        return status;
    fflush(stdout);
    progress_note("%s", error->message);
    return error_status;
}
