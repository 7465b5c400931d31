#include "io/text/numerals.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define MINUS_SIGN "\342\210\222"
#define INFINITY_SIGN "\342\210\236"

enum { EXPONENT_CEILING = 100000000, FAST_DIGITS = 19, INTEGER_DIGITS = 37 };
enum { MOST_RANGE_DECIMALS = 3, SHORTEST_HASH = 7 };

struct scanner {
    const char *text;
    size_t start, end;
    size_t last_end; /* of the number before */
    enum decimal_mark mark;
};

static char peek(const struct scanner *scanner, size_t at)
{
    return (char)(at >= scanner->start && at < scanner->end ? scanner->text[at] : '\0');
}

static size_t skip_digits(const struct scanner *scanner, size_t at)
{
    while (at < scanner->end && g_ascii_isdigit(scanner->text[at]))
        at++;
    return at;
}

static bool digit_at(const struct scanner *scanner, size_t at)
{
    return g_ascii_isdigit(peek(scanner, at));
}

/* The length of `word` if it stands at `at`, in either case; else 0. */
static size_t word_at(const struct scanner *scanner, size_t at, const char *word)
{
    size_t length = strlen(word);
    return at + length <= scanner->end && !g_ascii_strncasecmp(scanner->text + at, word, length) ? length : 0;
}

static bool is_letter(char c)
{
    return g_ascii_isalpha(c) || c == '_';
}

size_t space_length(const char *text)
{
    if ((*text & 0x80) == 0)
        return g_ascii_isspace(*text) || *text == '\v';
    static const char *const wide[] = {"\302\240", "\342\200\257", "\342\200\211", "\357\273\277"};
    for (size_t i = 0; i < G_N_ELEMENTS(wide); i++)
        if (strncmp(text, wide[i], strlen(wide[i])) == 0)
            return strlen(wide[i]);
    return 0;
}

static size_t sign_length(const struct scanner *scanner, size_t at)
{
    char c = peek(scanner, at);
    return c == '+' || c == '-' ? 1 : c == MINUS_SIGN[0] ? word_at(scanner, at, MINUS_SIGN) : 0;
}

/* Returns the end of a spelling of NaN or infinity, or `at`. */
static size_t scan_special(const struct scanner *scanner, size_t at, double *value)
{
    static const char *const spellings[] = {"infinity", "inf",     INFINITY_SIGN, "1.#inf",
                                            "nanq",     "nans",    "nan",         "qnan",
                                            "snan",     "1.#qnan", "1.#snan",     "1.#ind"};
    enum { INFINITIES = 4 };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        size_t end = at + word_at(scanner, at, spellings[i]);
        if (end == at)
            continue;
        *value = i < INFINITIES ? INFINITY : NAN;
        while (spellings[i][0] == '1' && peek(scanner, end) == '0')
            end++;
        if (i >= INFINITIES && peek(scanner, end) == '(') {
            size_t close = end + 1;
            while (g_ascii_isalnum(peek(scanner, close)))
                close++;
            end = peek(scanner, close) == ')' ? close + 1 : end;
        }
        /* "info" is a word, but "NaNNaN" is two fields that touch. */
        if (!is_letter(peek(scanner, end)) || word_at(scanner, end, "nan") ||
            word_at(scanner, end, "infinity"))
            return end;
    }
    return at;
}

char *numeral_in_c_syntax(const char *text, size_t length)
{
    g_autoptr(GString) plain = g_string_new_len(text, (gssize)length);
    g_string_replace(plain, MINUS_SIGN, "-", 0);
    bool hexadecimal = strpbrk(plain->str, "xX");
    for (size_t i = 0; !hexadecimal && i < plain->len; i++) {
        char c = plain->str[i];
        if (c == ',' || g_ascii_isalpha(c))
            plain->str[i] = c == ',' ? '.' : 'e';
        else if (i > 0 && (c == '+' || c == '-') && plain->str[i - 1] != 'e')
            g_string_insert_c(plain, (gssize)i++, 'e');
    }
    return g_strdup(plain->str);
}

