/* The file of --html: one page that needs nothing else. It holds one report for each run or comparison.
 * A report has the terminal's own words and tables (page/transcript.h), and then sections of figures. */
#pragma once

#include "base/error.h"

struct page {
    const char *path;
    GString *html;     /* the content of the reports so far; append to it */
    GString *contents; /* the links to them and their sections */
    GPtrArray *titles; /* of the reports */
};

/* Fails at once if `path` cannot be written, or names a file that is not such a page. */
struct page *page_new(const char *path, GError **error);
/* Titles are raw text. What is appended after a report begins comes before its first section. */
void page_begin_report(struct page *page, const char *title);
void page_begin_section(struct page *page, const char *title);
void page_end_section(struct page *page);
void page_end_report(struct page *page);
/* A sentence of raw text on how to read what follows. */
void page_add_remark(struct page *page, const char *text);
/* An id that no other report of the page has. */
const char *page_id(const struct page *page, const char *name);

/* Writes the file, whole or not at all, and frees `page`. If *error is set, the command stopped early, and
 * the page says so at its top. Does nothing with NULL. */
void page_finish(struct page *page, GError **error);
