#include "program/user_file.h"

#include "base/text.h"

#include <stdlib.h>

/* CUDA's headers are known by the company they keep, since a toolkit may be installed anywhere. */
static bool is_below_cuda_headers(const char *path)
{
    for (const char *at = path; (at = strstr(at, "/include/")); at++) {
        g_autofree char *runtime = g_strdup_printf("%.*s/include/cuda_runtime.h", (int)(at - path), path);
        if (g_file_test(runtime, G_FILE_TEST_EXISTS))
            return true;
    }
    return false;
}

static bool is_users(const char *path)
{
    /* The system's headers and libraries, Python's, a toolkit on another machine, and what nvcc generates. */
    static const char *const others[] = {"/usr/include/*",
                                         "/usr/lib*/*",
                                         "*/include/c++/*",
                                         "*/lib/gcc/*",
                                         "*/lib/python3*/*",
                                         "*/site-packages/*",
                                         "*/targets/*-linux/include/*",
                                         "*.cudafe1.*",
                                         "*/crt/link.stub",
                                         "*/<*>"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (text_matches(others[i], path))
            return false;
    return !is_below_cuda_headers(path);
}

const char *user_file_name(const char *path, void *context G_GNUC_UNUSED)
{
    g_autofree char *here = g_get_current_dir();
    g_autofree char *real = strstr(path, FOLDER_LINK) ? realpath(path, NULL) : NULL;
    g_autofree char *full = g_canonicalize_filename(real ? real : path, here);
    if (!is_users(full))
        return NULL;
    bool is_within = g_str_has_prefix(full, here) && full[strlen(here)] == '/';
    return g_intern_string(is_within ? full + strlen(here) + 1 : full);
}
