#include "base/installed.h"

#include "base/library_folder.h"

#include <glib.h>

char *installed_library(const char *build_folder, const char *name)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *beside = g_path_get_dirname(program ? program : "/");
    g_autofree char *built = g_build_filename(beside, build_folder, name, NULL);
    if (g_file_test(built, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&built);
    return g_build_filename(beside, LIBRARY_FOLDER_FROM_BINDIR, name, NULL);
}
