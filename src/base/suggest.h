/* "Did you mean" for mistyped names. */
#pragma once

#include <glib.h>

/* The candidate nearest to `name`, or NULL if none is near. `count` is -1 for a list that ends with NULL. */
const char *suggest_nearest(const char *name, const char *const *candidates, gssize count);
/* An ending for a message: "; did you mean 'lbm'?", or "" for NULL. Free it with g_free. */
char *suggest_instead(const char *nearest);
/* The two in one. */
char *suggest(const char *name, const char *const *candidates, gssize count);
