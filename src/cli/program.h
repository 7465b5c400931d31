/* What the commands that take a whole program share. */
#pragma once

#include "cli/cli.h"
#include "program/session.h"

/* Whether the operands are a program, and not the names of cases. */
bool names_program(const struct invocation *invocation);
/* The spec borrows the operands. */
bool program_read(struct program_spec *spec, const struct invocation *invocation, GError **error);
/* Reads an option's value as a time above zero. */
bool option_seconds(const struct given_option *option, double *seconds, GError **error);
