/* Matches the columns of two delimited tables by name. */
#pragma once

#include "diff/result.h"
#include "io/text/rows.h"

/* Tells each file which of its columns to read, and returns their names. */
GPtrArray *match_columns(struct text_file *const file[SIDES], const struct diff_options *options,
                         struct diff_result *result);
/* Titles are compared where both tables have one. More than a few lines are no mere title. */
void drop_lone_title(struct text_file *const files[SIDES], struct diff_result *result);
