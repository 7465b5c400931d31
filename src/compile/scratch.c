#include "compile/scratch.h"

#include "base/cores.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* No signal handler could do this after a SIGKILL, and nvcc leaves files behind when it is interrupted.
 * The second try is for a file that a dying program made during the first. */
static const char janitor[] = "trap '' TERM; read -r _; kill -s TERM 0; "
                              "rm -rf -- \"$0\" 2>/dev/null || rm -rf -- \"$0\"";

static void prepare_child(void *group)
{
    if (setpgid(0, GPOINTER_TO_INT(group)) != 0)
        _exit(127);
    cores_unpin();
}

bool scratch_open(struct scratch *scratch, GError **error)
{
    g_autofree char *path = g_canonicalize_filename(g_get_tmp_dir(), NULL);
    scratch->path = g_build_filename(path, "fpcompare-XXXXXX", NULL);
    scratch->environment = g_environ_setenv(g_get_environ(), "TMPDIR", ".", true);
    scratch->environment = g_environ_setenv(scratch->environment, "LC_ALL", "C", true);
    if (!g_mkdtemp(scratch->path))
        return fail(error, "cannot make a temporary folder in %s: %s; set TMPDIR", path, g_strerror(errno));
    char *command[] = {"/bin/sh", "-c", (char *)janitor, scratch->path, NULL};
    if (g_spawn_async_with_pipes(
            NULL, command, NULL,
            G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_CLOEXEC_PIPES, prepare_child,
            NULL, &scratch->janitor, &scratch->lifeline, NULL, NULL, error))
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

static bool spawn(const struct scratch *scratch, const char *folder, const char *const *command,
                  char **output, char **messages, int *status, GError **error)
{
    return g_spawn_sync(folder, (char **)command, scratch->environment, G_SPAWN_CLOEXEC_PIPES, prepare_child,
                        GINT_TO_POINTER(scratch->janitor), output, messages, status, error);
}

bool scratch_run(const struct scratch *scratch, const char *folder, const char *const *command,
                 char **complaint, GError **error)
{
    g_autofree char *output = NULL, *messages = NULL;
    int status;
    if (!spawn(scratch, folder, command, &output, &messages, &status, error))
        return false;
    if (WIFSIGNALED(status))
        *complaint = g_strdup_printf("fatal: %s", g_strsignal(WTERMSIG(status)));
    else
        *complaint = status == 0 ? NULL : g_strconcat(messages, output, NULL);
    return true;
}

char *scratch_log(const struct scratch *scratch, const char *folder, const char *const *command)
{
    g_autofree char *output = NULL, *messages = NULL;
    int status;
    bool succeeded = spawn(scratch, folder, command, &output, &messages, &status, NULL) && status == 0;
    return succeeded ? g_steal_pointer(&messages) : NULL;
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
