/* Findings and failures, as a batch reports them. */
#pragma once

#include "exec/launch.h"

struct batch;

/* Stops the batches from `first` on, unless they are stopped already. `message` is for ATTEMPT_FAILED. */
void stop_batches(struct running_launch *launch, uint64_t first, enum attempt_result result,
                  const char *message);
struct site site_of_thread(const struct running_launch *launch, const struct instruction *instruction,
                           uint64_t thread);
struct finding finding_at(const struct batch *batch, enum finding_kind kind,
                          const struct instruction *instruction, size_t lane);
/* Adds a finding about precision, once for each instruction. */
void note_once(struct batch *batch, enum finding_kind kind, const struct instruction *instruction);
/* Stops the launch, which is then undone and run again in order. */
void demand_order(const struct batch *batch);
/* Of several batches that fail, the first in order gives the message. */
void fail_at(struct batch *batch, const struct instruction *instruction, size_t lane, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
