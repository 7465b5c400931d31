#pragma once

#include "exec/launch.h"

/* Leaves the outcome in the launch. */
void run_batches(struct running_launch *launch);