static double read_slowly(const struct scanner *scanner, size_t start, size_t end)
{
    g_autofree char *plain = numeral_in_c_syntax(scanner->text + start, end - start);
    return g_ascii_strtod(plain, NULL);
}

/* With a wide long double, the factors are exact and their product is off by half a unit at most. The result
 * stands if a unit more or less would round to the same double. */
static bool read_quickly(uint64_t digits, int exponent, double *value)
{
    static const long double tens[] = {1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,  1e7L,  1e8L,  1e9L,
                                       1e10L, 1e11L, 1e12L, 1e13L, 1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L,
                                       1e20L, 1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};
    if (LDBL_MANT_DIG < 64 || exponent >= (int)G_N_ELEMENTS(tens) || exponent <= -(int)G_N_ELEMENTS(tens))
        return false;
    long double wide =
        exponent < 0 ? (long double)digits / tens[-exponent] : (long double)digits * tens[exponent];
    *value = (double)(wide * (1 + 0x1p-62L));
    return *value == (double)(wide * (1 - 0x1p-62L));
}

/* Reads the usual [-]digits[.digits][e[+-]digits], if that can be done quickly. */
static bool read_usual_number(const char *at, double *value)
{
    const bool is_negative = *at == '-';
    const char *first = at += is_negative, *point = NULL;
    uint64_t leading = 0;
    int digits = 0, exponent = 0;
    for (; (unsigned)(*at - '0') <= 9 || (*at == '.' && !point); at++) {
        if (*at == '.') {
            point = at;
        } else {
            leading = 10 * leading + (unsigned)(*at - '0');
            digits += digits || leading;
        }
    }
    const int decimals = point ? (int)(at - point - 1) : 0;
    if (at - first <= (point != NULL) || digits > FAST_DIGITS)
        return false;
    if (*at == 'e' || *at == 'E') {
        const char *sign = at + 1, *start = sign + (*sign == '-' || *sign == '+');
        for (at = start; g_ascii_isdigit(*at) && at - start < 4; at++)
            exponent = 10 * exponent + (*at - '0');
        if (at == start)
            return false;
        exponent = *sign == '-' ? -exponent : exponent;
    }
    if (*at || !read_quickly(leading, exponent - decimals, value))
        return false;
    *value = is_negative ? -*value : *value;
    return true;
}

bool read_plain_number(const char *word, double *value)
{
    if (read_usual_number(word, value))
        return true;
    char *end;
    *value = g_ascii_strtod(word, &end);
    if (end == word || !*end)
        return end != word;
    g_autofree char *plain = strchr("dDqQ+-", *end) ? numeral_in_c_syntax(word, strlen(word)) : NULL;
    if (plain)
        *value = g_ascii_strtod(plain, &end);
    return !*end;
}

static size_t scan_hexadecimal(const struct scanner *scanner, size_t at, struct numeral *numeral)
{
    size_t end = at + 2;
    for (; g_ascii_isxdigit(peek(scanner, end)); end++)
        numeral->integer = numeral->integer << 4 | (unsigned)g_ascii_xdigit_value(scanner->text[end]);
    size_t whole = end;
    if (peek(scanner, end) == '.')
        for (end++; g_ascii_isxdigit(peek(scanner, end));)
            end++;
    size_t exponent = end + 1 + sign_length(scanner, end + 1);
    if (g_ascii_tolower(peek(scanner, end)) == 'p' && digit_at(scanner, exponent))
        end = skip_digits(scanner, exponent);
    numeral->kind = end > whole ? NUMERAL_REAL : whole - at > 32 ? NUMERAL_LABEL : NUMERAL_INTEGER;
    numeral->value = read_slowly(scanner, at, end);
    return end;
}

