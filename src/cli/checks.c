#include "cli/checks.h"

#include <stdlib.h>

const struct option_spec check_options[] = {
    {OPTION_ULP, "ulp", "[GLOB=]N", "pass elements within N ULPs; with GLOB, in those arrays only"},
    {OPTION_ATOL, "atol", "[GLOB=]X", "pass elements within X, absolute"},
    {OPTION_RTOL, "rtol", "[GLOB=]X", "pass elements within X, relative to the value compared with"},
    {OPTION_JUNIT, "junit", "FILE", "also write the outcome as JUnit XML"},
    {OPTION_HTML, "html", "FILE", "also write the report as one web page, with plots"},
    {0},
};

bool checks_read_tolerances(const struct invocation *invocation, struct tolerances *tolerances,
                            GError **error)
{
    for (int i = 0; i < invocation->option_count; i++) {
        const struct given_option *option = &invocation->options[i];
        enum tolerance_kind kind;
        switch (option->id) {
        case OPTION_ULP: kind = TOLERANCE_ULP; break;
        case OPTION_ATOL: kind = TOLERANCE_ATOL; break;
        case OPTION_RTOL: kind = TOLERANCE_RTOL; break;
        default: continue;
        }
        if (!tolerances_add(tolerances, kind, option->value, error))
            return false;
    }
    return true;
}

static const char *last_value(const struct invocation *invocation, int id)
{
    const char *value = NULL;
    for (int i = 0; i < invocation->option_count; i++)
        if (invocation->options[i].id == id)
            value = invocation->options[i].value;
    return value;
}

bool checks_open_junit(const struct invocation *invocation, const char *suite, struct junit **junit,
                       GError **error)
{
    const char *path = last_value(invocation, OPTION_JUNIT);
    *junit = path ? junit_new(path, suite, error) : NULL;
    return !path || *junit;
}

static char *full_path(const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    return real ? g_steal_pointer(&real) : g_canonicalize_filename(path, NULL);
}

/* Whether writing `path` would replace `other`, or, with `reads_folders`, a file in that folder. */
static bool would_replace(const char *path, const char *other, bool reads_folders)
{
    g_autofree char *target = full_path(path), *named = full_path(other);
    g_autofree char *folder = g_strconcat(named, "/", NULL);
    bool is_within = g_str_has_prefix(target, folder) && g_file_test(target, G_FILE_TEST_EXISTS);
    return g_str_equal(target, named) || (reads_folders && is_within);
}

/* An input may itself be an empty file or an earlier page, which the page would otherwise be free to replace.
 */
static bool check_page_is_apart(const struct invocation *invocation, const char *path, bool reads_folders,
                                GError **error)
{
    for (char **operand = invocation->operands; *operand; operand++)
        if (g_file_test(*operand, G_FILE_TEST_EXISTS) && would_replace(path, *operand, reads_folders))
            return fail(error, "--html %s would replace an input; name another file", path);
    for (int i = 0; i < invocation->option_count; i++) {
        const struct given_option *option = &invocation->options[i];
        bool names_file =
            option->id == 'o' || option->id == OPTION_JUNIT || g_str_equal(option->spelling, "--ref");
        if (names_file && would_replace(path, option->value, reads_folders))
            return fail(error, "--html %s would replace the file of %s; name another", path,
                        option->spelling);
    }
    return true;
}

bool checks_open_page(const struct invocation *invocation, bool reads_folders, struct page **page,
                      GError **error)
{
    const char *path = last_value(invocation, OPTION_HTML);
    *page =
        path && check_page_is_apart(invocation, path, reads_folders, error) ? page_new(path, error) : NULL;
    return !path || *page;
}
