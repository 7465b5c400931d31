/* A file names others for its data. After a run's folder is copied or renamed, such a name can still lead
 * into the old place, and a comparison with the run there would hold the same data against itself. */
#pragma once

#include <stdbool.h>

/* Whether `used`, a path from h5_locate that the input `own` leads to, belongs to the input `other`. */
bool is_borrowed(const char *used, const char *own, const char *other);
