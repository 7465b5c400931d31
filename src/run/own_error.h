/* Each launch's own error: how far the device's result is from the exact one, when both start from the
 * device's inputs. Unlike the accumulated error it keeps its meaning in a chaotic run, and it belongs to one
 * kernel.
 *
 * A few launches of each kernel are chosen. The CPU side notes which memory they reach and what they cost.
 * When the device comes to one, that memory is copied to a new executor in the reference's numbers, both run
 * the launch, and the floats that it wrote are compared. */
#pragma once

#include "result/kernel.h"
#include "run/lab.h"
#include "stats/array.h"

struct own_errors;

/* Adds a struct kernel_result to `kernels` for each of the trace's, and fills them in as the sides run. With
 * `reference` NULL it only counts launches. */
struct own_errors *own_errors_new(struct lab *lab, const struct simulation *reference, GArray *kernels);
void own_errors_free(struct own_errors *errors);

/* The hooks for the CPU side, and for the device, which must run after it. */
struct launch_hook own_errors_noting(struct own_errors *errors);
struct launch_hook own_errors_measuring(struct own_errors *errors);
/* Takes the error of a trace's only launch from the two whole sides, which saves running it again. */
void own_errors_from_sides(struct own_errors *errors, const struct trial *device,
                           const struct trial *reference);
/* Adds the elements that one launch wrote to a view, on the device and in the reference. */
void add_own_error(struct kernel_result *kernel, const struct view *view, const struct array_pair *pair);
