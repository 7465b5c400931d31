#include "page/parting_page.h"

#include "base/text.h"
#include "page/transcript.h"

void page_add_parting(struct page *page, const char *title, const struct parting *parting, const char *runs)
{
    if (!page)
        return;
    page_begin_report(page, title);
    transcript_begin(page, true);
    parting_print(parting, runs);
    transcript_end();
    page_end_report(page);
}

void page_add_opaque(struct page *page, const char *name, const GArray *kernels)
{
    if (!page)
        return;
    page_begin_report(page, text_format("%s: not checked", name));
    transcript_begin(page, false);
    opaque_kernels_print(kernels);
    transcript_end();
    page_end_report(page);
}
