/* The modules of a trace, rewritten by one recipe and ready to be loaded. */
#pragma once

#include "device/device.h"
#include "pairs/rewrite.h"

struct pair_module {
    struct build *build;
    struct trace_module module; /* as the trace's, but without the variables that were moved */
    struct image *image;
    struct pair_kernel *kernels;
    GArray *moved; /* struct moved_variable */
    /* The moved variables that the trace does not know share one allocation. */
    uint64_t hidden_address, hidden_size;
};

struct pair_code {
    unsigned words;
    GPtrArray *modules;  /* struct pair_module, by number */
    GPtrArray *switched; /* the struct machine_instruction of each switch */
};

/* `images` are those of the host build, and must outlive the code. Only the kernels that the trace launches
 * are rewritten. */
struct pair_code *pair_code_new(const struct toolkit *toolkit, const struct trace *trace,
                                const GPtrArray *images, struct pair_recipe recipe, GError **error);
void pair_code_free(struct pair_code *code);
