/* Between fpcompare and the program stands a warden, a forked process that adopts every orphan below it. When
 * the program's first process ends, or the pipe from fpcompare closes, the warden ends all the others and
 * reports. That also works after fpcompare is killed, which no signal handler could do.
 *
 * The program stays in our process group, so it can read the terminal and gets its Ctrl-C. */
#include "program/process.h"

#include "base/cores.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READ_END, WRITE_END };
/* In microseconds: how long a program that was asked to stop may take, and one's stragglers. */
enum { STOPPING_GRACE = 3 * G_USEC_PER_SEC, STRAGGLERS_GRACE = G_USEC_PER_SEC / 2 };
enum { MOST_KEPT_OUTPUT = 1 << 20, LOOK_EVERY_MILLISECONDS = 50 };

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

struct process {
    struct process_request request;
    pid_t warden;
    int orders[2];   /* to the warden: a byte for each signal, as for obey(); or 0, to end the program */
    int reports[2];  /* from it: the errno of exec or 0, and at the end a struct process_ending */
    int output[2];   /* from the program, if it is kept */
    int done[2];     /* closed by the watcher when the program has ended */
    int finished[2]; /* closed when nobody waits for the program any more */
    GThread *watcher;
    struct sigaction usual[G_N_ELEMENTS(stop_signals)];
    struct process_ending ending;
};

static atomic_int order_pipe, interruption;

static void put(int descriptor, const void *bytes, size_t size)
{
    ssize_t written G_GNUC_UNUSED = TEMP_FAILURE_RETRY(write(descriptor, bytes, size));
}

static bool get(int descriptor, void *bytes, size_t size)
{
    return TEMP_FAILURE_RETRY(read(descriptor, bytes, size)) == (ssize_t)size;
}

/* A signal from the terminal has reached the program already. */
static void on_stop_signal(int number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
    int saved = errno;
    interruption = number;
    put(order_pipe, &(signed char){(signed char)(info->si_code == SI_KERNEL ? -number : number)}, 1);
    errno = saved;
}

static _Noreturn void become_program(const struct process *process, const sigset_t *mask, int failure)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    cores_unpin();
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++)
        signal(stop_signals[i], process->usual[i].sa_handler == SIG_IGN ? SIG_IGN : SIG_DFL);
    sigprocmask(SIG_SETMASK, mask, NULL);
    if (process->request.output) {
        dup2(process->output[WRITE_END], STDOUT_FILENO);
        dup2(process->output[WRITE_END], STDERR_FILENO);
    }
    execvpe(process->request.command[0], process->request.command, process->request.environment);
    put(failure, &errno, sizeof errno);
    _exit(127);
}

/* The start of a file in /proc; empty if there is none. */
static void read_proc(const char *process, const char *name, char *text, size_t size)
{
    char path[300];
    snprintf(path, sizeof path, "/proc/%s/%s", process, name);
    memset(text, 0, size);
    int file = open(path, O_RDONLY);
    if (file >= 0) {
        get(file, text, size - 1);
        close(file);
    }
}

/* Sends a signal, which may be 0, to the children of a process, and returns how many there are. */
static unsigned signal_children(pid_t parent, int signal_number)
{
    unsigned count = 0;
    DIR *all = opendir("/proc");
    for (const struct dirent *entry; all && (entry = readdir(all));) {
        char stat[512];
        if (!g_ascii_isdigit(*entry->d_name))
            continue;
        read_proc(entry->d_name, "stat", stat, sizeof stat);
        /* The name, in parentheses, is followed by the state and the parent. */
        const char *name_end = strrchr(stat, ')');
        if (name_end && strtol(name_end + strlen(") S"), NULL, 10) == parent)
            count += kill((pid_t)strtol(entry->d_name, NULL, 10), signal_number) == 0;
    }
    if (all)
        closedir(all);
    return count;
}

/* A program that catches the signal may be saving its state, and gets all the time that it needs. A shell
 * catches it too, but only to go on waiting for its children. */
