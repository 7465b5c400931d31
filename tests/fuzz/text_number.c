/* The scanner of numbers and the reader of tables, on any line: they must not crash, lose a digit, or
 * disagree with strtod. */
#include "io/text/dialect.h"
#include "io/text/long_number.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Numerals that are told apart are so in either order, and come out as unlike numbers. */
static void check_long_pair(const char *line, const struct numeral *a, const struct numeral *b)
{
    const char *const text[] = {line, line};
    struct number forth[2], back[2];
    bool differ = numerals_differ_beyond_double(text, (const struct numeral *[]){a, b}, forth);
    g_assert(differ == numerals_differ_beyond_double(text, (const struct numeral *[]){b, a}, back));
    if (!differ)
        return;
    g_assert(a != b && a->value == b->value && forth[0].exponent == forth[1].exponent);
    g_assert(forth[0].significand != forth[1].significand || forth[0].negative != forth[1].negative);
    for (int i = 0; i < 2; i++)
        g_assert(fabs(ldexp((double)forth[i].significand, forth[i].exponent) - fabs(a->value)) <=
                     fmax(0x1p-51 * fabs(a->value), 0x1p-1074) ||
                 fabs(a->value) == DBL_MAX);
}

static void check_numerals(const char *line, enum decimal_mark mark)
{
    g_autoptr(GString) words = g_string_new(NULL);
    g_autoptr(GArray) numerals = g_array_new(false, false, sizeof(struct numeral));
    split_numerals(line, 0, strlen(line), mark, words, numerals);
    g_assert(!strpbrk(words->str, G_CSET_DIGITS));
    size_t end = 0;
    for (guint i = 0; i < numerals->len; i++) {
        const struct numeral *numeral = &g_array_index(numerals, struct numeral, i);
        g_assert(numeral->start >= end && numeral->length > 0);
        end = numeral->start + numeral->length;
        if (numeral->kind >= NUMERAL_LABEL || !isfinite(numeral->value))
            continue;
        g_autofree char *plain = numeral_in_c_syntax(line + numeral->start, numeral->length);
        char *rest;
        double value = g_ascii_strtod(plain, &rest);
        g_assert(!*rest && value == numeral->value);
        g_assert(numeral->kind != NUMERAL_INTEGER || (double)numeral->integer == fabs(value));
        check_long_pair(line, i && numeral[-1].kind < NUMERAL_LABEL ? numeral - 1 : numeral, numeral);
    }
    g_assert(end <= strlen(line));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_auto(GStrv) lines = g_strsplit_set(text, "\r\n", -1);
    g_autoptr(GPtrArray) sample = g_ptr_array_new();
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    enum decimal_mark mark = size % 3;
    for (char **line = lines; *line; line++) {
        check_numerals(*line, mark);
        /* Chance seldom makes two numerals that agree in all the digits of a double. */
        g_autofree char *twins =
            g_strdup_printf("1.00000000000000000000%s 1.00000000000000000001%s", *line, *line);
        check_numerals(twins, mark);
        g_ptr_array_add(sample, *line);
    }
    struct dialect dialect = dialect_detect(sample, '\0', size % 2, mark);
    for (char **line = lines; dialect.notation.delimiter && *line; line++) {
        split_cells(*line, dialect.notation.delimiter, cells);
        for (guint i = 0; i < cells->len; i++) {
            g_autoptr(GString) plain = g_string_new(NULL);
            if (notation_rewrite(&dialect.notation, cells->pdata[i], plain))
                check_numerals(plain->str, DECIMAL_UNKNOWN);
        }
    }
    g_clear_pointer(&dialect.header, g_ptr_array_unref);
    return 0;
}
