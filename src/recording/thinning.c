#include "recording/thinning.h"

enum { LAST_ONES_KEPT = 3 };

static struct stretch *stretch_at(const struct thinning *thinning, guint index)
{
    return &g_array_index(thinning->stretches, struct stretch, index);
}

struct thinning thinning_new(double budget)
{
    struct thinning thinning = {g_array_new(FALSE, TRUE, sizeof(struct stretch)), 1, 1, budget, 0};
    g_array_set_size(thinning.stretches, 1);
    return thinning;
}

void thinning_clear(struct thinning *thinning)
{
    g_array_unref(thinning->stretches);
}

void thinning_add(struct thinning *thinning, struct trace *trace, const struct event *event)
{
    thinning->held += sizeof(void *);
    if (trace_add(trace, event))
        thinning->held += (double)(sizeof *event + (event->bytes ? g_bytes_get_size(event->bytes) : 0));
}

void thinning_note_new_kernel(struct thinning *thinning)
{
    stretch_at(thinning, thinning->stretches->len - 1)->has_new_kernel = true;
}

static bool is_kept(const struct thinning *thinning, guint index)
{
    const struct stretch *stretch = stretch_at(thinning, index);
    if (stretch->is_gap)
        return false;
    return stretch->has_new_kernel || stretch->ordinal % thinning->stride == 0 ||
           index + LAST_ONES_KEPT >= thinning->stretches->len;
}

static bool is_covered(const struct interval_map *ranges, struct area area)
{
    const struct interval *range = interval_holding(ranges, area.address);
    return range && area.address + (area.rows - 1) * area.pitch + area.row_size <= range->start + range->size;
}

/* Whether an event of a stretch that is left out is still needed. Launches, copies and echoes are not, since
 * what they wrote is restarted later. Neither is anything that a later restart or write, one of
 * `overwritten`, will overwrite. */
static bool outlives_stretch(const struct event *event, const struct interval_map *overwritten)
{
    switch (event->kind) {
    case EVENT_LAUNCH:
    case EVENT_COPY:
    case EVENT_ECHO:
    case EVENT_READ: return false;
    case EVENT_WRITE:
    case EVENT_RESTART: return !is_covered(overwritten, event->area);
    case EVENT_FILL: return !is_covered(overwritten, event->fill.area);
    default: return true;
    }
}

/* Decides which events stay. It goes backwards, so that it knows which restarts are still to come before the
 * next stretch that is kept. */
static bool *choose_events(const struct thinning *thinning, const struct trace *trace)
{
    bool *stays = g_new(bool, trace->events->len + 1);
    struct interval_map overwritten = interval_map_new();
    size_t at = trace->events->len;
    for (guint index = thinning->stretches->len; index-- > 0;) {
        bool keeps_all = is_kept(thinning, index);
        while (at > stretch_at(thinning, index)->begin) {
            const struct event *event = trace_event(trace, --at);
            stays[at] = keeps_all || outlives_stretch(event, &overwritten);
            bool is_lasting_write = event->kind == EVENT_WRITE && !keeps_all && event->area.rows == 1;
            if (event->kind == EVENT_RESTART || (is_lasting_write && stays[at])) {
                interval_map_insert(&overwritten,
                                    (struct interval){event->area.address, event->area.row_size, NULL});
            } else if (keeps_all && interval_map_count(&overwritten)) {
                interval_map_clear(&overwritten, NULL);
                overwritten = interval_map_new();
            } else if (event->kind == EVENT_ALLOCATE) {
                interval_map_remove(&overwritten, event->allocation.address);
            }
        }
    }
    interval_map_clear(&overwritten, NULL);
    return stays;
}

/* Builds the events anew, so that the bytes which nothing needs any more are freed. */
static void thin(struct thinning *thinning, struct trace *trace)
{
    g_autofree bool *stays = choose_events(thinning, trace);
    struct trace *thinned = trace_new(trace->name);
    GArray *kept = g_array_new(FALSE, FALSE, sizeof(struct stretch));
    thinning->held = 0;
    for (guint index = 0; index < thinning->stretches->len; index++) {
        struct stretch stretch = *stretch_at(thinning, index);
        bool is_last = index + 1 == thinning->stretches->len;
        size_t begin = stretch.begin,
               end = is_last ? trace->events->len : stretch_at(thinning, index + 1)->begin;
        bool follows_gap = !is_kept(thinning, index) || (index > 0 && !is_kept(thinning, index - 1));
        stretch.begin = thinned->events->len;
        stretch.is_gap = !is_kept(thinning, index);
        bool continues_gap = stretch.is_gap && index > 0 && !is_kept(thinning, index - 1);
        if (!continues_gap)
            g_array_append_val(kept, stretch);
        for (size_t at = begin; at < end; at++) {
            struct event event = *trace_event(trace, at);
            event.defines |= event.kind == EVENT_RESTART && follows_gap;
            if (stays[at])
                thinning_add(thinning, thinned, &event);
        }
    }
    g_array_unref(thinning->stretches);
    thinning->stretches = kept;
    trace_replace_events(trace, thinned);
}

void thinning_begin_stretch(struct thinning *thinning, struct trace *trace)
{
    if (thinning->held > thinning->budget) {
        thin(thinning, trace);
        while (thinning->held > thinning->budget / 2 && thinning->stride < thinning->begun) {
            thinning->stride *= 2;
            thin(thinning, trace);
        }
        /* What cannot be left out must not call for a new thinning at every stretch. */
        thinning->budget = MAX(thinning->budget, 2 * thinning->held);
    }
    struct stretch stretch = {trace->events->len, thinning->begun++, false, false};
    g_array_append_val(thinning->stretches, stretch);
}
