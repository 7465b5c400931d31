/* `fpcompare explain`: a run, and then the experiments that name each cause. */
#pragma once

#include "result/record.h"

/* `name` is a built-in case or the path of a .lua file. */
struct record *explain_case(const char *name, const struct settings *settings, GError **error);
