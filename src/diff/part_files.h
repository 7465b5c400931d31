/* A file names others, its part files, for its data. After a run's folder is copied or renamed, such a name
 * can still lead to the old place. Both sides may then read the same data, which would pass for equal. */
#pragma once

#include "diff/comparison.h"

/* `files` are the part files (struct part_file) of `name` on each side, and may be NULL. Returns false, with
 * a finding, if one belongs to another run. */
bool check_part_files(struct file_comparison *comparison, const GArray *const files[SIDES], const char *name);
/* Counts an array as compared, after its part files were checked. */
void count_compared_array(struct file_comparison *comparison, const char *name);
/* Says which files both sides have read. It is an error if they have read nothing else. */
void report_shared_files(struct file_comparison *comparison);
