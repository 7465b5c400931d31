/* `fpcompare run`: a case on the device, on the CPU and in high precision, with a verdict. */
#pragma once

#include "case/plan.h"
#include "result/record.h"

/* Fails if the sides of a run would not fit this machine. An outline of the plan is enough. */
bool run_check_size(const struct plan *plan, const struct settings *settings, GError **error);

/* `name` is a built-in case or the path of a .lua file. */
struct record *run_case(const char *name, const struct settings *settings, GError **error);
