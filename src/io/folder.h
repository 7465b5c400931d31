/* Folders, and files as plain bytes. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The names in a folder, in the order of a series. NULL on failure. */
GPtrArray *folder_list(const char *path, GError **error);
/* For sorting pointers to names, so that step9 comes before step10. */
int in_series(const void *a, const void *b);
/* Whether two files, or all files in two folders, hold the same bytes. False too if one cannot be read. */
bool same_bytes(const char *a, const char *b);
