/* Files as plain bytes. */
#pragma once

#include <stdbool.h>

/* False too if either cannot be read. */
bool same_bytes(const char *a, const char *b);