/* Returns the end of the exponent after a mantissa, or `at`. */
static size_t scan_exponent(const struct scanner *scanner, size_t at, bool may_be_bare, int *exponent)
{
    char letter = g_ascii_tolower(peek(scanner, at));
    bool lettered = letter == 'e' || letter == 'd' || letter == 'q';
    size_t sign = sign_length(scanner, at + lettered), first = at + lettered + sign;
    size_t end = skip_digits(scanner, first);
    bool point_follows = peek(scanner, end) == '.' && digit_at(scanner, end + 1);
    /* In 1.25E+001.50E+00 the next field's first digit follows without a gap. */
    if (point_follows && end - first >= 3U + !lettered)
        end--;
    else if (point_follows && !lettered)
        return at;
    /* Fortran drops the letter only to make room for a third digit. */
    if (end == first ||
        (!lettered && !(may_be_bare && sign && end - first == 3 && peek(scanner, first) != '0')))
        return at;
    for (size_t i = first; i < end; i++)
        *exponent = MIN(10 * *exponent + (scanner->text[i] - '0'), EXPONENT_CEILING);
    *exponent *= sign && peek(scanner, at + lettered) != '+' ? -1 : 1;
    return end;
}

/* Digits with several points: 100.000200.000 is fields of one format that touch, and 1.10.8 is a label.
 * Returns the end of the first field, or else 0 with *end at the end of the label. */
static size_t split_touching(const struct scanner *scanner, size_t at, size_t point, size_t *end)
{
    size_t second = skip_digits(scanner, point + 1), third = skip_digits(scanner, second + 1), last = second;
    size_t width = second - point;
    bool regular = true;
    for (*end = third; peek(scanner, *end) == '.' && digit_at(scanner, *end + 1);) {
        regular &= *end - last == width;
        last = *end;
        *end = skip_digits(scanner, last + 1);
    }
    size_t decimals = *end - last - 1, cut = point + 1 + decimals;
    return regular && decimals >= 2 && cut < second && cut - at <= width && peek(scanner, cut) != '0' ? cut
                                                                                                      : 0;
}

/* The end of 1,25 or 1,234,567.8, which may be one number or several; or 0. */
static size_t scan_commas(const struct scanner *scanner, size_t at, size_t whole, size_t before)
{
    if (scanner->mark != DECIMAL_UNKNOWN || (peek(scanner, before) && strchr("([{,", peek(scanner, before))))
        return 0;
    size_t end = whole, commas = 0;
    bool grouped = whole - at <= 3;
    for (; peek(scanner, end) == ',' && digit_at(scanner, end + 1); commas++) {
        size_t next = skip_digits(scanner, end + 1);
        grouped &= next - end == 4;
        end = next;
    }
    bool fraction = peek(scanner, end) == '.' && digit_at(scanner, end + 1);
    if (commas == 0 || !(grouped || (commas == 1 && !fraction)))
        return 0;
    return scan_exponent(scanner, fraction ? skip_digits(scanner, end + 1) : end, false, &(int){0});
}

/* The end of 2024-01-15, 15/1/2024 or 12:30:45, whose parts are no measurements; or 0. */
static size_t scan_date(const struct scanner *scanner, size_t at, size_t whole)
{
    char separator = peek(scanner, whole);
    if (separator != '-' && separator != '/' && separator != ':')
        return 0;
    size_t second = skip_digits(scanner, whole + 1), end = skip_digits(scanner, second + 1);
    bool three_parts = second > whole + 1 && peek(scanner, second) == separator && end > second + 1;
    bool iso = whole - at == 4 && second - whole == 3 && end - second == 3;
    return three_parts && second - whole <= 3 && peek(scanner, end) != '.' && (separator != '-' || iso) ? end
                                                                                                        : 0;
}

