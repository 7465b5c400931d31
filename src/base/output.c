#include "base/output.h"

#include "base/text.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The paths of all drafts so far. The list only grows, so a signal handler can walk it at any moment. */
static GSList *_Atomic drafts;

void drafts_remove(void)
{
    for (const GSList *draft = drafts; draft; draft = draft->next)
        unlink(draft->data);
}

static void stop(int number)
{
    drafts_remove();
    signal(number, SIG_DFL);
    raise(number);
}

static void remove_on_stop(const char *path)
{
    static GMutex lock;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    drafts = g_slist_prepend(drafts, (char *)path);
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        struct sigaction now;
        if (sigaction(signals[i], NULL, &now) == 0 && now.sa_handler == SIG_DFL)
            signal(signals[i], stop);
    }
}

static bool refuse(const char *path, GError **error)
{
    return fail(error, "cannot write %s: %s", path, g_strerror(errno));
}

static bool check_target(const char *path, GError **error)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!*path)
        return fail(error, "the name of an output file is empty");
    if (g_str_has_suffix(path, "/") || (exists && !S_ISREG(status.st_mode)))
        return fail(error, "cannot write %s: it is not a regular file", path);
    return (exists ? access(path, W_OK) == 0 : errno == ENOENT) || refuse(path, error);
}

bool draft_open(struct draft *draft, const char *target, GError **error)
{
    if (!check_target(target, error))
        return false;
    g_autofree char *resolved = realpath(target, NULL), *unique = g_uuid_string_random();
    g_autofree char *folder = g_path_get_dirname(resolved ? resolved : target);
    *draft = (struct draft){.path = text_format("%s/.fpcompare-%s.part", folder, unique),
                            .target = g_intern_string(resolved ? resolved : target),
                            .spelling = g_intern_string(target)};
    remove_on_stop(draft->path);
    FILE *file = g_mkdir_with_parents(folder, 0777) == 0 ? fopen(draft->path, "wxe") : NULL;
    if (!file)
        return refuse(target, error);
    struct stat earlier;
    if (stat(draft->target, &earlier) == 0)
        fchmod(fileno(file), earlier.st_mode & ACCESSPERMS);
    fclose(file);
    return true;
}

bool draft_commit(const struct draft *draft, GError **error)
{
    bool renamed = rename(draft->path, draft->target) == 0 || refuse(draft->spelling, error);
    draft_discard(draft);
    return renamed;
}

void draft_discard(const struct draft *draft)
{
    unlink(draft->path);
}

static bool fill(const struct draft *draft, const void *bytes, size_t size, GError **error)
{
    FILE *file = fopen(draft->path, "we");
    bool written = file && fwrite(bytes, 1, size, file) == size;
    return (file && fclose(file) == 0 && written) || refuse(draft->spelling, error);
}

bool output_check(const char *path, GError **error)
{
    struct draft draft;
    if (!draft_open(&draft, path, error))
        return false;
    /* One byte, to find a disk that is already full. */
    bool written = fill(&draft, "", 1, error);
    draft_discard(&draft);
    return written;
}

bool output_write(const char *path, const void *bytes, size_t size, GError **error)
{
    struct draft draft;
    if (!draft_open(&draft, path, error))
        return false;
    if (fill(&draft, bytes, size, error))
        return draft_commit(&draft, error);
    draft_discard(&draft);
    return false;
}
