/* The kernels and variables that the program registers as it starts. */
#pragma once

#include "runtime.h"

struct kernel {
    uint32_t number; /* fpcompare's */
    const void *host_function;
    const char *name;
    struct kernel_facts facts;
    struct parameter_place *parameters;
    int most_dynamic_shared; /* in bytes; cudaFuncSetAttribute raises it */
};

/* `handle` is the kernel's host function. Returns NULL if there is no such kernel. */
struct kernel *registry_kernel(const void *handle);
/* The next use of each module loads it again, which gives its variables their first values. */
void registry_reset(void);
/* The device's address of the variable that the host knows as `host`, and its size. */
cudaError_t registry_variable(const void *host, char **address, size_t *size);