static void read_decimal(const struct scanner *scanner, size_t at, size_t mantissa_end, size_t end,
                         struct numeral *numeral)
{
    size_t first = at, digits = 0;
    while (first < mantissa_end && (unsigned)(scanner->text[first] - '1') > 8)
        first++;
    /* With more than FAST_DIGITS this overflows, and is not used. */
    uint64_t leading = 0;
    for (size_t i = first; i < mantissa_end; i++) {
        unsigned digit = (unsigned)(scanner->text[i] - '0');
        if (digit <= 9) {
            leading = 10 * leading + digit;
            digits++;
        }
    }
    numeral->digits = (short)MIN(digits, SHRT_MAX);
    if (digits > FAST_DIGITS || !read_quickly(leading, numeral->last_place, &numeral->value))
        numeral->value = read_slowly(scanner, at, end);
    for (size_t i = at; numeral->kind == NUMERAL_INTEGER && i < end; i++)
        numeral->integer = 10 * numeral->integer + (unsigned)(scanner->text[i] - '0');
    if (numeral->kind == NUMERAL_INTEGER && digits > INTEGER_DIGITS)
        numeral->kind = NUMERAL_LABEL;
}

/* With no decimals after it, a point belongs to "1500." and "1.e5", but not to "step1." or "1.dat". */
static bool is_decimal_mark(const struct scanner *scanner, size_t at, bool glued)
{
    char mark = peek(scanner, at);
    if (digit_at(scanner, at + 1))
        return mark == '.' || (mark == ',' && scanner->mark == DECIMAL_COMMA);
    return mark == '.' && !glued &&
           (!is_letter(peek(scanner, at + 1)) || scan_exponent(scanner, at + 1, false, &(int){0}) > at + 1);
}

/* The end of a hash such as 0e462097 or 3fa85f64, parts of which would pass for numbers; or 0. A number with
 * a unit, as in 1000000B, is no hash, and nor is the start of 1234567e-3. */
static size_t scan_hash(const struct scanner *scanner, size_t at, size_t whole)
{
    size_t end = whole;
    while (g_ascii_isxdigit(peek(scanner, end)))
        end++;
    return end - at >= SHORTEST_HASH && end > whole + 1 && whole > at && !is_letter(peek(scanner, end)) ? end
                                                                                                        : 0;
}

/* `glued`: a word leads straight into it. */
static size_t scan_decimal(const struct scanner *scanner, size_t at, bool glued, struct numeral *numeral)
{
    size_t whole = skip_digits(scanner, at), end = 0;
    bool decimals = digit_at(scanner, whole + 1);
    bool point = is_decimal_mark(scanner, whole, glued);
    numeral->kind = NUMERAL_LABEL;
    if (glued && !point)
        return whole;
    if ((end = scan_date(scanner, at, whole)) || (end = scan_hash(scanner, at, whole)))
        return end;
    if (peek(scanner, whole) == ',' && (end = scan_commas(scanner, at, whole, numeral->start - 1))) {
        numeral->kind = NUMERAL_AMBIGUOUS;
        return end;
    }
    size_t mantissa_end = point ? skip_digits(scanner, whole + 1) : whole;
    char after = peek(scanner, mantissa_end);
    if (point && decimals && digit_at(scanner, mantissa_end + 1) &&
        (after == '.' || (after == ',' && scanner->mark == DECIMAL_COMMA)) &&
        !(mantissa_end = split_touching(scanner, at, whole, &end)))
        return end;

    /* No program prints zero with an exponent that has lost its letter. */
    bool is_zero = scanner->text[at] <= '0' && at + strspn(scanner->text + at, "0.,") >= mantissa_end;
    end = scan_exponent(scanner, mantissa_end, point && whole - at <= 1 && !is_zero, &numeral->last_place);
    bool has_letter = g_ascii_isalpha(peek(scanner, mantissa_end));
    numeral->may_be_range =
        end > mantissa_end && !has_letter && mantissa_end - whole <= MOST_RANGE_DECIMALS + 1;
    if (is_zero && !point && has_letter && digit_at(scanner, mantissa_end + 1) && numeral->last_place)
        return end; /* 0e46 is no way to write zero, but may be a hash */
    numeral->last_place -= (int)MIN(mantissa_end - whole - point, EXPONENT_CEILING);
    numeral->kind = end == whole ? NUMERAL_INTEGER : NUMERAL_REAL;
    read_decimal(scanner, at, mantissa_end, end, numeral);
    return end;
}

