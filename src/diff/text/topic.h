/* Tells the results in a log from its timings and banners, by the words around a number. That only orders the
 * report, so a wrong guess changes no verdict. */
#pragma once

#include "diff/result.h"

/* `pattern` is a line with # for each number, and `at` is the place of one. */
enum topic topic_of_number(const char *pattern, size_t at);
/* For a word of a heading. */
enum topic topic_of_column(const char *name);
/* For a line whose words differ. */
enum topic topic_of_line(const char *line);
/* Whether the lines below this one are a table of timings. */
bool heads_timings(const char *line);
