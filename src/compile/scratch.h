/* A temporary folder and the programs that run in it. Neither outlives this process, however it ends. */
#pragma once

#include "error.h"

struct scratch {
    char *path;
    GPid janitor; /* also the process group of the programs */
    int lifeline; /* the janitor cleans up once this closes */
};

bool scratch_open(struct scratch *scratch, GError **error);
/* Ends the programs that still run, removes the folder, and waits for both. `path` stays for the caller
 * to free. */
void scratch_close(struct scratch *scratch);

/* Runs a program in `folder`, where its own temporary files go too. Fails if it cannot start; else sets
 * *complaint to NULL if it succeeded, and to its messages if not. */
bool scratch_run(const struct scratch *scratch, const char *folder, const char *const *command,
                 char **complaint, GError **error);
/* The same, for what the program prints on standard error. Returns NULL if it fails. */
char *scratch_log(const struct scratch *scratch, const char *folder, const char *const *command);
bool scratch_write(const char *folder, const char *name, const char *text, GError **error);
char *scratch_read(const char *folder, const char *name, size_t *size, GError **error);
