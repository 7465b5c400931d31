/* `fpcompare run`: a case on the device, on the CPU and in high precision, with a verdict. */
#pragma once

#include "case/plan.h"
#include "result/record.h"
#include "run/lab.h"

/* Fails if the sides of a run would not fit this machine. An outline of the plan is enough. */
bool run_check_size(const struct plan *plan, const struct settings *settings, GError **error);

/* The same for a program's trace, with its views. */
bool run_check_trace_size(const struct trace *trace, const char *path, const struct settings *settings,
                          GError **error);

/* It takes the lab over. */
struct record *run_subject(struct lab *lab, GError **error);
