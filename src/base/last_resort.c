#include "base/last_resort.h"

#include "base/memory.h"
#include "base/output.h"

#include <fcntl.h>
#include <glib.h>
#include <gmp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Of the memory, this is left for the kernel and for what is filled between two looks. */
#define SPARE_SHARE 0.05
#define MOST_SPARE_BYTES 5e8

enum { LOOK_EVERY_MICROSECONDS = 50000, WATCHER_STACK = 1 << 18 };

static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
static struct sigaction usual[NSIG];
static char crash_line[1024], memory_line[200];
static bool has_returned;

void last_resort_exit(const char *line)
{
    static atomic_flag spoken = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&spoken))
        pause();
    ssize_t written G_GNUC_UNUSED = write(STDERR_FILENO, line, strlen(line));
    drafts_remove();
    _exit(2);
}

static void on_crash(int number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
    if (*crash_line)
        last_resort_exit(crash_line);
    drafts_remove();
    /* A fault happens again on return, which leaves a debugger or a sanitiser its place. */
    sigaction(number, &usual[number], NULL);
    if (info->si_code <= 0)
        raise(number);
}

/* GLib gives up only when the system refuses it something, and its message says what. */
static void on_glib_error(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
                          const char *message, G_GNUC_UNUSED void *data)
{
    char line[sizeof crash_line];
    g_snprintf(line, sizeof line, "%.*s (%.500s)\n", (int)strcspn(memory_line, "\n"), memory_line, message);
    last_resort_exit(line);
}

static void *reallocate_for_gmp(void *block, G_GNUC_UNUSED size_t old_size, size_t size)
{
    return g_realloc(block, size);
}

/* OpenMP exits with 1 when it cannot start a thread. */
static void on_exit_by_library(void)
{
    if (!has_returned)
        last_resort_exit("fpcompare: stopped by the error above; fewer --threads may help\n");
}

/* The bytes in use that the kernel cannot take back; 0 if it does not say. */
static double resident_bytes(int statm)
{
    enum { MAPPED, RESIDENT, OF_FILES, FIELDS };
    char text[256] = "", *at = text;
    ssize_t got G_GNUC_UNUSED = pread(statm, text, sizeof text - 1, 0);
    double pages[FIELDS];
    for (int i = 0; i < FIELDS; i++)
        pages[i] = (double)strtoull(at, &at, 10);
    return (pages[RESIDENT] - pages[OF_FILES]) * getpagesize();
}

/* Linux grants more memory than it has, and kills without a word once that is used. */
static void *watch_memory(void *limit)
{
    int statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    while (resident_bytes(statm) < *(const double *)limit)
        g_usleep(LOOK_EVERY_MICROSECONDS);
    last_resort_exit(memory_line);
}

static void guard_memory(void)
{
    static double limit;
    limit = memory_resident_limit();
    limit -= MIN(SPARE_SHARE * limit, MOST_SPARE_BYTES);
    g_snprintf(memory_line, sizeof memory_line,
               "fpcompare: out of memory, with a limit of %.3g GB; use a smaller input or fewer --threads\n",
               memory_limit() * 1e-9);
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_glib_error, NULL);
    mp_set_memory_functions(g_malloc, reallocate_for_gmp, NULL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WATCHER_STACK);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_create(&(pthread_t){0}, &attributes, watch_memory, &limit);
    pthread_attr_destroy(&attributes);
}

int last_resort_run(int (*body)(int argc, char **argv), int argc, char **argv)
{
    static char spare_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    const struct sigaction guard = {.sa_sigaction = on_crash, .sa_flags = SA_ONSTACK | SA_SIGINFO};
    for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++)
        sigaction(crashes[i], &guard, &usual[crashes[i]]);
    guard_memory();
    atexit(on_exit_by_library);
    int status = body(argc, argv);
    has_returned = true;
    return status;
}

void last_resort_blame(const char *cause)
{
    *crash_line = '\0';
    if (cause)
        g_snprintf(crash_line, sizeof crash_line, "fpcompare: %.1000s\n", cause);
}
