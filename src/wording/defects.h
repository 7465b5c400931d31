/* The evidence, remedies and headline of defects, and the notes on what the checks let pass. */
#pragma once

#include "result/record.h"

struct defect;
struct site;

void word_defects(struct record *record);

/* Shared by defects.c and races.c. */
/* "shared tile" */
const char *variable_words(const struct defect *defect);
/* "u[3, 4]" */
const char *element_words(const struct defect *defect);
/* "5 of block 2" */
const char *thread_words(const struct site *site);
/* "reads" */
const char *access_words(const struct site *site);
/* "file:line" */
const char *site_words(const struct site *site);
/* " (12 elements in all)", or "" */
const char *in_all_words(const struct defect *defect);
void word_race(const struct defect *defect, struct cause *cause);
void word_stream_race(const struct defect *defect, struct cause *cause);
void note_harmless_race(struct record *record, const struct defect *defect);
