#include "cli/program.h"

bool names_program(const struct invocation *invocation)
{
    return invocation->operand_count > 0 &&
           (invocation->before_dashes == 0 || is_source_name(invocation->operands[0]));
}

bool program_read(struct program_spec *spec, const struct invocation *invocation, GError **error)
{
    int count = invocation->before_dashes;
    *spec = (struct program_spec){invocation->operands, count, invocation->operands + count};
    if (invocation->operand_count == 0)
        return fail(error, "no program given; name its sources, or give a command after '--'");
    for (int i = 0; i < count; i++)
        if (!is_source_name(spec->sources[i]))
            return fail(error, "'%s' is not a .cu, .c or .cpp file; %s after '--'", spec->sources[i],
                        i == 0 ? "a command goes" : "the program's arguments go");
    return true;
}

bool option_seconds(const struct given_option *option, double *seconds, GError **error)
{
    enum { MOST_SECONDS = 1000000000 };
    char *end;
    *seconds = g_ascii_strtod(option->value, &end);
    return (*end == '\0' && *seconds > 0 && *seconds <= MOST_SECONDS) ||
           fail(error, "%s wants a number of seconds above 0, not '%s'", option->spelling, option->value);
}
