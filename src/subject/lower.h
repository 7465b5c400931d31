/* From a case's plan of typed arrays to a trace on byte addresses. */
#pragma once

#include "compile/compile.h"
#include "trace/trace.h"

/* The plan must be bound to the build, and must outlive the trace. View N is the plan's array N. */
struct trace *plan_lower(const struct plan *plan, const struct build *build, GError **error);
/* The device memory that its trace allocates. An outline of the plan is enough. */
uint64_t plan_device_bytes(const struct plan *plan);
