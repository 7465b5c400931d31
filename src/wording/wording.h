/* The English of a result. Judging and the experiments leave plain facts in a record; this folder turns them
 * into the headline, the notes, each cause's evidence and remedy, and the advice, which a dump then keeps.
 * It reads nothing but the record. */
#pragma once

#include "result/record.h"

/* Writes all the sentences of a record. Call it once, when the facts are complete. */
void word_record(struct record *record);

/* For the files of this folder: */
void add_note(struct record *record, const char *format, ...) G_GNUC_PRINTF(2, 3);
void add_advice(struct record *record, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* "GPU" or "emulated device". */
const char *device_words(const struct record *record);
/* "file:line" */
const char *line_words(const struct source_line *line);
