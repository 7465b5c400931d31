/* Two types, matched part by part. Each leaf of the match is reported as an array of its own. */
#pragma once

#include "diff/result.h"
#include "io/reader.h"
#include "stats/measure.h"

struct leaf {
    struct diff_array *array; /* takes the outcome */
    struct measure measure;
    uint64_t inner; /* elements in each of the dataset's, from array types */
    bool is_reference;
    bool is_rounded;               /* unlike floats meet in the narrower format */
    struct markers missing[SIDES]; /* as values of each side's type */
};

struct pairing {
    const struct datatype *type[SIDES];
    GPtrArray *parts;           /* struct pairing; NULL for a leaf */
    guint first_leaf, leaf_end; /* those at or below this part */
    bool bytes_decide;          /* a leaf whose equal bytes are equal values */
};

/* Reports name elements by their place in A as it is stored, also where a slice or another order is compared.
 * The index of a point is `first`, plus each of its coordinates times that axis's stride. */
struct element_numbering {
    struct box reported;
    uint64_t first, stride[H5S_MAX_RANK];
};

/* Two arrays or attributes of the same shape, and how to compare them. */
struct array_match {
    const struct diff_options *options;
    struct diff_result *result;
    const char *name;
    enum array_origin origin;
    bool exact; /* no tolerance applies */
    struct reader *reader[SIDES];
    struct element_numbering numbering;
    bool stops_at_failure; /* only whether all passes is of interest */

    struct pairing *pairing; /* NULL when nothing can be compared */
    GArray *leaves;          /* struct leaf */
    /* Called for each pair of references, on one thread. Without it they cannot be compared. */
    void (*on_references)(void *data, const char *name, const struct datatype *const type[SIDES],
                          const uint8_t *const element[SIDES]);
    void *data;
};

/* Fills `pairing` and `leaves` from the readers, with a finding for each part that has no match. */
void match_types(struct array_match *match);
/* Frees them, and hands the leaves' arrays to the result if `complete`. */
void match_finish(struct array_match *match, bool complete);
/* Numbers the points of `whole` in C order. */
struct element_numbering numbering_of(const struct box *whole);
/* "4x6". Free with g_free. */
char *shape_text(int rank, const uint64_t *extent);
