#include "diff/text/topic.h"

#include <string.h>

static const char timing_words[] =
    " elapsed wall walltime wallclock runtime cputime clocktime executiontime timing timings "
    "timer timers took performance throughput speedup bandwidth flops mflops gflops tflops "
    "mlups mflups glups efficiency ";
/* These mean a timing unless they stand alone or with a word of the simulation's own clock. */
static const char time_words[] = " time times seconds duration ";
static const char clock_words[] =
    " simulation simulated sim physical model step dt delta final start end current "
    "relaxation at ";
static const char short_units[] = " ms us msec usec millisec milliseconds microseconds ";
static const char banner_words[] =
    " rank ranks thread threads procs processes processor processors tasks mpi openmp omp "
    "hostname host version compiled compiler built build pid date cuda driver memory mbytes "
    "commit revision directory job user started ";
/* What a banner counts, which stands after the number. */
static const char counted_words[] = " ranks threads procs processes processors tasks mpi openmp cores gpus ";
/* Words that say nothing new of a number, which then has the topic of the one before it. */
static const char filler_words[] =
    " on for with of in per by s sec secs ms us ns min max avg mean total day hours h m x "
    "steps timesteps procs atoms tau calls grid e gb mb ";
static const char trouble_words[] = " error warning nan inf failed fail diverged converged ";

/* How many of a text's words there are, and how many of them are in each list. */
struct word_counts {
    int all, timing, time, clock, per, banner, filler, trouble;
};

/* Copies the next word, in lower case and between spaces, into `word`. Returns where it ends, or NULL if
 * there is none. */
static const char *next_word(const char *at, const char *end, char word[static 32])
{
    while (at < end && !g_ascii_isalpha(*at))
        at++;
    size_t length = 0;
    for (word[length++] = ' '; at < end && g_ascii_isalpha(*at); at++)
        if (length < 30)
            word[length++] = g_ascii_tolower(*at);
    word[length++] = ' ';
    word[length] = '\0';
    return length > 2 ? at : NULL;
}

static struct word_counts count_words(const char *at, const char *end)
{
    struct word_counts counts = {0};
    for (char word[32]; (at = next_word(at, end, word));) {
        counts.all++;
        counts.timing += strstr(timing_words, word) != NULL;
        counts.time += strstr(time_words, word) != NULL;
        counts.clock += strstr(clock_words, word) != NULL;
        counts.per += g_str_equal(word, " per ");
        counts.banner += strstr(banner_words, word) != NULL;
        counts.filler += strstr(filler_words, word) != NULL;
        counts.trouble += strstr(trouble_words, word) != NULL;
    }
    return counts;
}

static enum topic topic_of(struct word_counts counts)
{
    const bool is_of_simulation = counts.all == 1 || (counts.clock && !counts.per);
    if (counts.trouble)
        return TOPIC_RESULT;
    if (counts.timing || (counts.time && !is_of_simulation))
        return TOPIC_TIMING;
    return counts.banner ? TOPIC_BANNER : TOPIC_RESULT;
}

enum topic topic_of_number(const char *pattern, size_t at)
{
    char unit[32];
    const char *after = pattern + at + 1;
    if (next_word(after, after + strcspn(after, "#,;:="), unit) && strstr(short_units, unit))
        return TOPIC_TIMING;
    const bool is_counted = strlen(unit) > 2 && strstr(counted_words, unit);
    /* The label is the words since the number before, or that number's label if they say nothing. */
    struct word_counts counts = {0};
    for (size_t end = at, start = at; counts.all == counts.filler && start > 0; end = start -= start > 0) {
        while (start > 0 && pattern[start - 1] != '#')
            start--;
        counts = count_words(pattern + start, pattern + end);
    }
    const enum topic topic = topic_of(counts);
    return topic == TOPIC_RESULT && is_counted ? TOPIC_BANNER : topic;
}

enum topic topic_of_column(const char *name)
{
    /* LAMMPS heads its seconds with this, and nothing else in a column is called so. */
    if (g_str_equal(name, "CPU"))
        return TOPIC_TIMING;
    return topic_of(count_words(name, name + strlen(name))) == TOPIC_TIMING ? TOPIC_TIMING : TOPIC_RESULT;
}

enum topic topic_of_line(const char *line)
{
    return topic_of(count_words(line, line + strlen(line)));
}

bool heads_timings(const char *line)
{
    const struct word_counts counts = count_words(line, line + strlen(line));
    return strcasestr(line, "timing") || strcasestr(line, "timer") || counts.time >= 2;
}
