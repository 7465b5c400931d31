/* The source of a run, with each line's error and findings beside it. */
#pragma once

#include "page/page.h"
#include "result/record.h"

/* Adds nothing if the record has no listings. */
void page_add_source(struct page *page, const struct record *record);
/* What a link to a line of the current report leads to. */
const char *source_line_id(const struct page *page, const struct source_line *line);
