#include "diff/borrowing.h"

#include "io/bytes.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

/* The file itself may be a symbolic link, which its user put there on purpose. */
static char *real_folder(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path), *real = realpath(folder, NULL);
    return g_build_filename(real ? real : folder, "/", NULL);
}

bool is_borrowed(const char *used, const char *own, const char *other)
{
    g_autofree char *folder = real_folder(used), *ours = real_folder(own), *theirs = real_folder(other);
    bool is_nearer_ours = g_str_has_prefix(folder, ours) && strlen(ours) >= strlen(theirs);
    if (!g_str_has_prefix(folder, theirs) || is_nearer_ours)
        return false;
    /* A name such as ../other/grid.h5 says where it means to go. */
    if (g_str_has_prefix(used, ours) && g_str_has_prefix(used + strlen(ours), "../"))
        return false;
    g_autofree char *name = g_path_get_basename(used), *own_name = g_path_get_basename(own);
    g_autofree char *twin = g_strconcat(ours, folder + strlen(theirs), name, NULL);
    g_autofree char *own_path = g_strconcat(ours, own_name, NULL);
    if (g_file_test(twin, G_FILE_TEST_EXISTS) && !g_str_equal(twin, own_path))
        return !same_bytes(twin, used);
    /* With no copy of its own, an absolute name is of a file that both share. */
    return !g_path_is_absolute(used);
}
