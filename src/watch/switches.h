/* The variables in a watched program's environment. */
#pragma once

#include "compile/toolkit.h"

/* Adds the folders in which CUPTI may be, and the switches that make frameworks show their PTX and their
 * arrays. It takes `environment`. A switch that the user has set stays as it is. */
char **add_watch_switches(char **environment, const struct toolkit *toolkit);
/* Says which of those switches bear on a process, by the libraries that it has loaded. */
void announce_watch_switches(int process_id);
