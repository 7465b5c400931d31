/* Replaces the instructions that rest on the driver's private state with ordinary ones, which every device,
 * check and number system understands. Every statement stays under its .loc. */
#pragma once

#include "compile/toolkit.h"

/* A variable that is added where a kernel synchronises its grid. It starts with what cooperative groups
 * expect of the driver. The word at GRID_COOPERATES must be all ones in a cooperative launch, and else 0. */
#define GRID_WORKSPACE "fpcompare_grid_workspace"
enum { GRID_COOPERATES = 8 };

char *lower_ptx(const char *ptx, const struct toolkit *toolkit, GError **error);
