#include "replay/replay.h"

/* Does one row of a write, a copy or a fill. */
static bool move_row(struct device *device, const struct event *event, uint64_t row, GError **error)
{
    const struct device_methods *methods = device->methods;
    if (event->kind == EVENT_WRITE) {
        const struct area *area = &event->area;
        const uint8_t *bytes = g_bytes_get_data(event->bytes, NULL);
        return methods->write(device, area->address + row * area->pitch, bytes + row * area->row_size,
                              area->row_size, error);
    }
    if (event->kind == EVENT_COPY) {
        const struct area *to = &event->copy.to, *from = &event->copy.from;
        return methods->copy(device, to->address + row * to->pitch, from->address + row * from->pitch,
                             to->row_size, error);
    }
    const struct area *area = &event->fill.area;
    return methods->fill(device, area->address + row * area->pitch, event->fill.pattern, area->row_size,
                         error);
}

static bool move_rows(struct device *device, const struct event *event, struct area target, GError **error)
{
    for (uint64_t row = 0; row < target.rows && target.row_size > 0; row++)
        if (!move_row(device, event, row, error))
            return false;
    return true;
}

/* Bytes that nothing has written stay that way, so that the checks still see a read of them. */
static bool restart(struct device *device, const struct event *event, GError **error)
{
    uint64_t address = event->area.address, size = event->area.row_size;
    const uint8_t *bytes = g_bytes_get_data(event->bytes, NULL);
    if (!device->machine || event->defines)
        return device->methods->write(device, address, bytes, size, error);
    if (!device->methods->read(device, address, size, error))
        return false;
    struct machine_range range = machine_range(device->machine, address, size);
    for (size_t begin = 0, length = 0; begin < size; begin += length) {
        length = machine_run_length(&range, begin, size - begin);
        if (machine_is_written(&range, begin, 1) &&
            !device->methods->write(device, address + begin, bytes + begin, length, error))
            return false;
    }
    return true;
}

bool replay_event(struct device *device, const struct event *event, const GPtrArray *images,
                  struct launch_options options, GError **error)
{
    const struct device_methods *methods = device->methods;
    switch (event->kind) {
    case EVENT_MODULE: return methods->load(device, images->pdata[event->module], error);
    case EVENT_ALLOCATE: return methods->allocate(device, &event->allocation, error);
    case EVENT_FREE: return methods->release(device, event->freed, error);
    case EVENT_WRITE: return move_rows(device, event, event->area, error);
    case EVENT_COPY: return move_rows(device, event, event->copy.to, error);
    case EVENT_FILL: return move_rows(device, event, event->fill.area, error);
    case EVENT_LAUNCH: return methods->launch(device, event, options, error);
    case EVENT_RESTART: return restart(device, event, error);
    case EVENT_ECHO: g_assert_not_reached(); /* It is turned into a copy before any replay. */
    case EVENT_READ:
    case EVENT_MARK:
    case EVENT_SIGNAL:
    case EVENT_WAIT: break;
    }
    return true;
}

struct replay replay_begin(struct segment segment, struct device *device, const GPtrArray *images,
                           bool *keeps_order)
{
    return (struct replay){segment, device, images, keeps_order, segment.begin, 0};
}

bool replay_is_over(const struct replay *replay)
{
    const struct segment *segment = &replay->segment;
    bool has_met_limit = segment->thread_limit && replay->threads >= segment->thread_limit;
    return replay->next >= segment->end || has_met_limit;
}

/* Counts the launch's threads, and cuts it down to whole blocks if they would pass the limit. */
static struct launch_options admit_launch(struct replay *replay, const struct launch *launch)
{
    const struct segment *segment = &replay->segment;
    struct launch_options options = {.keeps_order =
                                         &replay->keeps_order[trace_kernel_of(segment->trace, launch)]};
    uint64_t block_size = MAX(launch_block_size(launch), 1), blocks = launch_block_count(launch);
    uint64_t allowed = (segment->thread_limit - replay->threads) / block_size + 1;
    if (segment->thread_limit && allowed < blocks)
        options.block_limit = blocks = allowed;
    replay->threads += blocks * block_size;
    return options;
}

bool replay_until(struct replay *replay, size_t end, GError **error)
{
    while (replay->next < end && !replay_is_over(replay)) {
        const struct event *event = trace_event(replay->segment.trace, replay->next++);
        struct launch_options options = {0};
        if (event->kind == EVENT_LAUNCH)
            options = admit_launch(replay, &event->launch);
        if (!replay_event(replay->device, event, replay->images, options, error))
            return false;
    }
    return true;
}
