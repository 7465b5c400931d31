#include "base/progress.h"

#include "base/text.h"

#include <math.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* In microseconds. */
enum { QUIET_START = 400000, REDRAW_INTERVAL = 100000 };

struct progress {
    char *label;
    uint64_t total;
    _Atomic uint64_t done;
    gint64 start;
    bool visible;
};

static GMutex line_lock;
static bool line_drawn;
static _Atomic gint64 next_draw;

struct progress *progress_start(uint64_t total, const char *label_format, ...)
{
    struct progress *progress = g_new0(struct progress, 1);
    va_list arguments;
    va_start(arguments, label_format);
    g_autofree char *label = g_strdup_vprintf(label_format, arguments);
    va_end(arguments);
    progress->label = g_strdup(text_escape(label, false)); /* ASCII, so that it can be cut anywhere */
    progress->total = MAX(total, 1);
    progress->start = g_get_monotonic_time();
    progress->visible = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    return progress;
}

static double fraction_done(const struct progress *progress)
{
    return fmin((double)progress->done / (double)progress->total, 1);
}

static double seconds_spent(const struct progress *progress)
{
    return (double)(g_get_monotonic_time() - progress->start) / G_USEC_PER_SEC;
}

/* At the pace so far; 0 before there is one. */
static double seconds_left(const struct progress *progress)
{
    double fraction = fraction_done(progress);
    return fraction > 0 ? seconds_spent(progress) * (1 - fraction) / fraction : 0;
}

static void draw(const struct progress *progress)
{
    double left = ceil(seconds_left(progress));
    const char *unit = left < 100 ? "s" : left < 6000 ? "min" : "h";
    left /= left < 100 ? 1 : left < 6000 ? 60 : 3600;
    g_autofree char *line = g_strdup_printf("%s: %.0f%%, about %.0f %s left", progress->label,
                                            floor(100 * fraction_done(progress)), left, unit);
    struct winsize size;
    int room = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col - 1 : 79;
    g_mutex_lock(&line_lock);
    fprintf(stderr, "\r%.*s\033[K", room, line);
    line_drawn = true;
    g_mutex_unlock(&line_lock);
}

void progress_advance(struct progress *progress, uint64_t amount)
{
    if (!progress)
        return;
    progress->done += amount;
    if (!progress->visible)
        return;
    gint64 now = g_get_monotonic_time(), due = next_draw;
    if (now >= due && now >= progress->start + QUIET_START &&
        atomic_compare_exchange_strong(&next_draw, &due, now + REDRAW_INTERVAL))
        draw(progress);
}

/* Wipes the progress line and prints `text` in its place. */
static void replace_line(const char *text)
{
    g_mutex_lock(&line_lock);
    fprintf(stderr, "%s%s", line_drawn ? "\r\033[K" : "", text);
    line_drawn = false;
    g_mutex_unlock(&line_lock);
}

void progress_finish(struct progress *progress)
{
    if (!progress)
        return;
    replace_line("");
    g_debug("%s took %.2f s", progress->label, seconds_spent(progress));
    g_free(progress->label);
    g_free(progress);
}

void progress_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    replace_line(text_format("fpcompare: %s\n", text_escape(note, g_get_charset(NULL))));
}
