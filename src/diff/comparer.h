/* What values.c, numbers.c and spellings.c share while they compare the elements of one box. */
#pragma once

#include "diff/pairing.h"
#include "io/decode.h"

/* Elements of both sides, numbered from `first` within the box. */
struct element_pairs {
    struct strided side[SIDES];
    size_t count;
    uint64_t first;
    bool in_row; /* within a sequence: all have the index `first` */
};

struct comparer {
    const struct array_match *match;
    const struct box *box;
    struct tally *tallies;
    /* The leaf at work: */
    const struct leaf *leaf;
    struct tally *tally;
    struct element_pairs pairs;
};

/* The index that reports give the pair `at` of those at hand. */
uint64_t index_of_pair(const struct comparer *comparer, size_t at);
/* Counts a pair that has no distance. Returns whether list_unlike should follow. */
bool count_unlike(const struct comparer *comparer, size_t at);
/* Takes the texts over. */
void list_unlike(const struct comparer *comparer, size_t at, char *a, char *b);

/* These compare the pairs at hand, for a leaf of numbers, and for one of strings, enums or opaque data. */
void compare_numbers(struct comparer *comparer, const struct pairing *pairing);
void compare_spellings(struct comparer *comparer, const struct pairing *pairing);
