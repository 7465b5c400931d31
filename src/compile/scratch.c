#include "compile/scratch.h"

#include "base/cores.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <glib/gstdio.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

/* No signal handler could do this after a SIGKILL, and nvcc leaves files behind when it is interrupted.
 * The second try is for a file that a dying program made during the first. */
static const char janitor[] = "trap '' TERM; read -r _; kill -s TERM 0; "
                              "rm -rf -- \"$0\" 2>/dev/null || rm -rf -- \"$0\"";

/* Where and how a program starts. */
struct start {
    const char *folder;
    char *const *environment;
    pid_t group; /* 0 for a new one */
    int input;   /* -1 for none */
    int output;  /* takes its messages too; with -1 there is none, and they go where ours do */
};

static void redirect(posix_spawn_file_actions_t *actions, int descriptor, int stream)
{
    if (descriptor >= 0)
        posix_spawn_file_actions_adddup2(actions, descriptor, stream);
    else
        posix_spawn_file_actions_addopen(actions, stream, "/dev/null", O_RDWR, 0);
}

/* GLib's functions would fork, after which this process takes a fault on each page that it writes to. */
static bool start_program(const char *const *command, struct start start, pid_t *child, GError **error)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    redirect(&actions, start.input, STDIN_FILENO);
    redirect(&actions, start.output, STDOUT_FILENO);
    if (start.output >= 0)
        redirect(&actions, start.output, STDERR_FILENO);
#if __GLIBC_PREREQ(2, 34)
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
#endif
    posix_spawn_file_actions_addchdir_np(&actions, start.folder);

    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    posix_spawnattr_setpgroup(&attributes, start.group);
    posix_spawnattr_setsigdefault(&attributes, &all);

    cpu_set_t own_cores;
    bool knows_cores = sched_getaffinity(0, sizeof own_cores, &own_cores) == 0;
    cores_unpin();
    int number = posix_spawn(child, command[0], &actions, &attributes, (char **)command, start.environment);
    if (knows_cores)
        sched_setaffinity(0, sizeof own_cores, &own_cores);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return number == 0 || fail(error, "cannot run %s: %s", command[0], g_strerror(number));
}

/* The janitor keeps our standard error open, so whoever reads that to its end finds the folder gone. */
static bool start_janitor(struct scratch *scratch, GError **error)
{
    int ends[2];
    if (!g_unix_open_pipe(ends, FD_CLOEXEC, error))
        return false;
    const char *command[] = {"/bin/sh", "-c", janitor, scratch->path, NULL};
    struct start start = {"/", scratch->environment, .input = ends[0], .output = -1};
    bool has_started = start_program(command, start, &scratch->janitor, error);
    close(ends[0]);
    scratch->lifeline = ends[1];
    if (!has_started)
        close(ends[1]);
    return has_started;
}

bool scratch_open(struct scratch *scratch, GError **error)
{
    g_autofree char *path = g_canonicalize_filename(g_get_tmp_dir(), NULL);
    scratch->path = g_build_filename(path, "fpcompare-XXXXXX", NULL);
    scratch->environment = g_environ_setenv(g_get_environ(), "TMPDIR", ".", true);
    scratch->environment = g_environ_setenv(scratch->environment, "LC_ALL", "C", true);
    if (!g_mkdtemp(scratch->path))
        return fail(error, "cannot make a temporary folder in %s: %s; set TMPDIR", path, g_strerror(errno));
    if (start_janitor(scratch, error))
        return true;
    g_rmdir(scratch->path);
    return false;
}

void scratch_close(struct scratch *scratch)
{
    close(scratch->lifeline);
    waitpid(scratch->janitor, NULL, 0);
}

void scratch_clear(struct scratch *scratch)
{
    g_free(scratch->path);
    g_strfreev(scratch->environment);
}

char *scratch_make_folder(const struct scratch *scratch, GError **error)
{
    g_autofree char *folder = g_build_filename(scratch->path, "XXXXXX", NULL);
    if (g_mkdtemp(folder))
        return g_steal_pointer(&folder);
    fail(error, "cannot make %s: %s; set TMPDIR", folder, g_strerror(errno));
    return NULL;
}

/* Returns all that the program printed, or NULL if it could not start. */
static char *run_program(const struct scratch *scratch, const char *folder, const char *const *command,
                         int *status, GError **error)
{
    int ends[2];
    if (!g_unix_open_pipe(ends, FD_CLOEXEC, error))
        return NULL;
    pid_t child;
    struct start start = {folder, scratch->environment, scratch->janitor, .input = -1, .output = ends[1]};
    bool has_started = start_program(command, start, &child, error);
    close(ends[1]);
    g_autoptr(GIOChannel) output = g_io_channel_unix_new(ends[0]);
    g_io_channel_set_close_on_unref(output, true);
    g_io_channel_set_encoding(output, NULL, NULL);
    if (!has_started)
        return NULL;
    char *printed = NULL;
    g_io_channel_read_to_end(output, &printed, NULL, error);
    *status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, status, 0));
    return printed;
}

bool scratch_run(const struct scratch *scratch, const char *folder, const char *const *command,
                 char **complaint, GError **error)
{
    int status;
    g_autofree char *printed = run_program(scratch, folder, command, &status, error);
    if (!printed)
        return false;
    if (WIFSIGNALED(status))
        *complaint = g_strdup_printf("fatal: %s", g_strsignal(WTERMSIG(status)));
    else
        *complaint = status == 0 ? NULL : g_steal_pointer(&printed);
    return true;
}

char *scratch_log(const struct scratch *scratch, const char *folder, const char *const *command)
{
    int status;
    g_autofree char *printed = run_program(scratch, folder, command, &status, NULL);
    return printed && status == 0 ? g_steal_pointer(&printed) : NULL;
}

/* GLib's function would reserve blocks on the disk, which a file that is soon removed never needs. */
bool scratch_write(const char *folder, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    FILE *file = fopen(path, "we");
    bool is_written = file && fputs(text, file) != EOF;
    if (file && fclose(file) != 0)
        is_written = false;
    return is_written || fail(error, "cannot write %s: %s; set TMPDIR", path, g_strerror(errno));
}

char *scratch_read(const char *folder, const char *name, size_t *size, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *contents = NULL;
    g_file_get_contents(path, &contents, size, error);
    return contents;
}
