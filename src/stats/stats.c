#include "stats/stats.h"

#include "stats/bits.h"

#include <glib.h>
#include <math.h>

static bool is_worse(const struct stats *part, const struct stats *whole)
{
    if (part->max_ulp != whole->max_ulp)
        return part->max_ulp > whole->max_ulp;
    if (part->max_steps != whole->max_steps)
        return part->max_steps > whole->max_steps;
    return part->worst.index < whole->worst.index;
}

void stats_merge(struct stats *whole, const struct stats *part)
{
    if (whole->count == 0 || (part->max_ulp > 0 && is_worse(part, whole))) {
        whole->format = part->format;
        whole->max_ulp = part->max_ulp;
        whole->max_steps = part->max_steps;
        whole->worst = part->worst;
    }
    if (part->nonfinite_mismatch &&
        (!whole->nonfinite_mismatch || part->first_mismatch.index < whole->first_mismatch.index))
        whole->first_mismatch = part->first_mismatch;
    whole->fractional |= part->fractional;
    whole->count += part->count;
    whole->differing += part->differing;
    whole->failing += part->failing;
    whole->nonfinite_mismatch += part->nonfinite_mismatch;
    whole->other_mismatch += part->other_mismatch;
    whole->near_zero += part->near_zero;
    whole->near_zero_failing += part->near_zero_failing;
    for (int bin = 0; bin < STATS_BINS; bin++)
        whole->histogram[bin] += part->histogram[bin];
    whole->max_abs = MAX(whole->max_abs, part->max_abs);
    whole->max_rel = MAX(whole->max_rel, part->max_rel);
    whole->scale = MAX(whole->scale, part->scale);
    whole->ulp_sum += part->ulp_sum;
    whole->signed_ulp_sum += part->signed_ulp_sum;
    whole->error_squares += part->error_squares;
    whole->value_squares += part->value_squares;
}

void stats_repeat(struct stats *stats, uint64_t times)
{
    struct stats copies = *stats;
    for (*stats = (struct stats){0}; times; times >>= 1) {
        if (times & 1)
            stats_merge(stats, &copies);
        struct stats half = copies;
        stats_merge(&copies, &half);
    }
}

void stats_add_unmeasured(struct stats *stats, uint64_t equal, uint64_t mismatched)
{
    stats->count += equal + mismatched;
    stats->histogram[0] += equal;
    stats->differing += mismatched;
    stats->failing += mismatched;
    stats->other_mismatch += mismatched;
}

static uint64_t binned(const struct stats *stats)
{
    return stats->count - stats->nonfinite_mismatch - stats->other_mismatch - stats->near_zero;
}

double stats_mean_ulp(const struct stats *stats)
{
    return binned(stats) ? (double)(stats->ulp_sum / binned(stats)) : 0;
}

double stats_bias(const struct stats *stats)
{
    return binned(stats) ? (double)(stats->signed_ulp_sum / binned(stats)) : 0;
}

double stats_quantile(const struct stats *stats, double share)
{
    uint64_t seen = 0;
    for (int bin = 0; bin < STATS_BINS - 1; bin++) {
        seen += stats->histogram[bin];
        if ((double)seen >= share * (double)binned(stats))
            return bin == 0 && !stats->fractional ? 0 : fmin(stats_bin_edge(bin), stats->max_ulp);
    }
    return stats->max_ulp;
}

double stats_max_norm_error(const struct stats *stats)
{
    return stats->max_abs > 0 ? stats->max_abs / stats->scale : 0;
}

double stats_l2_error(const struct stats *stats)
{
    return stats->error_squares > 0 ? (double)sqrtl(stats->error_squares / stats->value_squares) : 0;
}

double stats_bin_edge(int bin)
{
    return ldexp(1, bin - 1);
}

int stats_bin_of(double ulp)
{
    if (ulp <= 0.5)
        return 0;
    return ulp > power_of_two(STATS_BINS - 3) ? STATS_BINS - 1 : (int)((bits_of(ulp) - 1) >> 52) - 1023 + 2;
}

bool stats_is_near_zero(struct number_format format, double scale, double magnitude, double ulp)
{
    double half_the_digits = (double)(UINT64_C(1) << format.precision / 2);
    return format.precision && ulp > half_the_digits && magnitude * half_the_digits <= scale;
}

bool stats_worst_is_near_zero(const struct stats *stats)
{
    long double magnitude = fmaxl(fabsl(number_value(stats->worst.a)), fabsl(number_value(stats->worst.b)));
    return stats_is_near_zero(stats->format, stats->scale, (double)magnitude, stats->max_ulp);
}
