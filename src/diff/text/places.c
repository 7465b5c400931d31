#include "diff/text/places.h"

#include "diff/text/topic.h"

#include <string.h>

enum { NAME_BEFORE = 28, NAME_AFTER = 14 };

static const struct numeral *numeral_at(const struct row *row, size_t index)
{
    return &g_array_index(row->numerals, struct numeral, index);
}

/* The line with # for each number, and in `place` where each # stands. */
static GString *line_pattern(const struct row *row, size_t *place)
{
    GString *pattern = g_string_new(NULL);
    for (size_t at = 0, next = 0; at < row->text->len;) {
        const struct numeral *numeral = next < row->numerals->len ? numeral_at(row, next) : NULL;
        if (numeral && numeral->start == at) {
            if (next < MAX_PLACES)
                place[next] = pattern->len;
            next++;
            g_string_append_c(pattern, '#');
            at += numeral->length;
        } else if (!g_ascii_isspace(row->text->str[at++])) {
            g_string_append_c(pattern, row->text->str[at - 1]);
        } else if (pattern->len && pattern->str[pattern->len - 1] != ' ') {
            g_string_append_c(pattern, ' ');
        }
    }
    g_strchomp(pattern->str);
    return g_string_truncate(pattern, strlen(pattern->str));
}

static char *place_name(const GString *pattern, size_t at, size_t index)
{
    if (!pattern->str[strspn(pattern->str, "# ")])
        return g_strdup_printf("column %zu", index + 1);
    size_t start = at > NAME_BEFORE ? at - NAME_BEFORE : 0, end = MIN(pattern->len, at + 1 + NAME_AFTER);
    while (start && start < at && pattern->str[start - 1] != ' ')
        start++;
    while (end < pattern->len && end > at + 1 && pattern->str[end] != ' ')
        end--;
    return g_strdup_printf("%s%.*s[#]%.*s%s", start ? "... " : "", (int)(at - start), pattern->str + start,
                           (int)(end - at - 1), pattern->str + at + 1, end < pattern->len ? " ..." : "");
}

static char *word_before(const GString *pattern, size_t end)
{
    while (end && !g_ascii_isalpha(pattern->str[end - 1]))
        end--;
    size_t start = end;
    while (start && (g_ascii_isalpha(pattern->str[start - 1]) || pattern->str[start - 1] == '_'))
        start--;
    return g_strndup(pattern->str + start, end - start);
}

static void clear_place(void *place)
{
    g_free(((struct numeral_place *)place)->name);
    g_free(((struct numeral_place *)place)->owner);
}

/* A date, or a time of day. */
static bool is_stamp(const struct row *row, const struct numeral *numeral)
{
    const char *text = row->text->str + numeral->start;
    return numeral->kind == NUMERAL_LABEL && strcspn(text + 1, ":/-") + 1 < numeral->length &&
           strcspn(text, "eE") >= numeral->length;
}

GArray *places_in(const struct row *row)
{
    GArray *places = g_array_new(false, false, sizeof(struct numeral_place));
    g_array_set_clear_func(places, clear_place);
    size_t at[MAX_PLACES] = {0};
    g_autoptr(GString) pattern = line_pattern(row, at);
    for (size_t i = 0; i < MIN(row->numerals->len, MAX_PLACES); i++) {
        struct numeral_place place = {
            i + 1 == MAX_PLACES ? g_strdup("further columns") : place_name(pattern, at[i], i),
            word_before(pattern, at[i]),
            is_stamp(row, numeral_at(row, i)) ? TOPIC_BANNER : topic_of_number(pattern->str, at[i])};
        g_array_append_val(places, place);
    }
    return places;
}
