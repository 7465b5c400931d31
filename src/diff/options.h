/* What the user chose for a comparison. Strings are borrowed, and lists may be NULL. */
#pragma once

#include "io/datatype.h"
#include "io/formats/raw.h"
#include "io/text/numerals.h"
#include "stats/tolerance.h"

/* A and B, as indices of the pairs that fill this folder. */
enum { A, B, SIDES };

/* Receives the absolute error of each element that has one, from several threads. */
struct error_sink {
    void *(*start)(int rank, const uint64_t *extent);
    void (*add)(void *started, uint64_t first, const double *errors, size_t count);
    void (*drop)(void *started);
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a command has one, so its members go by subject
struct diff_options {
    struct tolerances tolerances;
    bool system_epsilon; /* floats pass within their type's epsilon, absolute */
    const char *reference;

    GPtrArray *only;           /* globs of the arrays to compare */
    GHashTable *met;           /* gains the texts of those globs, the slices and the key that have applied */
    GPtrArray *excluded;       /* globs of objects, members, columns and files */
    GPtrArray *excluded_paths; /* whole paths */
    GPtrArray *ignored_attributes; /* globs */
    GPtrArray *bare_paths;         /* objects whose attributes are left out */
    bool no_attributes;
    bool follow_links, refuse_dangling;

    GPtrArray *slices; /* struct array_slice */
    bool transpose;
    const char *key;
    const char *join;             /* an axis, by number or by name */
    const struct raw_layout *raw; /* of files that do not say what they hold */
    bool is_within_folders;       /* so text stays text, whatever is asked for arrays */

    GPtrArray *ignored_lines; /* GRegex */
    enum decimal_mark decimal;
    bool as_log; /* never read text as a table */

    bool widen;          /* unlike floats meet in the wider format */
    bool keep_all;       /* results hold every array and finding, not only the worst */
    uint64_t list_limit; /* failing elements to list for each array */
    bool wants_hints;    /* on options that would make the two agree */
    const struct error_sink *sink;
    struct ranks *ranks; /* that share the work; NULL for one process */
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
/* Whether --only picks an array, or a member of its type. `type` is NULL if it is not known. */
bool diff_picks(const struct diff_options *options, const char *name, const struct datatype *type);
/* Notes that a glob, a slice or the key has applied to something. */
void diff_note_met(const struct diff_options *options, const char *text);
/* Whether `name` is one of `paths`, whatever slashes stand at their ends. */
bool any_path_equals(const GPtrArray *paths, const char *name);
