#include "diff/ranks.h"

#include "base/error.h"
#include "base/installed.h"
#include "base/last_resort.h"
#include "base/progress.h"
#include "diff/mpi/calls.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

/* What each rank says before an exchange. */
struct announcement {
    guint subject, size;
};

static guint64 number_in(const char *variable)
{
    const char *value = g_getenv(variable);
    return value ? g_ascii_strtoull(value, NULL, 10) : 0;
}

/* The family of MPI whose launcher has started several processes, or NULL. srun speaks PMIx to Open MPI, and
 * PMI to MPICH. */
static const char *launched_by(void)
{
    const bool has_several_tasks = number_in("SLURM_STEP_NUM_TASKS") > 1;
    if (g_getenv("OMPI_COMM_WORLD_SIZE"))
        return number_in("OMPI_COMM_WORLD_SIZE") > 1 ? "openmpi" : NULL;
    if (g_getenv("PMI_SIZE"))
        return number_in("PMI_SIZE") > 1 ? "mpich" : NULL;
    return has_several_tasks && g_getenv("PMIX_RANK") ? "openmpi" : NULL;
}

static const struct mpi_calls *load(const char *family, GError **error)
{
    g_autofree char *name = g_strconcat(family, ".so", NULL);
    g_autofree char *path = installed_library("src/diff/mpi", name);
    void *module = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    const struct mpi_calls *mpi = module ? dlsym(module, MPI_CALLS_SYMBOL) : NULL;
    if (!mpi)
        fail(error, "cannot share the work among ranks (%s); build fpcompare with this MPI, or give --no-mpi",
             dlerror());
    return mpi;
}

/* Gathers `sizes[i]` bytes of each rank i. */
static GPtrArray *gather(const struct ranks *ranks, const void *own, const int *sizes)
{
    g_autofree int *offsets = g_new(int, (size_t)ranks->count);
    size_t total = 0;
    for (int rank = 0; rank < ranks->count; total += (size_t)sizes[rank++])
        offsets[rank] = (int)total;
    if (total > INT_MAX)
        last_resort_exit("fpcompare: the ranks have found more than 2 GiB to report; list fewer elements\n");
    void *bytes = g_malloc(total + 1);
    ranks->mpi->gather(own, sizes[ranks->own], bytes, sizes, offsets);
    g_autoptr(GBytes) all = g_bytes_new_take(bytes, total);
    GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (int rank = 0; rank < ranks->count; rank++)
        g_ptr_array_add(parts, g_bytes_new_from_bytes(all, (size_t)offsets[rank], (size_t)sizes[rank]));
    return parts;
}

/* Returns NULL, on every rank, unless all name the same subject. */
static GPtrArray *try_exchange(const struct ranks *ranks, const char *subject, const void *own, guint size)
{
    const struct announcement announcement = {g_str_hash(subject), size};
    g_autofree int *sizes = g_new(int, (size_t)ranks->count);
    for (int rank = 0; rank < ranks->count; rank++)
        sizes[rank] = sizeof announcement;
    g_autoptr(GPtrArray) announcements = gather(ranks, &announcement, sizes);
    for (int rank = 0; rank < ranks->count; rank++) {
        const struct announcement *other = g_bytes_get_data(announcements->pdata[rank], NULL);
        if (other->subject != announcement.subject)
            return NULL;
        sizes[rank] = (int)MIN(other->size, INT_MAX);
    }
    return gather(ranks, own, sizes);
}

/* The rank at fault is the first whose last failure is not everyone's. */
_Noreturn static void end_job(struct ranks *ranks)
{
    const char *own = ranks->last_failure ? ranks->last_failure : "";
    GPtrArray *causes = try_exchange(ranks, "", own, (guint)strlen(own) + 1);
    int at_fault = -1;
    for (int rank = ranks->count - 1; rank >= 0; rank--) {
        const GBytes *neighbour = causes->pdata[(rank + 1) % ranks->count];
        if (g_bytes_get_size(causes->pdata[rank]) > 1 && !g_bytes_equal(causes->pdata[rank], neighbour))
            at_fault = rank;
    }
    if (ranks->own == 0 && at_fault >= 0)
        progress_note("rank %d: %s", at_fault, (const char *)g_bytes_get_data(causes->pdata[at_fault], NULL));
    else if (ranks->own == 0)
        progress_note("the ranks do not see the same files; put them on a file system that all nodes share");
    ranks->mpi->finish();
    /* A launcher kills the others once one has failed, so only the rank that has a message to deliver does.
     */
    _exit(ranks->own == 0 ? 2 : 0);
}

GPtrArray *ranks_exchange(struct ranks *ranks, const char *subject, const GByteArray *own)
{
    GPtrArray *all = try_exchange(ranks, subject, own ? own->data : NULL, own ? own->len : 0);
    if (!all)
        end_job(ranks);
    return all;
}

struct ranks *ranks_start(const char *command, GError **error)
{
    const char *family = launched_by();
    struct ranks ranks = {.mpi = family ? load(family, error) : NULL};
    if (!ranks.mpi)
        return NULL;
    /* On one node, Open MPI need not spend a fifth of a second looking for networks. */
    if (g_getenv("OMPI_COMM_WORLD_SIZE") &&
        number_in("OMPI_COMM_WORLD_LOCAL_SIZE") == number_in("OMPI_COMM_WORLD_SIZE"))
        g_setenv("OMPI_MCA_pml", "ob1", false);
    ranks.mpi->start(&ranks.own, &ranks.count);
    /* A script may give each rank files of its own to compare. */
    g_autoptr(GPtrArray) agreed = ranks.count > 1 ? try_exchange(&ranks, command, NULL, 0) : NULL;
    if (agreed)
        return g_memdup2(&ranks, sizeof ranks);
    ranks.mpi->finish();
    return NULL;
}

void ranks_finish(struct ranks *ranks, const char *outcome)
{
    if (!ranks)
        return;
    g_ptr_array_unref(ranks_exchange(ranks, outcome, NULL));
    ranks->mpi->finish();
    g_free(ranks->last_failure);
    g_free(ranks);
}

void ranks_note_failure(struct ranks *ranks, const char *message)
{
    if (!ranks)
        return;
    g_free(ranks->last_failure);
    ranks->last_failure = g_strdup(message);
}
