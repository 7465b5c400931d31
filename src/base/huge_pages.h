/* Fresh memory costs a fault for each page, and a second one with an interrupt to every core if the page is
 * read before it is written. Huge pages make both rare, and gathers quicker. */
#pragma once

#include <stddef.h>
#include <sys/mman.h>

/* Returns `array`, which may be NULL. Only for one that is used densely, since a touch now costs 2 MB. */
static inline void *in_huge_pages(void *array, size_t size)
{
    enum { HUGE_PAGE = 2 << 20 };
    size_t before_first = -(size_t)array % HUGE_PAGE;
    if (array && size >= before_first + HUGE_PAGE)
        madvise((char *)array + before_first, (size - before_first) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return array;
}
