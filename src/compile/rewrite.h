/* Changes to PTX text for settings that nvcc lacks. Every statement stays on its line, under its .loc. */
#pragma once

#include "ptx/ptx.h"

struct rewrite {
    bool pin_rounding; /* ptxas fuses a mul and an add only if neither names its rounding */
    bool flush_f32;    /* as nvcc's -ftz=true */
    bool flush_rest;   /* what that leaves: f64, and f32 atomics outside global memory */
};

/* `module` is `text`, parsed. Free the result with g_free. */
char *rewrite_ptx(const char *text, const struct ptx_module *module, struct rewrite rewrite);
