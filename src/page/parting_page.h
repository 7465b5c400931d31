/* The reports on a program that was only watched. These do nothing if `page` is NULL. */
#pragma once

#include "page/page.h"
#include "report/parting_report.h"

/* `runs` is as for parting_print(). */
void page_add_parting(struct page *page, const char *title, const struct parting *parting, const char *runs);
void page_add_opaque(struct page *page, const char *name, const GArray *kernels);
