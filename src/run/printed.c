#include "run/printed.h"

#include "base/progress.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static void show_lines(const char *side, const char *output)
{
    if (!*output)
        return;
    progress_note("printf on %s:", side);
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    for (char **line = lines; *line && (**line || line[1]); line++)
        progress_note("%s", text_escape(*line, true));
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static char **sorted_lines(const char *output)
{
    char **lines = g_strsplit(output, "\n", -1);
    qsort(lines, g_strv_length(lines), sizeof *lines, by_text);
    return lines;
}

void show_printed(const struct side_result *cpu, const struct side_result *emulated)
{
    const char *on_cpu = cpu ? cpu->output : "", *on_device = emulated ? emulated->output : on_cpu;
    show_lines("the CPU side", on_cpu);
    /* The device takes its threads in another order, which alone is no news. */
    g_auto(GStrv) cpu_lines = sorted_lines(on_cpu);
    g_auto(GStrv) device_lines = sorted_lines(on_device);
    if (!g_strv_equal((const char *const *)cpu_lines, (const char *const *)device_lines))
        show_lines("the emulated device", on_device);
}

void announce_gpu_printing(const struct side_result *cpu)
{
    if (cpu && *cpu->output)
        progress_note("printf on the GPU:");
}
