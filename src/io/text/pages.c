/* Inflating takes about half as long as comparing the text, so a helper inflates the next page while the
 * caller works on the last. */
#include "io/text/pages.h"

#include "base/error.h"

#include <errno.h>
#include <omp.h>
#include <zlib.h>

struct pages {
    gzFile file; /* zlib reads a file that is not compressed as it is */
    GString *next;
    const char *cause;   /* of a failure to read `next` */
    bool may_read_ahead; /* a pipe could keep the helper waiting for what is never needed */
    GThreadPool *helper;
    GAsyncQueue *done;
    bool is_reading_ahead;
};

static void read_next(struct pages *pages)
{
    int size = gzread(pages->file, g_string_set_size(pages->next, PAGE_BYTES)->str, PAGE_BYTES), status;
    gzerror(pages->file, &status);
    g_string_set_size(pages->next, (size_t)MAX(size, 0));
    if (status != Z_OK)
        pages->cause = status == Z_ERRNO ? g_strerror(errno) : "its gzip data is damaged or cut short";
}

static void read_ahead(void *data, void *unused G_GNUC_UNUSED)
{
    struct pages *pages = data;
    read_next(pages);
    g_async_queue_push(pages->done, pages);
}

struct pages *pages_open(const char *path, GError **error)
{
    struct pages pages = {.file = gzopen(path, "rbe")};
    if (!pages.file) {
        fail(error, "%s", g_strerror(errno));
        return NULL;
    }
    gzbuffer(pages.file, PAGE_BYTES / 4);
    pages.next = g_string_new(NULL);
    pages.done = g_async_queue_new();
    pages.may_read_ahead =
        omp_get_max_threads() > 1 && g_file_test(path, G_FILE_TEST_IS_REGULAR) && !gzdirect(pages.file);
    return g_memdup2(&pages, sizeof pages);
}

void pages_close(struct pages *pages)
{
    if (pages->helper)
        g_thread_pool_free(pages->helper, false, true);
    g_async_queue_unref(pages->done);
    gzclose_r(pages->file);
    g_string_free(pages->next, true);
    g_free(pages);
}

bool pages_read(struct pages *pages, GString **page, GError **error)
{
    if (pages->is_reading_ahead)
        g_async_queue_pop(pages->done);
    else
        read_next(pages);
    GString *used = *page;
    *page = pages->next;
    pages->next = used;
    if (pages->cause)
        return fail(error, "%s", pages->cause);
    const bool has_more = (*page)->len == PAGE_BYTES;
    if (has_more && pages->may_read_ahead && !pages->helper)
        pages->helper = g_thread_pool_new(read_ahead, NULL, 1, false, NULL);
    pages->is_reading_ahead = has_more && pages->helper && g_thread_pool_push(pages->helper, pages, NULL);
    return true;
}
