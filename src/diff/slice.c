#include "diff/slice.h"

#include "base/error.h"
#include "stats/tolerance.h"

#include <string.h>

static bool parse_axis(struct slice_axis *axis, const char *text)
{
    enum { START, STOP, STEP, FIELDS };
    g_auto(GStrv) fields = g_strsplit(text, ":", -1);
    const guint count = g_strv_length(fields);
    gint64 values[FIELDS] = {[STEP] = 1};
    bool given[FIELDS] = {false};
    for (guint i = 0; i < MIN(count, FIELDS); i++) {
        given[i] = *g_strstrip(fields[i]);
        if (given[i] && !g_ascii_string_to_signed(fields[i], 10, -INT64_MAX, INT64_MAX, &values[i], NULL))
            return false;
    }
    *axis =
        (struct slice_axis){values[START], values[STOP], values[STEP], given[START], given[STOP], count == 1};
    return count <= FIELDS && values[STEP] != 0 && (count > 1 || given[START]);
}

struct array_slice *slice_parse(const char *argument, GError **error)
{
    const char *equals = strrchr(argument, '=');
    g_autofree char *body = g_strdelimit(g_strdup(equals ? equals + 1 : argument), "[]", ' ');
    g_auto(GStrv) items = g_strsplit(body, ",", -1);
    struct array_slice slice = {.text = argument, .ellipsis = -1};
    bool ok = *items && equals != argument;
    for (char **item = items; ok && *item; item++) {
        if (g_str_equal(g_strstrip(*item), "...") && slice.ellipsis < 0)
            slice.ellipsis = slice.count;
        else
            ok = slice.count < H5S_MAX_RANK && parse_axis(&slice.axes[slice.count++], *item);
    }
    if (!ok) {
        fail(error, "--slice wants ranges as in NumPy, such as 1:-1,::2 or GLOB=1:-1, not '%s'", argument);
        return NULL;
    }
    slice.ellipsis = slice.ellipsis < 0 ? slice.count : slice.ellipsis;
    slice.glob = equals ? g_strndup(argument, (size_t)(equals - argument)) : NULL;
    return g_memdup2(&slice, sizeof slice);
}

void slice_free(struct array_slice *slice)
{
    g_free(slice->glob);
    g_free(slice);
}

const struct array_slice *slice_for(const GPtrArray *slices, const char *name)
{
    const struct array_slice *found = NULL;
    for (guint i = 0; slices && i < slices->len; i++) {
        const struct array_slice *slice = slices->pdata[i];
        if (slice->glob ? glob_matches(slice->glob, name) : !found || !found->glob)
            found = slice;
    }
    return found;
}

/* A negative bound counts from the end. As in Python, a bound beyond the axis is moved to its edge. */
static int64_t bound_within(int64_t bound, int64_t length, bool is_backward)
{
    return CLAMP(bound < 0 ? bound + length : bound, -is_backward, length - is_backward);
}

/* Returns how many elements there are, and sets the lowest of them. */
static uint64_t resolve_axis(const struct slice_axis *axis, int64_t length, hsize_t *lowest)
{
    if (axis->is_index) {
        *lowest = (hsize_t)(axis->start < 0 ? axis->start + length : axis->start);
        return *lowest < (hsize_t)length;
    }
    const bool is_backward = axis->step < 0;
    const int64_t first = is_backward ? length - 1 : 0, beyond = is_backward ? -1 : length;
    const int64_t start = axis->has_start ? bound_within(axis->start, length, is_backward) : first;
    const int64_t stop = axis->has_stop ? bound_within(axis->stop, length, is_backward) : beyond;
    const int64_t distance = is_backward ? start - stop : stop - start;
    const int64_t count = distance > 0 ? (distance - 1) / llabs(axis->step) + 1 : 0;
    *lowest = (hsize_t)(is_backward && count ? start + (count - 1) * axis->step : start);
    return (uint64_t)count;
}

bool slice_resolve(const struct array_slice *slice, const struct box *whole, struct box *part,
                   uint64_t *steps)
{
    if (slice->count > whole->rank || whole->rank == 0)
        return false;
    *part = *whole;
    for (int axis = 0; axis < whole->rank; axis++)
        steps[axis] = 1;
    for (int i = 0; i < slice->count; i++) {
        const int axis = i < slice->ellipsis ? i : i + whole->rank - slice->count;
        part->count[axis] = resolve_axis(&slice->axes[i], (int64_t)whole->count[axis], &part->start[axis]);
        steps[axis] = part->count[axis] > 1 ? (uint64_t)llabs(slice->axes[i].step) : 1;
    }
    return box_volume(part) > 0;
}
