/* The comparison of one pair of files of arrays, in whatever formats. */
#pragma once

#include "diff/result.h"

/* All but the first three start zeroed. */
struct file_comparison {
    const struct diff_inputs *inputs;
    const struct diff_options *options;
    struct diff_result *result;

    GHashTable *own_files[SIDES]; /* part files that are known not to be another run's */
    GPtrArray *shared_files;      /* those that both sides name by one absolute path */
    GPtrArray *shared_names;      /* the arrays and groups that lie in them */
    uint64_t own_array_count;     /* of the arrays that lie elsewhere */
    int hint_attempts;
};

void comparison_clear(struct file_comparison *comparison);
typedef struct file_comparison Comparison;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)

/* Records that `name` on one side could not be read. `what` follows the name in a sentence. */
void comparison_fail(struct file_comparison *comparison, int side, const char *name, const char *what);
/* Whether an attribute, whose whole name is `name`, is compared. */
bool attribute_counts(const struct diff_options *options, const char *attribute, const char *name,
                      bool owner_is_unpacked);
