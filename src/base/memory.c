#include "base/memory.h"

#include "base/huge_pages.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <unistd.h>

static double process_limit(unsigned resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    return (double)limit.rlim_cur;
}

/* The limits of the groups above hold too. */
static double group_limit(const char *root, const char *group, const char *file)
{
    g_autofree char *path = g_build_filename(root, group, file, NULL), *text = NULL;
    g_autofree char *parent = g_path_get_dirname(group);
    bool is_set = g_file_get_contents(path, &text, NULL, NULL) && g_ascii_isdigit(*text);
    return fmin(is_set ? g_ascii_strtod(text, NULL) : INFINITY,
                g_str_equal(parent, group) ? INFINITY : group_limit(root, parent, file));
}

/* Each line is NUMBER:CONTROLLERS:GROUP, with no controllers in version 2. */
static double control_group_limit(void)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    double limit = INFINITY;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) < 3)
            continue;
        if (!*fields[1])
            limit = fmin(limit, group_limit("/sys/fs/cgroup", fields[2], "memory.max"));
        else if (g_str_equal(fields[1], "memory"))
            limit = fmin(limit, group_limit("/sys/fs/cgroup/memory", fields[2], "memory.limit_in_bytes"));
    }
    return limit;
}

double memory_resident_limit(void)
{
    double machine = (double)sysconf(_SC_PHYS_PAGES) * getpagesize();
    return fmin(machine, fmin(control_group_limit(), process_limit(RLIMIT_RSS)));
}

double memory_limit(void)
{
    return fmin(memory_resident_limit(), fmin(process_limit(RLIMIT_AS), process_limit(RLIMIT_DATA)));
}

void *large_zeros(size_t count, size_t size)
{
    return in_huge_pages(g_malloc0_n(count, size), count * size);
}
