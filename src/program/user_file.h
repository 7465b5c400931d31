/* Tells the user's source files from those of CUDA, the compiler and the system. */
#pragma once

/* The start of the name of a link that stands for a folder whose own name nvcc would misread. */
#define FOLDER_LINK "fpcompare_folder_"

/* How reports spell a full path: relative to the current folder if it lies within. The string is interned.
 * Returns NULL for a file that is not the user's. This is a ptx_file_namer that needs no context. */
const char *user_file_name(const char *path, void *context);
