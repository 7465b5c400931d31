/* What must be said with the verdict on a whole program. */
#pragma once

#include "result/record.h"

/* Call it after the headline is written, to which it may add. */
void word_program_facts(struct record *record);
