/* From a recording to a trace that can be judged: a program names no arrays and no time steps, so both are
 * found from what it does.
 *
 *   rewrite.c   echoes become copies, repeated reads get histories, and time steps get their marks
 *   usage.c     one run on the executor shows which memory the launches write, and which bytes of it are
 * floats views.c     what the host reads becomes views, which pieces.c splits by type and by member
 */
#pragma once

#include "device/device.h"
#include "infer/usage.h"
#include "recording/recording.h"

/* The name of the memory in which a side keeps what the host has read and will send back. */
#define ECHO_BUFFER "the host's copy"

/* Moves a watched program's memory to addresses that the reference on the GPU supports, if that is safe. */
void relocate_recording(struct recording *recording);
/* A trace with the same name and modules, and no events. */
struct trace *trace_with_modules_of(const struct trace *original);
/* The recording's trace, ready to be replayed, but with no views yet. It shares the recording's bytes. */
struct trace *rewrite_trace(const struct recording *recording, GError **error);
/* Adds the views. `images` are those of a build without contraction, by module. */
void infer_views(struct trace *trace, const struct recording *recording, const GPtrArray *images,
                 struct survey_limits limits);
