/* Every failure is a GError whose message is one line for the user: where, what, and how to fix it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Sets *error and returns false, so that a function can end with `return fail(error, ...)`. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
