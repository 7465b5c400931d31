/* One side of a run: the trace on one device, with its views collected and snapshots of its time steps on the
 * way.
 */
#pragma once

#include "runner/runner.h"

struct side_result *run_side(struct runner *runner, struct workload *workload, struct side_spec spec,
                             GError **error);

/* A side in parts, so that it can run beside another. `run_side` is side_new and side_finish. */
struct side;
struct side *side_new(struct runner *runner, struct workload *workload, struct side_spec spec,
                      GError **error);
/* Runs one side until it ends or finds a defect, with another behind it. Call it from one thread of a
 * parallel region. The side behind is busy until that region ends, and may only be abandoned before then. */
void side_run_ahead(struct side *ahead, struct side *behind);
void side_abandon(struct side *side);
/* Runs what is left of it, and frees it. */
struct side_result *side_finish(struct side *side, GError **error);
void side_free(struct side *side);

/* On the GPU if there is one; else emulated, in the order that the seed gives. */
struct side_result *run_on_device(struct runner *runner, struct workload *workload,
                                  struct arithmetic arithmetic, uint64_t seed, GError **error);
