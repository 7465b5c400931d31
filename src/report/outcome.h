/* A dump, measured and judged: what the reports of a run are printed from. */
#pragma once

#include "report/histogram.h"
#include "result/record.h"
#include "stats/array.h"

/* The first side is measured against the second. */
enum pairing {
    DEVICE_VS_REFERENCE,
    CPU_VS_REFERENCE,
    EXPECTED_VS_REFERENCE,
    DEVICE_VS_CPU,
    EXPECTED_VS_CPU,
    PAIRING_COUNT
};

struct measured_array {
    const struct recorded_array *recorded;
    bool has[PAIRING_COUNT]; /* both sides ran */
    struct stats stats[PAIRING_COUNT];
    struct tolerance tolerance; /* applied to the outcome's `main` and `expected` pairings */
};

struct outcome {
    struct record *record;
    char *path;
    struct measured_array *arrays;
    guint array_count;
    bool has_truth;        /* there is a reference, and it is not just one thread order among many */
    enum pairing main;     /* what the report leads with */
    enum pairing expected; /* how the user's own arrays are measured */
};

/* `tolerances` may be NULL. Fails if there is nothing to apply them to. */
struct outcome *outcome_read(const char *path, const struct tolerances *tolerances, GError **error);
/* The same for a record that has just been written to `path`. It takes the record over, even if it fails. */
struct outcome *outcome_new(struct record *record, const char *path, const struct tolerances *tolerances,
                            GError **error);
void outcome_free(struct outcome *outcome);

/* Elements beyond the tolerance; 0 without one. */
uint64_t outcome_beyond_tolerance(const struct measured_array *array, enum pairing pairing);
/* Whether the array is expected and within a tolerance, which then takes the place of its rounding error. */
bool outcome_tolerates_expected(const struct outcome *outcome, const struct measured_array *array);
/* No defect, and nothing unexplained but expected arrays that a tolerance passes. */
bool outcome_verdict_passes(const struct outcome *outcome);
/* That, and nothing beyond a tolerance. */
bool outcome_passes(const struct outcome *outcome);
/* Whether reports show the pairing: the CPU loop stands in for the truth where there is none. */
bool outcome_shows(const struct outcome *outcome, const struct measured_array *array, enum pairing pairing);

struct array_pair pairing_arrays(const struct recorded_array *array, enum pairing pairing);
/* With the names of the sides. `array` may be NULL, for the names alone. */
struct plotted_comparison outcome_comparison(const struct outcome *outcome,
                                             const struct measured_array *array, enum pairing pairing);
