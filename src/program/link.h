/* Joins the PTX of separately compiled files (nvcc -rdc=true) into the text of one module. */
#pragma once

#include <glib.h>

/* `texts` holds what nvcc wrote for each file. A symbol that no file defines stays external. */
char *link_ptx(const GPtrArray *texts);
