#include "stats/quantile.h"

#include <glib.h>
#include <stdlib.h>

static int by_value(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double quantile_of(const double *values, size_t count, double share)
{
    enum { SAMPLE = 16381 }; /* a prime, so that it falls in step with no row of an array */
    size_t sampled = MIN(count, SAMPLE);
    g_autofree double *sample = g_new0(double, sampled + 1);
    for (size_t i = 0; i < sampled; i++)
        sample[i] = values[i * count / sampled];
    qsort(sample, sampled, sizeof *sample, by_value);
    return sample[(size_t)(share * (double)sampled)];
}
