#include "base/last_resort.h"
#include "cli/cli.h"
#include "io/h5.h"

#include <locale.h>
#include <signal.h>

static int run(int argc, char **argv)
{
    /* Only the character set follows the user's locale: numbers always have a decimal point. */
    setlocale(LC_CTYPE, "");
    /* A closed pipe or a file size limit fails the write, so that the command still cleans up. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* If it were left ignored, as some parents have it, nvcc's exit status would be lost. */
    signal(SIGCHLD, SIG_DFL);
    h5_prepare();
    return (int)cli_main(argc, argv);
}

int main(int argc, char **argv)
{
    return last_resort_run(run, argc, argv);
}
