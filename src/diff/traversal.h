/* What hdf5_links.c, which goes through groups and links, shares with hdf5_objects.c, which compares what
 * they lead to. */
#pragma once

#include "diff/comparison.h"
#include "io/hdf5/object.h"

struct traversal {
    struct file_comparison *comparison;
    const char *root; /* the name of the objects that it began at */
    bool is_netcdf;   /* either file is */
    int depth;

    GHashTable *visits;         /* the pairs compared so far */
    GHashTable *reached[SIDES]; /* the first of those for each object */
    GQueue excluded;            /* marked as visited, so that no link or reference brings them back */
    GQueue later;               /* links and references, followed once all that has a plain name is done */
    GQueue stores;              /* groups whose members have serial numbers for names */
    bool by_reference;          /* the objects at hand were reached by one */
};

/* Takes the references over. */
void defer_references(struct traversal *traversal, const char *name, struct reference *a,
                      struct reference *b);
/* Compares the attributes of two named types that datasets use. */
void defer_types(struct traversal *traversal, const char *name, hid_t a, hid_t b);

/* Sets `*is_unpacked` if either was, so that the attributes of packing have done their part. */
void compare_datasets(struct traversal *traversal, const struct object object[SIDES], const char *name,
                      bool *is_unpacked);
void compare_attributes(struct traversal *traversal, const struct object object[SIDES], const char *name,
                        bool is_unpacked);
void compare_named_types(struct traversal *traversal, const struct object object[SIDES], const char *name);

/* Whether `name` is one of `paths`, taken from the file's root or from the traversal's. */
bool traversal_names_path(const struct traversal *traversal, const GPtrArray *paths, const char *name);
