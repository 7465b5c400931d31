/* Between these two calls, what the reports of src/report print goes to a page in place of the terminal. So
 * the page has the terminal's words, figures and choices, and no second copy of the code behind them. */
#pragma once

#include "page/page.h"

/* With `has_verdict`, the first paragraph is set off as the verdict. */
void transcript_begin(struct page *page, bool has_verdict);
void transcript_end(void);
