/* Each launch's own error: how far the device's result is from the exact one, when both start from the
 * device's inputs. Unlike the accumulated error it keeps its meaning in a chaotic run, and it belongs to one
 * kernel.
 *
 * A few launches of each kernel are chosen, and the CPU side notes what they cost. When the device comes to
 * one, an excerpt runs it in the reference's numbers, and the floats that it wrote are compared. */
#pragma once

#include "budget/excerpt.h"
#include "result/kernel.h"
#include "runner/runner.h"

struct own_errors;

/* Adds a struct kernel_result to `kernels` for each of the trace's, and fills them in as the sides run. With
 * `reference` NULL it only counts launches. */
struct own_errors *own_errors_new(struct runner *runner, const struct side_spec *reference, GArray *kernels);
void own_errors_free(struct own_errors *errors);

/* The hooks for the CPU side, and for the device, which must run after it. */
struct launch_hook own_errors_noting(struct own_errors *errors);
struct launch_hook own_errors_measuring(struct own_errors *errors);
/* Takes the error of a trace's only launch from the two whole sides, which saves running it again. */
void own_errors_from_sides(struct own_errors *errors, const struct side_result *device,
                           const struct side_result *reference);
/* Runs the launch that the device has come to, and adds its error on the requested blocks. `has_all_inputs`
 * says that the launch is known to rest on no variable that the device cannot give. */
bool measure_own_error(struct kernel_result *kernel, struct replay *device,
                       const struct excerpt_request *request, bool has_all_inputs, GError **error);
