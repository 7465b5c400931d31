/* The kernels of a run, with their launches and their own errors. */
#pragma once

#include "report/json.h"
#include "result/record.h"

/* Prints nothing for a single kernel, about which the arrays say enough. */
void kernel_table_print(const struct record *record);
json_object *kernel_table_json(const struct record *record);
