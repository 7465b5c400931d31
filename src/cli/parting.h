/* The two ways to ask where runs of a program part: `diff` of recordings, and --repeat. */
#pragma once

#include "cli/request.h"

struct parting;
struct recording;

/* Whether either of the first two operands is one. */
bool names_recordings(const struct invocation *invocation);
enum status diff_recordings(const struct invocation *invocation, GError **error);
/* Runs the program again until a run parts from the `first`, or it has run as often as --repeat says. *run is
 * the number of the last, counted from 1. */
bool repeat_program(const struct invocation *invocation, const struct request *request,
                    const struct recording *first, struct parting *parting, unsigned *run, GError **error);
