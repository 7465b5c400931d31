/* A case may pass bytes as void * or char *, and its kernel keep floats in them. No type tells that, so one
 * run on the executor does, as it does for a program's memory. */
#pragma once

#include "case/plan.h"
#include "compile/compile.h"
#include "trace/trace.h"

/* Whether the plan has an array of bytes that something may write floats to. */
bool may_hide_floats(const struct plan *plan);
/* Gives each array of bytes in which floats were computed the views that show them. `trace` is the plan's,
 * and `build` is a host build. Returns whether any view changed; then the plan must be lowered again. */
bool reveal_floats(struct plan *plan, const struct trace *trace, const struct build *build,
                   uint64_t loop_limit);
