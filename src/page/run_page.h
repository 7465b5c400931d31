/* The report of a run on a page. */
#pragma once

#include "page/page.h"
#include "report/rank_report.h"

/* These do nothing if `page` is NULL. */
void page_add_run(struct page *page, const struct outcome *outcome);
void page_add_ranks(struct page *page, const struct rank_report *report);
