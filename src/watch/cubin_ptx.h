/* The PTX that machine code keeps when it was compiled with line information. */
#pragma once

#include <glib.h>

/* Appends a text for each file that was linked into the cubin, which may hold anything. */
void cubin_add_ptx(GBytes *cubin, GPtrArray *texts);
