/* The command line. A command is a `struct command` in a file of its own, named in commands.h. */
#pragma once

#include "base/error.h"

enum status {
    STATUS_SAME = 0,
    STATUS_DIFFERENT = 1,
    STATUS_ERROR = 2,
    STATUS_ERROR_BESIDE_PROGRAM = 125, /* of a command that exits as the user's program does */
};

/* The status that a shell gives for a process that ended as waitpid says. */
enum status status_of_process(int wait_status);

/* An option's id is its letter, if it has one. A command numbers its other options from OPTION_OWN;
 * a list that several commands share starts at an id of its own. */
enum {
    OPTION_OWN = 256,
    OPTION_COMMON = 512,
    OPTION_SETTINGS = 768,
    OPTION_TOLERANCE = 1024,
    OPTION_PROGRAM = 1280
};

/* Lists of these end with {0}. Entries with the same id are spellings of one option. */
struct option_spec {
    int id;
    const char *name;  /* without the dashes; NULL for a letter alone */
    const char *value; /* as help shows it: "N", or "[=N]" if it may be left out; NULL for a flag */
    const char *help;  /* NULL keeps the option out of --help */
};

struct given_option {
    int id;
    char spelling[48]; /* "--tpb" or "-o", for messages */
    char *value;       /* NULL for a flag */
};

/* A command line, less the options that are valid everywhere. Its strings last as long as the program. */
struct invocation {
    struct given_option *options; /* in the order given */
    int option_count;
    char **operands; /* ends with NULL */
    int operand_count;
    int before_dashes; /* how many of them stand before "--"; all, if there is none */
    bool json;
};

enum { OPERANDS_ANY = G_MAXINT, COMMAND_MAX_OPTION_LISTS = 4 };

struct command {
    const char *name;
    const char *operands;    /* as usage shows them: "A B [OBJECT]" */
    const char *summary;     /* one line, for the list of commands */
    const char *description; /* paragraphs, one a line */
    const char *examples;    /* command lines, one a line; may be NULL */
    int min_operands, max_operands;
    bool numeric_operands;      /* -1.5 and -inf are operands, not options */
    bool has_foreign_arguments; /* they are another program's, so all are operands */
    enum status error_status;   /* 0 for STATUS_ERROR */
    const struct option_spec *options[COMMAND_MAX_OPTION_LISTS];
    /* Once *error is set, it is printed and the status is `error_status`, whatever is returned. */
    enum status (*run)(const struct invocation *invocation, GError **error);
};

enum status cli_main(int argc, char **argv);

/* Checked values. A message names the option, the value and what was wanted. */
bool option_integer(const struct given_option *option, guint64 min, guint64 max, guint64 *value,
                    GError **error);
/* Sets *index to the value's place in `choices`, which ends with NULL. */
bool option_choice(const struct given_option *option, const char *const *choices, int *index, GError **error);
