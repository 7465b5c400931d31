/* Runs a case's Lua script, which records a plan. */
#pragma once

#include "base/settings.h"
#include "case/plan.h"

bool case_is_built_in(const char *name);
/* `name` is a built-in case or the path of a .lua file. The script sees the settings' `tpb` and parameters;
 * their defines and includes join the plan's. The plan still has to be bound: see compile/compile.h. */
struct plan *case_load(const char *name, const struct settings *settings, GError **error);
/* The same, quickly, for checks before a run: large arrays lack their values. */
struct plan *case_outline(const char *name, const struct settings *settings, GError **error);
/* A plan with a source and nothing to run, for looking at its kernels. */
struct plan *case_from_source(const char *path, const struct settings *settings, GError **error);

/* The VALUE of NAME=VALUE, or NULL if it assigns another name. */
const char *case_assigned_value(const char *assignment, const char *name);
/* The value that the parameter `name` took, or NULL if the case did not read it. */
const char *case_parameter(const struct plan *plan, const char *name);
/* Fails if the case's block_sizes leave `tpb` out. */
bool case_check_block_size(const struct plan *plan, unsigned tpb, GError **error);
/* Fails, with a suggestion, if the settings set a parameter that none of the plans read. */
bool case_check_parameters(const struct plan *const *plans, size_t count, const struct settings *settings,
                           GError **error);
