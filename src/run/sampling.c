#include "run/sampling.h"

enum { MOST_STEPS = 40, MOST_ELEMENTS = 8191 };

bool step_is_sampled(unsigned step, unsigned steps)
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

static bool add_sample(struct trial *trial, struct device *device, struct sample sample, GError **error)
{
    const struct view *view = trace_view(trial->trace, sample.array);
    const uint8_t *memory = device->methods->read(device, view->address, view_extent(view), error);
    if (!memory)
        return false;
    sample.step = trial->steps;
    sample.count = MIN(view->count, MOST_ELEMENTS);
    sample.values = g_new(double, sample.count);
    for (size_t i = 0; i < sample.count; i++)
        sample.values[i] =
            element_value(view->type, memory + view_offset(view, i * view->count / sample.count), 0);
    g_array_append_val(trial->samples, sample);
    return true;
}

bool sample_step(struct trial *trial, struct device *device, size_t at, GError **error)
{
    size_t count = 0;
    const unsigned *named = views_named(trace_event(trial->trace, at), &count);
    bool good = true;
    for (size_t i = 0; good && i < count; i++)
        good = add_sample(trial, device, (struct sample){.array = named[i], .role = i, .role_count = count},
                          error);
    for (unsigned i = 0; good && count == 0 && i < trial->trace->views->len; i++) {
        const struct view *view = trace_view(trial->trace, i);
        if (view->compared != COMPARED_NEVER && view_exists_at(view, at))
            good = add_sample(trial, device, (struct sample){.array = i}, error);
    }
    return good;
}

void assign_sample_roles(struct trial *trial, const struct event *last_mark)
{
    size_t count = 0;
    const unsigned *named = views_named(last_mark, &count);
    for (guint i = 0; count && i < trial->samples->len; i++) {
        struct sample *sample = &g_array_index(trial->samples, struct sample, i);
        if (sample->role_count == count)
            sample->array = named[sample->role];
    }
}