/* Whether the dot at `at` ends a leader, as in "cells.......5" or "cells . . . .5". */
static bool ends_leader(const struct scanner *scanner, size_t at)
{
    bool is_spaced =
        peek(scanner, at - 1) == ' ' && peek(scanner, at - 2) == '.' && peek(scanner, at - 3) == ' ';
    return peek(scanner, at - 1) == '.' || is_spaced;
}

static bool scan_numeral(const struct scanner *scanner, size_t start, struct numeral *numeral)
{
    size_t at = start + sign_length(scanner, start), end = at;
    char first = peek(scanner, at), before = peek(scanner, start - 1);
    bool attached = at == start && start != scanner->last_end;
    bool glued = attached && (is_letter(before) || (before == '.' && is_letter(peek(scanner, start - 2))));
    *numeral = (struct numeral){.start = start};

    if (!glued && (!g_ascii_isdigit(first) || peek(scanner, at + 2) == '#'))
        end = scan_special(scanner, at, &numeral->value);
    if (end == at) {
        if (!glued && first == '0' && word_at(scanner, at, "0x") && g_ascii_isxdigit(peek(scanner, at + 2)))
            end = scan_hexadecimal(scanner, at, numeral);
        else if (g_ascii_isdigit(first) ||
                 (first == '.' && !glued && digit_at(scanner, at + 1) && !ends_leader(scanner, at)))
            end = scan_decimal(scanner, at, glued, numeral);
        /* Unlike numbers that overflow would all be the same infinity. */
        numeral->kind = isinf(numeral->value) ? NUMERAL_LABEL : numeral->kind;
    }
    numeral->length = end - start;
    if (at > start && scanner->text[start] != '+')
        numeral->value = -numeral->value;
    return end > at;
}

static bool may_start_numeral(const struct scanner *scanner, size_t at)
{
    switch (scanner->text[at]) {
    case '+':
    case '-':
    case '.':
    case '\342': return true;
    case 'i':
    case 'I':
    case 'n':
    case 'N':
        return g_ascii_tolower(peek(scanner, at + 1)) == 'n' || g_ascii_tolower(peek(scanner, at + 1)) == 'a';
    case 'q':
    case 'Q':
    case 's':
    case 'S': return g_ascii_tolower(peek(scanner, at + 1)) == 'n';
    default: return g_ascii_isdigit(scanner->text[at]);
    }
}

static bool is_word_byte(char c)
{
    return is_letter(c) || (c & 0x80);
}

void split_numerals(const char *text, size_t start, size_t end, enum decimal_mark mark, GString *words,
                    GArray *numerals)
{
    struct scanner scanner = {text, start, end, SIZE_MAX, mark};
    bool after_space = false;
    char last = '\0';
    for (size_t at = start; at < end;) {
        struct numeral numeral;
        size_t space = space_length(text + at);
        if (space) {
            at += space;
        } else if (may_start_numeral(&scanner, at) && scan_numeral(&scanner, at, &numeral)) {
            g_array_append_val(numerals, numeral);
            last = NUMERAL_MARK;
            g_string_append_c(words, last);
            scanner.last_end = at += numeral.length;
        } else if (text[at] == '.' && words->len >= 2 && memcmp(words->str + words->len - 2, "..", 2) == 0) {
            at++; /* a leader's length follows the width of its number */
        } else {
            if (after_space && is_word_byte(last) && is_word_byte(text[at]))
                g_string_append_c(words, ' ');
            last = text[at++];
            g_string_append_c(words, last);
        }
        after_space = space;
    }
}
