/* The driver fills ordinary memory on one thread, at a fifth of the pace at which it fills pinned memory. And
 * a call costs as much as a quarter of a megabyte, while an excerpt asks for thousands of neighbouring pages.
 * So parts of a large allocation come through pinned memory: a long one in pieces that fill it, and a page as
 * part of a window that stays there. */
#include "device/gpu_download.h"

#include "base/parallel.h"

#include <string.h>

enum {
    WINDOW_BYTES = 1 << 18,
    WINDOW_COUNT = 512,
    PINNED_BYTES = WINDOW_COUNT * WINDOW_BYTES,
    LARGE_ALLOCATION = 1 << 23,
    SMALLEST_PAGE = 1 << 12, /* a shorter read is of single values, and tells nothing of the next */
};

struct gpu_downloads {
    uint8_t *pinned; /* it goes with the context */
    cu_address windows[WINDOW_COUNT];
    size_t fetched; /* windows since the memory changed; each new one replaces the oldest */
};

void gpu_forget_downloads(struct gpu *gpu)
{
    if (gpu->downloads)
        gpu->downloads->fetched = 0;
}

static const uint8_t *fetch_window(struct gpu *gpu, struct gpu_range window, GError **error)
{
    struct gpu_downloads *downloads = gpu->downloads;
    for (size_t slot = 0; slot < MIN(downloads->fetched, WINDOW_COUNT); slot++)
        if (downloads->windows[slot] == window.start)
            return downloads->pinned + slot * WINDOW_BYTES;
    size_t slot = downloads->fetched % WINDOW_COUNT;
    uint8_t *bytes = downloads->pinned + slot * WINDOW_BYTES;
    if (!CALL(gpu, error, cuMemcpyDtoH, bytes, window.start, window.size))
        return NULL;
    downloads->windows[slot] = window.start;
    downloads->fetched++;
    return bytes;
}

static bool download_by_windows(struct gpu *gpu, uint8_t *to, struct gpu_range part, struct gpu_range whole,
                                GError **error)
{
    for (size_t done = 0; done < part.size;) {
        size_t offset = part.start + done - whole.start, skipped = offset % WINDOW_BYTES;
        struct gpu_range window = {whole.start + offset - skipped,
                                   MIN(WINDOW_BYTES, whole.size - (offset - skipped))};
        const uint8_t *bytes = fetch_window(gpu, window, error);
        if (!bytes)
            return false;
        size_t size = MIN(part.size - done, window.size - skipped);
        memcpy(to + done, bytes + skipped, size);
        done += size;
    }
    return true;
}

static bool download_in_pieces(struct gpu *gpu, uint8_t *to, struct gpu_range part, GError **error)
{
    gpu_forget_downloads(gpu);
    for (size_t done = 0; done < part.size; done += PINNED_BYTES) {
        size_t size = MIN(part.size - done, PINNED_BYTES);
        if (!CALL(gpu, error, cuMemcpyDtoH, gpu->downloads->pinned, part.start + done, size))
            return false;
        copy_in_pieces(to + done, gpu->downloads->pinned, size);
    }
    return true;
}

bool gpu_download(struct gpu *gpu, uint8_t *to, struct gpu_range part, struct gpu_range whole, GError **error)
{
    if (whole.size < LARGE_ALLOCATION || part.size < SMALLEST_PAGE)
        return CALL(gpu, error, cuMemcpyDtoH, to, part.start, part.size);
    if (!gpu->downloads) {
        void *pinned = NULL;
        if (!CALL(gpu, error, cuMemAllocHost, &pinned, PINNED_BYTES))
            return false;
        gpu->downloads = g_new0(struct gpu_downloads, 1);
        gpu->downloads->pinned = pinned;
    }
    return part.size <= WINDOW_BYTES ? download_by_windows(gpu, to, part, whole, error)
                                     : download_in_pieces(gpu, to, part, error);
}
