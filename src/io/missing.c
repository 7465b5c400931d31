#include "io/missing.h"

#include <math.h>

bool markers_hold(const struct markers *markers, struct number value)
{
    for (int i = 0; i < markers->count; i++) {
        struct number marker = markers->value[i];
        if (marker.kind == value.kind &&
            (value.kind == NUMBER_NAN || number_value(marker) == number_value(value)))
            return true;
    }
    return false;
}

void markers_add(struct markers *markers, struct number value)
{
    if (markers->count < MAX_MARKERS && !markers_hold(markers, value))
        markers->value[markers->count++] = value;
}

static bool integer_holds(const struct datatype *type, long double value)
{
    long double limit = ldexpl(1, (int)MIN(type->digits.width, 64) - type->is_signed);
    return value == truncl(value) && value < limit && value >= (type->is_signed ? -limit : 0);
}

struct markers markers_for_type(const struct markers *markers, const struct datatype *type)
{
    struct markers held = {0};
    for (int i = 0; i < markers->count; i++) {
        struct number marker = markers->value[i];
        long double value = number_value(marker);
        if (type->kind != DATATYPE_FLOAT) {
            if (integer_holds(type, value))
                markers_add(&held,
                            (struct number){.significand = (uint64_t)fabsl(value), .negative = value < 0});
            continue;
        }
        struct number rounded = number_round(marker, type->format);
        long double nearest = number_value(rounded);
        bool is_normal = isfinite(nearest) && fabsl(nearest) >= ldexpl(1, type->format.emin);
        if (is_normal || nearest == value || marker.kind == NUMBER_NAN)
            markers_add(&held, rounded);
    }
    return held;
}
