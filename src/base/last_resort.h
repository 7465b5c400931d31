/* Failures that no caller can handle end the program with one line and status 2. Left alone, they would
 * abort it, have it killed, or exit with the status that means "different". */
#pragma once

/* Runs the program's main function under that guard. */
int last_resort_run(int (*body)(int argc, char **argv), int argc, char **argv);
/* From now on a crash is put down to `cause`, which must be safe to print. NULL ends that. */
void last_resort_blame(const char *cause);
/* Prints `line` and exits with status 2, with no cleaning up. A signal handler may call it. */
_Noreturn void last_resort_exit(const char *line);
