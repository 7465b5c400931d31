/* Reads NVIDIA's fat binary, the container in which a program carries its device code. */
#pragma once

#include "base/error.h"

/* The architecture whose code is preferred where a program was built for several. */
enum { PREFERRED_ARCHITECTURE = 90 };

/* Whether code for architecture `candidate` serves better than code for `best`, which is 0 for none. */
bool architecture_is_better(unsigned candidate, unsigned best);

enum image_kind { IMAGE_PTX = 1, IMAGE_MACHINE_CODE = 2 };

/* The size of the fat binary at the start of these bytes, or 0 if there is no whole one. */
size_t fatbin_size(const void *bytes, size_t size);
/* Sets *image to the one of this kind for the best architecture, or to NULL if there is none. A NUL follows
 * its bytes. `fatbin` may hold anything: a damaged container is an error. */
bool fatbin_read(GBytes *fatbin, enum image_kind kind, GBytes **image, GError **error);
/* The registers that each thread of a kernel needs, by an image of machine code; 0 if that does not say. */
unsigned machine_code_registers(GBytes *image, const char *kernel);
