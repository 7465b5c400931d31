/* MPFR recomputes sampled blocks of a side from that side's own inputs. For a reference on the GPU this shows
 * whether it is right, and for the device it gives each kernel's own error. */
#pragma once

#include "result/coverage.h"
#include "runner/runner.h"

struct recomputation;

struct recomputation *recomputation_new(struct runner *runner, double seconds);
void recomputation_free(struct recomputation *self);
typedef struct recomputation recomputation_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(recomputation_t, recomputation_free)

/* The hook for a reference on the GPU, and what it has found. */
struct launch_hook recomputation_of_reference(struct recomputation *self);
struct gpu_reference_facts recomputation_facts(const struct recomputation *self);
/* Appends the places where MPFR had to use a rounded value, as the reference then has too. */
void recomputation_take_findings(const struct recomputation *self, GArray *findings);
/* The hook for the device, which fills in the own errors of a list of struct kernel_result. */
struct launch_hook recomputation_of_device(struct recomputation *self, GArray *kernels);
