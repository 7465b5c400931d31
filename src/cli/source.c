#include "cli/source.h"

enum { OPTION_ARCH = OPTION_SETTINGS };

const struct option_spec source_options[] = {
    {'I', "include", "DIR", "look for headers in DIR too"},
    {'D', "define", "NAME[=VALUE]", "define a macro"},
    {OPTION_ARCH, "arch", "ARCH", "compile for ARCH (default sm_90)"},
    {0},
};

static char **values_of(const struct invocation *invocation, int id)
{
    char **values = g_new0(char *, (size_t)invocation->option_count + 1), **next = values;
    for (int i = 0; i < invocation->option_count; i++)
        if (invocation->options[i].id == id)
            *next++ = invocation->options[i].value;
    return values;
}

struct settings source_settings(const struct invocation *invocation)
{
    struct settings settings = {.arithmetic.tpb = DEFAULT_TPB,
                                .includes = values_of(invocation, 'I'),
                                .defines = values_of(invocation, 'D')};
    for (int i = 0; i < invocation->option_count; i++)
        if (invocation->options[i].id == OPTION_ARCH)
            settings.arch = invocation->options[i].value;
    return settings;
}

void source_settings_clear(struct settings *settings)
{
    g_free(settings->includes);
    g_free(settings->defines);
}

enum status with_source(const struct invocation *invocation, source_action *action, GError **error)
{
    struct settings settings = source_settings(invocation);
    struct plan *plan = case_from_source(invocation->operands[0], &settings, error);
    struct compiler *compiler = plan ? compiler_new(settings.arch, NULL, error) : NULL;
    bool done = compiler && action(invocation, compiler, plan, error);
    compiler_free(compiler);
    plan_free(plan);
    source_settings_clear(&settings);
    return done ? STATUS_SAME : STATUS_ERROR;
}
