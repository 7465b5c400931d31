/* --ulp, --atol and --rtol, for all arrays or for those that a glob names. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* An element passes if it meets any bound. A negative bound was not given. */
struct tolerance {
    double ulp, atol, rtol;
};

#define NO_TOLERANCE ((struct tolerance){-1, -1, -1})

enum tolerance_kind { TOLERANCE_ULP, TOLERANCE_ATOL, TOLERANCE_RTOL };

/* What the user asked for. Starts zeroed. */
struct tolerances {
    GArray *bounds;
};

/* `argument` is "X" or "GLOB=X". */
bool tolerances_add(struct tolerances *tolerances, enum tolerance_kind kind, const char *argument,
                    GError **error);
void tolerances_clear(struct tolerances *tolerances);
bool tolerances_given(const struct tolerances *tolerances);
/* For each kind, the last bound whose glob matches, or else the last without a glob. `tolerances` may be
 * NULL. It keeps track of the globs that match, so only one thread may ask at a time. */
struct tolerance tolerances_for(const struct tolerances *tolerances, const char *name);
/* The same for an array that is part of `owner`, whose bounds cover it too. */
struct tolerance tolerances_for_part(const struct tolerances *tolerances, const char *owner,
                                     const char *name);
/* Fails if a glob has matched no name so far: a mistyped name must not pass for a check. */
bool tolerances_all_used(const struct tolerances *tolerances, GError **error);

guint tolerances_count(const struct tolerances *tolerances);
/* Whether the bound of this number has applied so far. Other processes may add to what is known. */
bool *tolerance_was_used(const struct tolerances *tolerances, guint number);

bool tolerance_given(struct tolerance tolerance);

/* Whether `glob` names `path` or a group above it. Without a leading slash it may start at any depth. */
bool glob_matches(const char *glob, const char *path);