static bool ends_by_itself(pid_t program, int signal_number)
{
    char process[32], status[4096];
    snprintf(process, sizeof process, "%d", program);
    read_proc(process, "status", status, sizeof status);
    const char *caught = strstr(status, "SigCgt:");
    return caught && (strtoull(caught + strlen("SigCgt:"), NULL, 16) >> (signal_number - 1) & 1) &&
           signal_children(program, 0) == 0;
}

struct warden {
    pid_t program;   /* 0 once it has ended */
    gint64 deadline; /* of the next step towards ending it; 0 for none */
    bool was_asked_to_stop;
    unsigned signal_count; /* that fpcompare has got */
    struct process_ending ending;
};

/* Returns whether any process is left. */
static bool reap(struct warden *warden)
{
    int status;
    pid_t child;
    while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
        if (child != warden->program)
            continue;
        warden->program = 0;
        warden->ending.status = status;
        warden->was_asked_to_stop = true;
        warden->deadline = g_get_monotonic_time() + STRAGGLERS_GRACE;
    }
    return child == 0;
}

static void ask_to_stop(struct warden *warden, int signal_number)
{
    if (warden->program && signal_number)
        kill(warden->program, signal_number);
    if (!warden->was_asked_to_stop)
        warden->deadline = g_get_monotonic_time() + STOPPING_GRACE;
    warden->was_asked_to_stop = true;
}

/* `order` is a signal, negative if the program has got it already. */
static void obey(struct warden *warden, int order)
{
    bool is_patient =
        warden->signal_count++ == 0 && warden->program && ends_by_itself(warden->program, abs(order));
    if (!is_patient)
        ask_to_stop(warden, MAX(order, 0));
    else if (order > 0)
        kill(warden->program, order);
}

/* A killed process leaves its children to the warden, so the killing goes on until none is left. */
static void pass_deadline(struct warden *warden)
{
    if (!warden->was_asked_to_stop) {
        warden->ending.timed_out = true;
        ask_to_stop(warden, SIGTERM);
        return;
    }
    bool are_stragglers = !warden->program;
    unsigned killed = signal_children(getpid(), SIGKILL);
    warden->ending.left_over += are_stragglers ? killed : 0;
    warden->deadline = g_get_monotonic_time() + (gint64)LOOK_EVERY_MILLISECONDS * 1000;
}

static void guard(struct warden *warden, int orders)
{
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    struct pollfd news[] = {{orders, POLLIN, 0}, {signalfd(-1, &child_ended, SFD_NONBLOCK), POLLIN, 0}};
    while (reap(warden)) {
        gint64 left = warden->deadline - g_get_monotonic_time();
        if (warden->deadline && left <= 0) {
            pass_deadline(warden);
            continue;
        }
        poll(news, G_N_ELEMENTS(news), warden->deadline ? (int)MIN(left / 1000 + 1, G_MAXINT) : -1);
        get(news[1].fd, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo));
        signed char order = 0;
        if (news[0].revents && get(orders, &order, 1) && order != 0) {
            obey(warden, order);
        } else if (news[0].revents) {
            news[0].fd = -1;
            ask_to_stop(warden, SIGTERM);
        }
    }
}

/* The warden must not hold the sockets and pipes whose closing others wait for. */
static void close_all_but(int first, int second)
{
    DIR *open_files = opendir("/proc/self/fd");
    for (const struct dirent *entry; open_files && (entry = readdir(open_files));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor != first && descriptor != second && descriptor != dirfd(open_files))
            close(descriptor);
    }
}

/* All signals are blocked, and stay so. */
static _Noreturn void become_warden(const struct process *process, const sigset_t *mask)
{
    int failure[2], error_number = 0;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGCHLD, SIG_DFL);
    struct warden warden = {.program = pipe2(failure, O_CLOEXEC) == 0 ? fork() : -1};
    if (warden.program == 0)
        become_program(process, mask, failure[WRITE_END]);
    if (warden.program < 0) {
        error_number = errno;
    } else {
        close(failure[WRITE_END]);
        get(failure[READ_END], &error_number, sizeof error_number);
    }
    close_all_but(process->orders[READ_END], process->reports[WRITE_END]);
    put(process->reports[WRITE_END], &error_number, sizeof error_number);
    if (process->request.timeout > 0)
        warden.deadline = g_get_monotonic_time() + (gint64)(process->request.timeout * G_USEC_PER_SEC);
    guard(&warden, process->orders[READ_END]);
    put(process->reports[WRITE_END], &warden.ending, sizeof warden.ending);
    _exit(0);
}

