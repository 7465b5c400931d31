/* The report of a run on a page. */
#pragma once

#include "page/page.h"
#include "report/outcome.h"

/* Does nothing if `page` is NULL. */
void page_add_run(struct page *page, const struct outcome *outcome);
