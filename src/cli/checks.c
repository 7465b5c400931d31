#include "cli/checks.h"

const struct option_spec check_options[] = {
    {OPTION_ULP, "ulp", "[GLOB=]N", "pass elements within N ULPs; with GLOB, in those arrays only"},
    {OPTION_ATOL, "atol", "[GLOB=]X", "pass elements within X, absolute"},
    {OPTION_RTOL, "rtol", "[GLOB=]X", "pass elements within X, relative to the value compared with"},
    {OPTION_JUNIT, "junit", "FILE", "also write the outcome as JUnit XML"},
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

bool checks_open_junit(const struct invocation *invocation, const char *suite, struct junit **junit,
                       GError **error)
{
    const char *path = NULL;
    for (int i = 0; i < invocation->option_count; i++)
        if (invocation->options[i].id == OPTION_JUNIT)
            path = invocation->options[i].value;
    *junit = path ? junit_new(path, suite, error) : NULL;
    return !path || *junit;
}
