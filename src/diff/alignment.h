/* Brings two arrays into one shape and order, so that elements at the same place belong together. */
#pragma once

#include "diff/pairing.h"

/* Each of these may replace the match's readers, of which it owns a reference each. */

/* For what a file leaves open: the shape of raw binary, and whether a number in text is an integer. An
 * attribute with a `loose_shape` is the same as a scalar and as a list of one. */
void align_forms(struct array_match *match, bool loose_shape);
/* Reverses B's axes if that was asked for, or else orders them as A's of the same names. */
void align_axes(struct array_match *match);
/* Takes the part `part` with `steps` of one side. The numbering follows A's. */
void align_part(struct array_match *match, int side, const struct box *part, const uint64_t *steps);
/* Applies the slice that the options have for the array, if it fits. */
void align_slice(struct array_match *match);
/* If both sides are stored with their axes in one other order, compares them in that, which is faster. */
void align_to_storage(struct array_match *match);

/* Takes `reader` over. */
void match_replace(struct array_match *match, int side, struct reader *reader);
