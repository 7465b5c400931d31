/* What a kernel's declaration says about one of its pointer parameters. */
#pragma once

#include "infer/usage.h"
#include "recording/recording.h"

/* The layout of what it points to, if that is a number or one of CUDA's vectors; otherwise NULL. */
const struct element_layout *argument_layout(const struct recording *recording,
                                             const struct argument *argument);
/* Its name in the source, interned; or NULL. */
const char *argument_name(const struct recording *recording, const struct argument *argument);
