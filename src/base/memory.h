/* How much memory the program may use. */
#pragma once

#include <stddef.h>

/* In bytes: the machine's, or less under a limit of a container, a batch job or `ulimit -m`. Past it
 * allocations still succeed, and the program may be killed. */
double memory_resident_limit(void);
/* The same, or less under `ulimit -v` or `-d`, past which an allocation fails. */
double memory_limit(void);

/* g_malloc0_n for an array that will all be written. Huge pages halve the cost of its first use. */
void *large_zeros(size_t count, size_t size);
