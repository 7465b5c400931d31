/* A field is the array that the numbers at one place of a text make up: a table's column, or a place in a
 * log's recurring line. */
#pragma once

#include "diff/result.h"
#include "io/text/rows.h"

/* Two rows, and the numerals in them that belong to one field. */
struct numeral_pair {
    const struct row *const *row;
    const struct numeral *numeral[SIDES];
    uint64_t list_limit;
    bool has_labels; /* rows are listed with the words that they begin with */
};

enum pair_outcome { PAIR_EQUAL, PAIR_DIFFERS, PAIR_FAILS };

struct text_field;

/* A `packed` field takes a third of the memory, and more time. */
struct text_field *field_new(const char *name, enum topic topic, struct tolerance tolerance, bool packed);
enum topic field_topic(const struct text_field *field);
bool field_is_packed(const struct text_field *field);
enum pair_outcome field_compare(struct text_field *field, const struct numeral_pair *pair);
/* Hands the array to the result, and frees the field. */
void field_finish(struct text_field *field, struct diff_result *result);

/* The words that a table's row begins with, or NULL. Free with g_free. */
char *row_label(const struct row *row);
