#include "base/path.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>

static char **real_parts(const char *path)
{
    char *real = realpath(path, NULL);
    char **parts = g_strsplit(real && !g_str_equal(real, "/") ? real + 1 : "", "/", -1);
    free(real);
    return parts;
}

char *path_between(const char *from, const char *to)
{
    g_auto(GStrv) target = real_parts(to), base = real_parts(from);
    size_t shared = 0;
    while (target[shared] && base[shared] && g_str_equal(target[shared], base[shared]))
        shared++;
    GString *path = g_string_new(NULL);
    for (size_t i = shared; base[i]; i++)
        g_string_append(path, "../");
    for (size_t i = shared; target[i]; i++)
        g_string_append_printf(path, "%s/", target[i]);
    return g_string_free(path, false);
}
