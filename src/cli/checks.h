/* The options of commands that pass or fail: tolerances, and a JUnit file. */
#pragma once

#include "cli/cli.h"
#include "report/junit.h"
#include "stats/tolerance.h"

/* A command may give these ids further spellings in its own list. */
enum { OPTION_ULP = OPTION_TOLERANCE, OPTION_ATOL, OPTION_RTOL, OPTION_JUNIT };

extern const struct option_spec check_options[];

/* Adds every --ulp, --atol and --rtol of the invocation to `tolerances`. */
bool checks_read_tolerances(const struct invocation *invocation, struct tolerances *tolerances,
                            GError **error);
/* Sets *junit, to NULL without --junit. */
bool checks_open_junit(const struct invocation *invocation, const char *suite, struct junit **junit,
                       GError **error);
