/* Finds the numbers in a line of text, as C and Fortran programs print them. */
#pragma once

#include "stats/number.h"

#include <glib.h>

enum decimal_mark { DECIMAL_UNKNOWN, DECIMAL_POINT, DECIMAL_COMMA };

enum numeral_kind {
    NUMERAL_REAL,
    NUMERAL_INTEGER,
    /* Compared by their spelling, since no one value can be read from them: */
    NUMERAL_LABEL,    /* the 2 of H2O, 1.10.8, 1e999 */
    NUMERAL_AMBIGUOUS /* 1,25 when the decimal mark is not known */
};

struct numeral {
    uint128 integer; /* the magnitude of an integer */
    double value;    /* correctly rounded */
    size_t start, length;
    int last_place;    /* the power of ten of the last digit */
    short digits;      /* significant ones printed; 0 if that has no meaning */
    uint8_t kind;      /* enum numeral_kind, in a byte since a wide table has many numerals */
    bool may_be_range; /* as 0.5-100 is, by which Fortran would mean 0.5e-100 */
};

/* Stands for a number among the words. */
#define NUMERAL_MARK '\n'

/* Appends the numbers of text[start..end) to `numerals`, and the rest to `words`. White space is kept only
 * between two letters, as one space. The text ends with a NUL, at `end` or later. */
void split_numerals(const char *text, size_t start, size_t end, enum decimal_mark mark, GString *words,
                    GArray *numerals);
/* A number that split_numerals found, in the syntax of strtod. Free with g_free. */
char *numeral_in_c_syntax(const char *text, size_t length);
/* Reads a word that is one number and nothing else, as C or Fortran prints it. */
bool read_plain_number(const char *word, double *value);
/* The bytes of the white space at `text`, or 0. No-break spaces count. */
size_t space_length(const char *text);
