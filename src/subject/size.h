/* Refuses a subject that is too large, before any long work. */
#pragma once

#include "base/settings.h"
#include "case/plan.h"
#include "trace/query.h"

/* Fails if the sides of a run would not fit this machine. An outline of the plan is enough. */
bool check_plan_size(const struct plan *plan, const struct settings *settings, GError **error);

/* The same for a program's trace, with its views. */
bool check_trace_size(const struct trace *trace, const char *path, const struct settings *settings,
                      GError **error);
