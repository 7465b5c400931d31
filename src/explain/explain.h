/* `fpcompare explain`: a run, and then the experiments that name each cause. */
#pragma once

#include "result/record.h"
#include "run/lab.h"

/* It takes the lab over, whose settings must have the CPU side. */
struct record *explain_subject(struct lab *lab, GError **error);
