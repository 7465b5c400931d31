#pragma once

#include "result/record.h"

/* Adds the notes on how far the reference can be trusted. */
void word_reference_facts(struct record *record);
