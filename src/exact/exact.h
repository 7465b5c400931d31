/* The reference side: a result so precise that it can stand for the exact one, or else says why not. */
#pragma once

#include "analysis/analysis.h"

/* The one that the settings ask for. */
struct side_spec first_reference(const struct analysis *analysis);
/* Finishes or frees `first`, the side of first_reference. It is NULL for a sampled run, and for a reference
 * on the GPU. */
bool compute_reference(struct analysis *analysis, struct side *first, GError **error);
/* Repeats the reference at higher precisions until it stays the same, unless that is done. */
bool settle_reference(struct analysis *analysis, GError **error);
/* The reference as the analysis computed it, to be varied. */
struct side_spec reference_spec(const struct analysis *analysis);
/* The reference. Under --reference none, a run in double-double, made when first asked for. */
const struct side_result *exact_result(struct analysis *analysis, GError **error);
struct side_spec double_double_spec(void);
