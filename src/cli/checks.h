/* The options of commands that pass or fail: tolerances, a JUnit file and a page. */
#pragma once

#include "cli/cli.h"
#include "page/page.h"
#include "report/junit.h"
#include "stats/tolerance.h"

/* A command may give these ids further spellings in its own list. */
enum { OPTION_ULP = OPTION_TOLERANCE, OPTION_ATOL, OPTION_RTOL, OPTION_JUNIT, OPTION_HTML };

extern const struct option_spec check_options[];

/* Adds every --ulp, --atol and --rtol of the invocation to `tolerances`. */
bool checks_read_tolerances(const struct invocation *invocation, struct tolerances *tolerances,
                            GError **error);
/* Sets *junit, to NULL without --junit. */
bool checks_open_junit(const struct invocation *invocation, const char *suite, struct junit **junit,
                       GError **error);
/* Sets *page, to NULL without --html. With `reads_folders`, every file in a folder among the operands is an
 * input. */
bool checks_open_page(const struct invocation *invocation, bool reads_folders, struct page **page,
                      GError **error);
