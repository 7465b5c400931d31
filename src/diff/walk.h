/* Compares two HDF5 files. walk.c goes through groups and links, and arrays.c through datasets and
 * attributes. */
#pragma once

#include "diff/result.h"
#include "io/object.h"

/* Fails if a file or a named object cannot be opened. What fails later is a finding. */
bool diff_hdf5(const struct diff_inputs *inputs, const struct diff_options *options,
               struct diff_result *result, GError **error);

struct walk {
    const struct diff_inputs *inputs;
    const struct diff_options *options;
    struct diff_result *result;
    const char *root; /* the name of the objects that the walk began at */
    bool is_netcdf;   /* either file is */
    int depth;

    GHashTable *visits;         /* the pairs compared so far */
    GHashTable *reached[SIDES]; /* the first of those for each object */
    GQueue excluded;            /* marked as visited, so that no link or reference brings them back */
    GQueue later;               /* links and references, followed once all that has a plain name is done */
    GQueue stores;              /* groups whose members have serial numbers for names */
    bool by_reference;          /* the objects at hand were reached by one */

    GHashTable *own_files[SIDES]; /* paths known not to be borrowed */
};

/* Records that `name` on one side could not be read. `what` follows the name in a sentence. */
void walk_fail(struct walk *walk, int side, const char *name, const char *what);
/* Whether `used`, the file that holds the data of `name` on one side, is the other's. That is a failure. */
bool walk_borrows(struct walk *walk, int side, const char *used, const char *name);
void walk_queue_references(struct walk *walk, const char *name, struct reference *a, struct reference *b);
/* Compares the attributes of two named types that datasets use. */
void walk_queue_types(struct walk *walk, const char *name, hid_t a, hid_t b);

void compare_datasets(struct walk *walk, const struct object object[SIDES], const char *name);
void compare_attributes(struct walk *walk, const struct object object[SIDES], const char *name);
void compare_named_types(struct walk *walk, const struct object object[SIDES], const char *name);

/* Whether `name` is one of `paths`, taken from the file's root or from the walk's. */
bool walk_names_path(const struct walk *walk, const GPtrArray *paths, const char *name);
