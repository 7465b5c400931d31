/* Where two runs of a program part, and the kernels of a program that has none with PTX. */
#pragma once

#include "parting/parting.h"
#include "report/json.h"

/* `runs` begins the first sentence, and is printed as it is. */
void parting_print(const struct parting *parting, const char *runs);
const char *parting_summary(const struct parting *parting);
/* Null where the runs agree. */
json_object *parting_json(const struct parting *parting);

void opaque_kernels_print(const GArray *kernels);
json_object *opaque_kernels_json(const GArray *kernels);