static void relay_output(const struct process *process)
{
    GString *kept = process->request.output;
    char bytes[1 << 14];
    for (ssize_t size;
         (size = TEMP_FAILURE_RETRY(read(process->output[READ_END], bytes, sizeof bytes))) > 0;) {
        fwrite(bytes, 1, (size_t)size, stderr);
        g_string_append_len(kept, bytes, MIN(size, MAX(MOST_KEPT_OUTPUT - (ssize_t)kept->len, 0)));
    }
}

static void *watch(void *pointer)
{
    struct process *process = pointer;
    if (process->request.output)
        relay_output(process);
    if (!get(process->reports[READ_END], &process->ending, sizeof process->ending))
        process->ending.status = SIGKILL; /* the warden was killed, and the program with it */
    bool is_cut_short = interruption || process->ending.timed_out;
    process->request.ended(process->request.context, is_cut_short);
    close(process->done[WRITE_END]);
    struct pollfd finished = {process->finished[READ_END], POLLIN, 0};
    while (!is_cut_short && poll(&finished, 1, LOOK_EVERY_MILLISECONDS) <= 0)
        if ((is_cut_short = interruption))
            process->request.ended(process->request.context, true);
    return NULL;
}

static void catch_stop_signals(struct process *process)
{
    const struct sigaction catching = {.sa_sigaction = on_stop_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    interruption = 0;
    order_pipe = process->orders[WRITE_END];
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++) {
        sigaction(stop_signals[i], NULL, &process->usual[i]);
        if (process->usual[i].sa_handler != SIG_IGN)
            sigaction(stop_signals[i], &catching, NULL);
    }
}

struct process *process_start(const struct process_request *request, GError **error)
{
    g_autofree struct process *process = g_new0(struct process, 1);
    process->request = *request;
    int *pipes[] = {process->orders, process->reports, process->output, process->done, process->finished};
    for (size_t i = 0; i < G_N_ELEMENTS(pipes); i++)
        if (!g_unix_open_pipe(pipes[i], FD_CLOEXEC, error))
            return NULL;
    sigset_t all, mask;
    sigfillset(&all);
    fflush(NULL);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    catch_stop_signals(process);
    process->warden = fork();
    if (process->warden == 0)
        become_warden(process, &mask);
    int error_number = errno;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    close(process->orders[READ_END]);
    close(process->reports[WRITE_END]);
    close(process->output[WRITE_END]);
    get(process->reports[READ_END], &error_number, sizeof error_number);
    process->watcher = g_thread_new("program", watch, process);
    if (error_number == 0)
        return g_steal_pointer(&process);
    process_finish(g_steal_pointer(&process));
    fail(error, "cannot run %s: %s", request->command[0], g_strerror(error_number));
    return NULL;
}

int process_descriptor(const struct process *process)
{
    return process->done[READ_END];
}

struct process_ending process_finish(struct process *process)
{
    /* A program whose connection has closed flushes its files and exits by itself. */
    if (poll(&(struct pollfd){process->done[READ_END], POLLIN, 0}, 1, STRAGGLERS_GRACE / 1000) == 0)
        put(process->orders[WRITE_END], &(char){0}, 1);
    close(process->finished[WRITE_END]);
    g_thread_join(process->watcher);
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++)
        sigaction(stop_signals[i], &process->usual[i], NULL);
    if (process->warden > 0)
        waitpid(process->warden, NULL, 0);
    const int open_ends[] = {process->orders[WRITE_END], process->reports[READ_END],
                             process->output[READ_END], process->done[READ_END], process->finished[READ_END]};
    for (size_t i = 0; i < G_N_ELEMENTS(open_ends); i++)
        close(open_ends[i]);
    struct process_ending ending = process->ending;
    ending.interruption = interruption;
    g_free(process);
    return ending;
}
