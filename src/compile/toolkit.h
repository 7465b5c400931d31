/* Finds the CUDA toolkit and runs its programs. */
#pragma once

#include "compile/flags.h"
#include "compile/scratch.h"

struct toolkit {
    struct scratch scratch;
    char *nvcc; /* NULL when there is none */
    char *root; /* the folder above nvcc's */
    char *arch, *gpu_arch;
    struct environment_flags flags;
    GHashTable *search_logs; /* nvcc.c: where nvcc has said that it seeks headers, by its options */
};

/* The path of nvcc, or NULL with advice. */
char *toolkit_find_nvcc(GError **error);

/* Clear it whether or not this fails. A missing nvcc is an error only once a program has to run. */
bool toolkit_open(struct toolkit *toolkit, const char *arch, const char *gpu_arch, GError **error);
/* The scratch folder must have been closed. */
void toolkit_clear(struct toolkit *toolkit);

/* Runs a program of the toolkit as scratch_run does. `arguments` are words parted by single blanks. */
bool toolkit_run(const struct toolkit *toolkit, const char *folder, const char *program,
                 const char *arguments, char **complaint, GError **error);
/* The same, for what the program prints on standard error. Returns NULL if it fails. */
char *toolkit_log(const struct toolkit *toolkit, const char *folder, const char *program,
                  const char *arguments);
/* A name in the cache for a command: its program, arguments and environment, and the text that it is given.
 * NULL if nothing can be cached. */
char *toolkit_key(const struct toolkit *toolkit, const char *program, const char *arguments,
                  const char *text);

/* nvcc.c: what nvcc made under this key, if none of its inputs has changed since; or NULL. */
GBytes *nvcc_recall(const char *folder, const char *key);
/* Keeps what nvcc has made with --keep in `folder`. `options` are those that bear on the search for headers,
 * and `started` is the time from g_get_real_time before the run. */
void nvcc_remember(const struct toolkit *toolkit, const char *folder, const char *key, const char *options,
                   GBytes *output, gint64 started);

/* The PTX of a source of our own, which includes nothing of the user's, from the cache if it is there. `what`
 * names it in a message. */
char *toolkit_compile_own(const struct toolkit *toolkit, const char *source, const char *options,
                          const char *what, GError **error);
