/* What is known about one kernel of a run. */
#pragma once

#include "stats/stats.h"

#include <glib.h>

struct kernel_result {
    char *name;
    unsigned launches;
    unsigned first_launch;     /* its place among all launches, from 1; 0 if that is not known */
    unsigned checked_launches; /* for defects */
    bool opaque;               /* it has no PTX, so what it writes is taken as input */

    /* Its own error: the device's results against the reference's from the same inputs, on a sample. */
    unsigned measured_launches;
    struct stats own_error; /* of all the arrays that those launches wrote */
    double worst_error;     /* in any one of them, relative to its largest value */
    char *worst_array;      /* NULL where there is no error */
};

/* An empty list of struct kernel_result that clears its own elements. */
GArray *kernel_results_new(void);
