/* Text as HTML or SVG. Whatever a user or a file chose reaches a page through one of these two. */
#pragma once

#include "base/text.h"

/* Any bytes, for the content of an element or for an attribute in quotes. */
const char *html_text(const char *raw);
/* Text that a report has escaped and styled for the terminal. Its styles become classes. */
const char *html_styled(const char *text);
