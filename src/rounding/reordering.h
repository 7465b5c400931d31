/* An observer of the executor that gives each sum the error that it would have in one plain loop. */
#pragma once

#include "machine.h"

/* Seeds that differ by less than this try different sizes of the running total, so use at least so many. */
enum { REORDERING_SEEDS = 3 };

/* Native arithmetic, with tails in which the observer keeps its account of each sum. */
struct number_system reordering_numbers(void);
/* The `observer` of a machine with those numbers. Its context is a uint64_t, the seed. */
void reorder_sums(void *context, const struct observation *observation);
