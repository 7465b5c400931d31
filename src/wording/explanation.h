/* The sentences of `explain`. */
#pragma once

#include "result/explanation.h"

/* Does nothing for a record of `run`. Sets the headline where the experiments have something to add to it. */
void word_explanation(struct record *record);

/* Its parts. causes.c: */
void word_explained_causes(struct record *record);
/* "by up to 3.1e-16 of the largest value" */
const char *distance_words(struct distance distance);
/* "32, 64 and 128" */
const char *sizes_words(const GArray *sizes);

/* advice.c: the table of settings, and what to do. */
void word_advice(struct record *record);
