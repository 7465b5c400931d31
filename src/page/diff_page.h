/* The result of `diff` on a page. */
#pragma once

#include "diff/result.h"
#include "page/page.h"

/* For diff_options, without ranks. The result then holds what the page's maps are drawn from. */
extern const struct error_sink page_map_sink;

/* Does nothing if `page` is NULL. */
void page_add_diff(struct page *page, const struct diff_inputs *inputs, const struct diff_result *result,
                   bool verbose);
