/* What `fpcompare nvcc` keeps of each CUDA source file: enough to compile its device code again with other
 * arithmetic, wherever the program is and whatever has become of its sources.
 *
 * It travels in an ELF section that is not loaded, and so passes through archives and the linker as debug
 * information does. The section is named after the hash of the file's fat binary, which is how a running
 * program identifies its device code. */
#pragma once

#include "base/error.h"

struct kept_file {
    char **command;      /* nvcc's call of cicc, its compiler of device code, less the names of files */
    char *preprocessed;  /* cicc's input, with full paths in its line markers */
    char *module_id;     /* what cicc puts into the names of symbols that are private to the file */
    char *ptx;           /* cicc's output */
    GHashTable *sources; /* the text of each of the user's files, by its full path */
};

void kept_file_free(struct kept_file *file);

char *kept_section_name(GBytes *fatbin);
/* The contents of the section. */
GBytes *kept_file_pack(const struct kept_file *file);
/* What the program or library at `path` keeps for this fat binary; NULL if nothing. */
struct kept_file *kept_file_find(const char *path, GBytes *fatbin);
/* Whether `fpcompare nvcc` built any of the program at `path`. */
bool program_keeps_files(const char *path);
