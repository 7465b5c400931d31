/* A set of lanes as bits, and the moves between a column and a dense copy of those lanes. */
#pragma once

#include "number/numbers.h"

enum { MASK_WORD_LANES = 64 };

/* Only the words [first_word, end_word) count. Lanes outside them are not in the set. */
struct lane_mask {
    uint64_t words[MAX_LANES / MASK_WORD_LANES];
    size_t first_word, end_word;
    size_t count; /* of its lanes */
};

/* Sets the mask to the lanes of `range` that `chosen` marks with 1. The other
 * bytes of `chosen`, which has MAX_LANES, do not matter. */
void mask_of_chosen(struct lane_mask *mask, const uint8_t *chosen, struct lane_run range);
/* The lanes below `end` that `mask` lacks. It must have been made for the range from 0 to `end`. */
void mask_of_others(struct lane_mask *others, const struct lane_mask *mask, size_t end);
/* Returns the number of runs. */
size_t runs_of_mask(const struct lane_mask *mask, struct lane_run *runs);
void list_lanes(const struct lane_mask *mask, uint64_t *lanes);

/* The two are the same or do not overlap. */
FOLDED void copy_words(uint64_t *to, const uint64_t *from, size_t count)
{
    INDEPENDENT_LANES
    for (size_t i = 0; i < count; i++)
        to[i] = from[i];
}

/* Each lane has `words` words. Both may touch up to a vector of lanes past the end of `packed`. A column may
 * be compressed in place. */
void compress_lanes(const struct lane_mask *mask, size_t words, uint64_t *packed, const uint64_t *spread);
void expand_lanes(const struct lane_mask *mask, size_t words, const uint64_t *packed, uint64_t *spread);
