/* The datasets of a dump. They are cut into chunks for the sake of the chunks' checksums. */
#pragma once

#include "base/element.h"
#include "io/h5.h"

/* Writes /GROUP/NAME. */
bool dataset_write(hid_t file, const char *group, const char *name, hid_t type, const struct shape *shape,
                   const void *values);
