/* The elements of one side that rounding does not explain so far. Runs that show what rounding can do are
 * made only while there are some, and each run clears those that its errors cover. */
#pragma once

#include "analysis/analysis.h"

struct suspect {
    unsigned array;
    size_t element;
    double value;
    double error; /* infinite for a NaN or an infinity on one side, or an element that was never written */
};

struct suspects {
    GArray *list;  /* struct suspect, by array and element */
    double margin; /* on top of allowed_error */
};

struct suspects suspects_new(double margin);
void suspects_clear(struct suspects *suspects);
typedef struct suspects suspects_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(suspects_t, suspects_clear)

/* Adds the elements of `side` that are beyond rounding, and off by more than `least_share` of their value. A
 * NaN or an infinity is no suspect where the CPU side or `peer`, which may be NULL, has the same. */
void suspects_find(struct suspects *suspects, struct analysis *analysis, unsigned array,
                   const struct array_values *side, const struct array_values *peer, double least_share);
/* Drops those that the envelopes now cover. */
void suspects_review(struct suspects *suspects, struct analysis *analysis);
void suspects_drop_array(struct suspects *suspects, unsigned array);
/* Calls `widen` until no suspect is left, or `patience` calls in a row have cleared hardly any. */
void suspects_try(struct suspects *suspects, struct analysis *analysis, bool (*widen)(struct analysis *),
                  unsigned patience);

/* As much patience as the case can afford, for runs that take about so many times as long as a plain one. */
unsigned patience_for(const struct analysis *analysis, double cost);
enum { RANDOM_ROUNDING_COST = 2, REORDERING_COST = 200 };

/* A summary of those in one array. */
struct outliers suspects_summary(const struct suspects *suspects, struct analysis *analysis, unsigned array);
/* 1 for each of them among the array's elements; NULL if there is none. Free it with g_free. */
uint8_t *suspects_marks(const struct suspects *suspects, const struct analysis *analysis, unsigned array);

static inline const struct suspect *suspect_at(const struct suspects *suspects, guint index)
{
    return &g_array_index(suspects->list, struct suspect, index);
}
