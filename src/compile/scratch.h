/* A temporary folder and the programs that run in it. Neither outlives this process, however it ends. */
#pragma once

#include "base/error.h"

struct scratch {
    char *path;
    char **environment; /* of the programs */
    GPid janitor;       /* also the process group of the programs */
    int lifeline;       /* the janitor cleans up once this closes */
};

bool scratch_open(struct scratch *scratch, GError **error);
/* A new folder inside it. Its path ends in SCRATCH_RANDOM_TAIL characters that no other has. */
char *scratch_make_folder(const struct scratch *scratch, GError **error);
enum { SCRATCH_RANDOM_TAIL = sizeof "XXXXXX/XXXXXX" - 1 };
/* Ends the programs that still run, removes the folder, and waits for both. */
void scratch_close(struct scratch *scratch);
/* Frees what is left once no thread uses it, also after scratch_open has failed. */
void scratch_clear(struct scratch *scratch);

/* Runs a program in `folder`, where its own temporary files go too. Fails if it cannot start; else sets
 * *complaint to NULL if it succeeded, and to its messages if not. */
bool scratch_run(const struct scratch *scratch, const char *folder, const char *const *command,
                 char **complaint, GError **error);
/* The same, for what the program prints. Returns NULL if it fails. */
char *scratch_log(const struct scratch *scratch, const char *folder, const char *const *command);
bool scratch_write(const char *folder, const char *name, const char *text, GError **error);
char *scratch_read(const char *folder, const char *name, size_t *size, GError **error);
