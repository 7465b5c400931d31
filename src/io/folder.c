#include "io/folder.h"

#include <stdio.h>
#include <string.h>

int in_series(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *folder_list(const char *path, GError **error)
{
    g_autoptr(GDir) entries = g_dir_open(path, 0, error);
    if (!entries)
        return NULL;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(entries));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, in_series);
    return names;
}

static bool same_folders(const char *a, const char *b)
{
    g_autoptr(GPtrArray) in_a = folder_list(a, NULL), in_b = folder_list(b, NULL);
    bool same = in_a && in_b && in_a->len == in_b->len;
    for (guint i = 0; same && i < in_a->len; i++) {
        g_autofree char *first = g_build_filename(a, in_a->pdata[i], NULL);
        g_autofree char *second = g_build_filename(b, in_a->pdata[i], NULL);
        same = same_bytes(first, second);
    }
    return same;
}

bool same_bytes(const char *a, const char *b)
{
    if (g_file_test(a, G_FILE_TEST_IS_DIR))
        return same_folders(a, b);
    FILE *file[2] = {fopen(a, "rb"), fopen(b, "rb")};
    bool same = file[0] && file[1];
    for (size_t got = 1; same && got;) {
        char bytes[2][1 << 14];
        got = fread(bytes[0], 1, sizeof bytes[0], file[0]);
        same = fread(bytes[1], 1, sizeof bytes[1], file[1]) == got && !memcmp(bytes[0], bytes[1], got) &&
               !ferror(file[0]) && !ferror(file[1]);
    }
    for (int side = 0; side < 2; side++)
        if (file[side])
            fclose(file[side]);
    return same;
}
