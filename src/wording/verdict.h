/* The headline, unless the record has one by now, and the notes on what the verdict rests on. */
#pragma once

#include "result/record.h"

void word_verdict(struct record *record);
