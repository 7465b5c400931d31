/* The elements of one side that rounding does not explain so far. Runs that show what rounding can do are
 * made only while there are some, and each run clears those that its errors cover. */
#pragma once

#include "analysis/analysis.h"

struct outlier {
    unsigned array;
    size_t element;
    double value;
    double error; /* infinite for a NaN or an infinity on one side, or an element that was never written */
};

struct outliers {
    GArray *list;  /* struct outlier, by array and element */
    double margin; /* on top of allowed_error */
};

struct outliers outliers_new(double margin);
void outliers_clear(struct outliers *outliers);
typedef struct outliers outliers_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(outliers_t, outliers_clear)

/* Adds the elements of `side` that are beyond rounding, and off by more than `least_share` of their value. A
 * NaN or an infinity is no outlier where the CPU side or `peer`, which may be NULL, has the same. */
void outliers_find(struct outliers *outliers, struct analysis *analysis, unsigned array,
                   const struct array_values *side, const struct array_values *peer, double least_share);
/* Drops those that the envelopes now cover. */
void outliers_review(struct outliers *outliers, struct analysis *analysis);
void outliers_drop_array(struct outliers *outliers, unsigned array);
/* Calls `widen` until no outlier is left, or `patience` calls in a row have cleared hardly any. */
void outliers_try(struct outliers *outliers, struct analysis *analysis, bool (*widen)(struct analysis *),
                  unsigned patience);

/* As much patience as the case can afford, for runs that take about so many times as long as a plain one. */
unsigned patience_for(const struct analysis *analysis, double cost);
enum { RANDOM_ROUNDING_COST = 2, REORDERING_COST = 200 };

/* A summary of those in one array. */
struct outlier_summary outliers_summary(const struct outliers *outliers, struct analysis *analysis,
                                        unsigned array);
/* 1 for each of them among the array's elements; NULL if there is none. Free it with g_free. */
uint8_t *outliers_marks(const struct outliers *outliers, const struct analysis *analysis, unsigned array);

static inline const struct outlier *outlier_at(const struct outliers *outliers, guint index)
{
    return &g_array_index(outliers->list, struct outlier, index);
}
