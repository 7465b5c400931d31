/* What a record gains when its subject is a program. */
#pragma once

#include "analysis/analysis.h"

/* Call it once the sides' arrays are in the record. Under --live it replaces them by what each side's own run
 * of the program has read. */
void add_program_facts(struct analysis *analysis);
