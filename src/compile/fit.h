/* Whether an array suits the pointer that it is passed as.
 *
 * An array is measured by its views, so they must show each float as the kernel stores it. These return NULL,
 * or what is wrong: the end of a sentence, to be freed. */
#pragma once

#include "case/plan.h"
#include "compile/types.h"

/* By what the kernel's signature tells. Bytes that it takes for 16-bit floats are given that view. */
char *fit_to_pointer(struct plan *plan, struct plan_array *array, const struct cxx_type *pointer);
/* By the members of what it points to. An array of numbers that does not show them as they are, such as bytes
 * for a struct with floats, is given their views. */
char *fit_to_target(struct plan_array *array, const struct data_type *target);
