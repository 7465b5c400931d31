/* `fpcompare explain`: a run, and then the experiments that name each cause. */
#pragma once

#include "result/record.h"
#include "runner/runner.h"

/* It takes the runner over, whose settings must have the CPU side. */
struct record *explain_subject(struct runner *runner, GError **error);
