/* What the user chose for a comparison. Strings are borrowed, and lists may be NULL. */
#pragma once

#include "io/text_number.h"
#include "stats/tolerance.h"

/* A and B, as indices of the pairs that fill this folder. */
enum { A, B, SIDES };

/* Receives the absolute error of each element that has one, from several threads. */
struct error_sink {
    void *(*start)(int rank, const uint64_t *extent);
    void (*add)(void *started, uint64_t first, const double *errors, size_t count);
    void (*drop)(void *started);
};

struct diff_options {
    struct tolerances tolerances;
    bool system_epsilon; /* floats pass within their type's epsilon, absolute */
    const char *reference;

    GPtrArray *only;               /* globs of the arrays to compare */
    GHashTable *only_met;          /* gains those of them that name an array */
    GPtrArray *excluded;           /* globs of objects, members, columns and files */
    GPtrArray *excluded_paths;     /* whole paths */
    GPtrArray *ignored_attributes; /* globs */
    GPtrArray *bare_paths;         /* objects whose attributes are left out */
    bool no_attributes;
    bool follow_links, refuse_dangling;

    GPtrArray *ignored_lines; /* GRegex */
    enum decimal_mark decimal;
    bool as_log; /* never read text as a table */

    bool widen;          /* unlike floats meet in the wider format */
    bool keep_all;       /* results hold every array and finding, not only the worst */
    uint64_t list_limit; /* failing elements to list for each array */
    const struct error_sink *sink;
};

/* Appends to one of the lists above. */
void diff_options_add(GPtrArray **list, const char *text);
void diff_options_clear(struct diff_options *options);

/* Two files or folders, and the objects in them to compare, which may be NULL. */
struct diff_inputs {
    const char *path[SIDES], *object[SIDES];
    const char *name; /* for the objects, in results; NULL: A's */
};

bool any_glob_matches(const GPtrArray *globs, const char *path);
/* Whether an array is compared. `owner` is the dataset or word that it belongs to. */
bool diff_wants(const struct diff_options *options, const char *owner, const char *name);
