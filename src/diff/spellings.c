/* Values that are equal or not, with no distance between them. */
#include "diff/comparer.h"

#include <string.h>

/* The bytes by which a string, an enum or an opaque value is compared. `spare` may come to hold them. */
static const char *spelling(const struct datatype *type, const uint8_t *element, size_t *length, char **spare)
{
    if (type->kind == DATATYPE_STRING)
        return decode_string(type, element, length, spare);
    *length = type->size;
    if (type->kind == DATATYPE_OPAQUE)
        return (const char *)element;
    const char *label = decode_label(type, element);
    if (!label)
        label = *spare = number_text(decode_number(type, element), FORMAT_INTEGER);
    *length = strlen(label);
    return label;
}

static char *quote(const struct datatype *type, const char *text, size_t length, size_t focus)
{
    enum { SHOWN_BYTES = 8 };
    if (type->kind != DATATYPE_OPAQUE) {
        g_autofree char *part = excerpt(text, length, focus);
        return g_strdup_printf(type->kind == DATATYPE_STRING ? "\"%s\"" : "%s", part);
    }
    GString *hex = g_string_new(NULL);
    g_string_printf(hex, "from byte %zu:", focus);
    for (size_t i = focus; i < MIN(length, focus + SHOWN_BYTES); i++)
        g_string_append_printf(hex, " %02x", (uint8_t)text[i]);
    return g_string_free(hex, false);
}

void compare_spellings(struct comparer *comparer, const struct pairing *pairing)
{
    const struct element_pairs *pairs = &comparer->pairs;
    const struct datatype *a = pairing->type[A], *b = pairing->type[B];
    size_t equal = 0;
    for (size_t i = 0; i < pairs->count; i++) {
        const uint8_t *in_a = strided_at(pairs->side[A], i), *in_b = strided_at(pairs->side[B], i);
        if (pairing->bytes_decide && memcmp(in_a, in_b, a->size) == 0) {
            equal++;
            continue;
        }
        size_t a_length, b_length;
        g_autofree char *a_spare = NULL, *b_spare = NULL;
        const char *x = spelling(a, in_a, &a_length, &a_spare), *y = spelling(b, in_b, &b_length, &b_spare);
        if (a_length == b_length && memcmp(x, y, a_length) == 0) {
            equal++;
        } else if (count_unlike(comparer, i)) {
            size_t focus = common_prefix(x, a_length, y, b_length);
            list_unlike(comparer, i, quote(a, x, a_length, focus), quote(b, y, b_length, focus));
        }
    }
    stats_add_unmeasured(&comparer->tally->stats, equal, 0);
}
