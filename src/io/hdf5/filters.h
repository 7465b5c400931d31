/* HDF5's filters as codecs, so that the common ones need no plugin. */
#pragma once

#include "io/codec.h"
#include "io/h5.h"

/* Returns false if a filter of the dataset has no codec in this build. */
bool h5_read_pipeline(struct pipeline *pipeline, hid_t creation);
/* Lends the codecs to the library too, for what only it can read: virtual datasets, strings of variable
 * length, and chunks that also went through one of its own filters. */
void h5_register_filters(void);
