/* Short strings for reports. What these return lasts as long as the program, so that calls nest and
 * nothing is freed; use them for what is printed, not for each element. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

const char *text_format(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Columns that `text` takes in a terminal; colour codes take none. */
int text_width(const char *text);

/* `text`, which has no colour codes, or as much of it as fits `width` with "..." after it. */
const char *text_clipped(const char *text, int width);

/* Whether `text` fits a pattern with * and ?. Neither has to be UTF-8. */
bool text_matches(const char *pattern, const char *text);

/* Spells out what is not printable, and with !utf8 all that is not ASCII. */
const char *text_escape(const char *raw, bool utf8);

/* "first; second", or the second alone if the first is empty. */
const char *text_joined(const char *first, const char *second);
/* "a", "a and b", "a, b and c" */
const char *text_listed(const GPtrArray *words);
/* "a, b, c and 5 more": up to `most` of the words, which are the first of `total`. */
const char *text_first_few(const GPtrArray *words, uint64_t total, guint most);

/* 36,864 */
const char *text_count(uint64_t count);
/* "1 array", "2,048 arrays" */
const char *text_counted(uint64_t count, const char *singular, const char *plural);
/* ULPs: 0, 0.50, 7.31, 113, 9,120, 3.1e+09. With `whole`, 7 rather than 7.00. */
const char *text_ulp(double ulp, bool whole);
/* An error or a ratio to two digits: 0, 0.83, 9.1e-16. NaN, which stands for "not measured", is "-". */
const char *text_error(double error);
/* 100% and 0% only when it is all or none; else 37%, 99.9%, >99.9%, <0.1%. */
const char *text_percent(uint64_t part, uint64_t whole);
/* 12.3 us, 4.56 ms, 7.89 s */
const char *text_seconds(double seconds);
/* The fewest digits that read back as the same double. */
const char *text_double(double value);
/* 64x64x9; "scalar" for rank 0 */
const char *text_shape(int rank, const uint64_t *extent);
/* [0,63,1]: where element `index`, counted in C order, lies; empty for rank 0 */
const char *text_index(int rank, const uint64_t *extent, uint64_t index);
/* `word` as a shell needs it, quoted only if it must be. */
const char *text_shell_word(const char *word);
