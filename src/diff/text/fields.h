/* Sorts the numbers of paired rows into fields. */
#pragma once

#include "diff/result.h"
#include "io/text/rows.h"

struct fields;

/* `names` are those of a table's cells, in order; NULL for a log. */
struct fields *fields_new(const struct diff_options *options, struct diff_result *result,
                          const GPtrArray *names);
/* Compares two rows with the same words, or the cells of a table's rows that have. */
void fields_compare(struct fields *fields, const struct row *const row[SIDES]);
/* Whether a row that has no partner counts: under --only, it must hold something that is picked. */
bool fields_pick_row(struct fields *fields, const struct row *row);
/* What a row without a partner is about. */
enum topic fields_topic_of_row(const struct fields *fields, const struct row *row);
/* Hands the arrays to the result, and frees `fields`. */
void fields_finish(struct fields *fields);

/* Notes where the files first part: in their results, if those differ at all. A row is NULL where its side
 * has none. */
void note_parting(struct diff_result *result, const struct row *const row[SIDES], enum topic topic,
                  bool fails);
