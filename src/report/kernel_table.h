/* The kernels of a run, with their launches and their own errors. */
#pragma once

#include "report/json.h"
#include "result/record.h"

/* A long name without its namespaces and template arguments, such as "static_kernel<...>". */
const char *kernel_short_name(const char *name);

/* The struct kernel_result of each kernel that was launched, in the order of their first launches. */
GPtrArray *kernels_in_order(const struct record *record);
void kernel_table_print(const GPtrArray *kernels);
/* Prints nothing where no kernel errs, or for a single kernel, about which the arrays say enough. */
void kernel_table_print_worst(const struct record *record);
json_object *kernel_table_json(const struct record *record);
