/* Names of arrays that only the text of a line shows: a member of an object on the heap, a resized vector, or
 * the variable that takes what a helper function returns. */
#pragma once

#include "ptx/ptx.h"

/* These take the place of a call, with its column or 0. They return an interned name, or NULL. */
const char *name_allocated_at(struct location line, int column);
const char *name_assigned_at(struct location line, int column);
