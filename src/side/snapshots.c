#include "side/snapshots.h"

#include "runner/collect.h"

enum { MOST_STEPS = 40, MOST_ELEMENTS = 8191 };

/* Reading all of a large array from a GPU would take longer than the steps between two snapshots. */
enum { LARGE_ARRAY = 1 << 18, STRETCHES = 61, STRETCH_LENGTH = 128 };

bool step_has_snapshots(unsigned step, unsigned steps)
{
    return step == 1 || (uint64_t)step * MOST_STEPS / steps != (uint64_t)(step - 1) * MOST_STEPS / steps;
}

static const unsigned *views_named(const struct event *mark, size_t *count)
{
    size_t size = 0;
    const unsigned *views = mark->bytes ? g_bytes_get_data(mark->bytes, &size) : NULL;
    *count = size / sizeof *views;
    return views;
}

/* Takes `count` evenly spaced values from the `length` elements that begin at `first`. */
static bool take_values(struct device *device, const struct view *view, size_t first, size_t length,
                        double *values, size_t count, GError **error)
{
    g_autofree void *elements = count ? device_read_elements(device, view, first, length, NULL, error) : NULL;
    for (size_t i = 0; elements && i < count; i++)
        values[i] = element_value(view->type, elements, i * length / count);
    return elements || count == 0;
}

static bool add_snapshot(struct side_result *result, struct device *device, struct snapshot snapshot,
                         GError **error)
{
    const struct view *view = trace_view(result->trace, snapshot.array);
    bool is_large = view->count > LARGE_ARRAY, good = true;
    snapshot.step = result->steps;
    snapshot.count = is_large ? (size_t)STRETCHES * STRETCH_LENGTH : MIN(view->count, MOST_ELEMENTS);
    snapshot.values = g_new(double, snapshot.count);
    g_array_append_val(result->snapshots, snapshot);
    if (!is_large)
        return take_values(device, view, 0, view->count, snapshot.values, snapshot.count, error);
    for (size_t i = 0; good && i < STRETCHES; i++)
        good = take_values(device, view, i * view->count / STRETCHES, STRETCH_LENGTH,
                           snapshot.values + i * STRETCH_LENGTH, STRETCH_LENGTH, error);
    return good;
}

bool take_snapshots(struct side_result *result, struct device *device, size_t at, GError **error)
{
    size_t count = 0;
    const unsigned *named = views_named(trace_event(result->trace, at), &count);
    bool good = true;
    for (size_t i = 0; good && i < count; i++)
        good = add_snapshot(result, device,
                            (struct snapshot){.array = named[i], .role = i, .role_count = count}, error);
    for (unsigned i = 0; good && count == 0 && i < result->trace->views->len; i++) {
        const struct view *view = trace_view(result->trace, i);
        if (view->compared != COMPARED_NEVER && view_exists_at(view, at))
            good = add_snapshot(result, device, (struct snapshot){.array = i}, error);
    }
    return good;
}

void assign_snapshot_roles(struct side_result *result, const struct event *last_mark)
{
    size_t count = 0;
    const unsigned *named = views_named(last_mark, &count);
    for (guint i = 0; count && i < result->snapshots->len; i++) {
        struct snapshot *snapshot = &g_array_index(result->snapshots, struct snapshot, i);
        if (snapshot->role_count == count)
            snapshot->array = named[snapshot->role];
    }
}
