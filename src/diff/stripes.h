/* Reads two matched arrays tile by tile, on all cores and ranks, into their leaves. */
#pragma once

#include "diff/pairing.h"

/* On failure, `side` is the one that could not be read. */
bool compare_in_stripes(const struct array_match *match, int *side, GError **error);
