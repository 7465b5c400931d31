/* A compiler names one line of a statement. The rest is found in the text alone: comments and literals are
 * blanked, and a statement then runs up to a line that ends it, such as one with a semicolon at its end. */
#include "result/statement.h"

#include "result/listing.h"

enum { LONGEST_STATEMENT = 8 }; /* in lines */

static gboolean keep_line_ends(const GMatchInfo *match, GString *code, G_GNUC_UNUSED void *context)
{
    g_autofree char *found = g_match_info_fetch(match, 0);
    bool is_literal = *found != '/';
    g_string_append(code, is_literal ? "0" : " ");
    for (const char *at = found; *at; at++)
        g_string_append(code, *at == '\n' ? "\n" : "");
    return false;
}

/* The lines of a text of C++, trimmed, without comments and with a 0 for each quoted literal. */
static char **bare_code(const char *text)
{
    g_autoptr(GRegex) comments_and_literals =
        g_regex_new("//.*|/\\*(?s:.*?)\\*/|\"(?:\\\\.|[^\"\\\\\\n])*+\"|'(?:\\\\.|[^'\\\\\\n])'",
                    G_REGEX_RAW | G_REGEX_NEWLINE_LF, 0, NULL);
    g_autofree char *code =
        g_regex_replace_eval(comments_and_literals, text, -1, 0, 0, keep_line_ends, NULL, NULL);
    char **lines = g_strsplit(code ? code : text, "\n", -1);
    for (char **line = lines; *line; line++)
        g_strstrip(*line);
    return lines;
}

/* Whether the code so far is a whole statement, or the head of one whose body follows. */
static bool is_complete(const char *code)
{
    const char *ends_plainly = "^$|^#|[;{}]$|\\.{3}$"; /* a listing ends a line that it cuts with dots */
    const char *is_label = "^(case\\b.*|\\w+)\\s*:$";
    const char *is_head =
        "^(}\\s*)?(else|do|(else\\s+)?(if|for|while)(\\s+constexpr)?\\s*(?<p>\\(([^()]++|(?&p))*\\)))$";
    const char *is_within_for = "^for\\s*\\(([^()]++|(?<q>\\(([^()]++|(?&q))*\\)))*$";
    g_autofree char *pattern = g_strjoin("|", ends_plainly, is_label, is_head, NULL);
    return g_regex_match_simple(pattern, code, G_REGEX_RAW, 0) &&
           !g_regex_match_simple(is_within_for, code, G_REGEX_RAW, 0);
}

/* Reads statement after statement from a little above line `wanted`, which is counted from 0, until one
 * holds it. Returns false if that one is too long, as it is in a language without semicolons. */
static bool find_statement(char **code, int wanted, int *first, int *last)
{
    g_autoptr(GString) so_far = g_string_new(NULL);
    *first = MAX(0, wanted - 2 * LONGEST_STATEMENT);
    for (*last = *first; code[*last] && *last < wanted + LONGEST_STATEMENT; ++*last) {
        g_string_append_printf(so_far, "%s%s", so_far->len && *code[*last] ? " " : "", code[*last]);
        if (!is_complete(so_far->str))
            continue;
        if (*last >= wanted)
            return *last - *first < LONGEST_STATEMENT;
        *first = *last + 1;
        g_string_truncate(so_far, 0);
    }
    return false;
}

static char **without_shared_indentation(char **lines, int count)
{
    size_t shared = SIZE_MAX;
    for (int i = 0; i < count; i++)
        if (*g_strdelimit(lines[i], "\t", ' '))
            shared = MIN(shared, strspn(lines[i], " "));
    char **copy = g_new0(char *, (size_t)count + 1);
    for (int i = 0; i < count; i++)
        copy[i] = g_strdup(lines[i] + MIN(shared, strlen(lines[i])));
    return copy;
}

/* `listing` may be NULL, and otherwise holds the line. */
static struct statement statement_in(const struct source_listing *listing, const struct source_line *line)
{
    bool is_c = listing && !g_regex_match_simple("\\.(lua|py|jl|f\\d*|cuf)$", line->file,
                                                 G_REGEX_RAW | G_REGEX_CASELESS, 0);
    if (is_c) {
        g_auto(GStrv) code = bare_code(listing->text);
        g_auto(GStrv) lines = g_strsplit(listing->text, "\n", -1);
        g_assert(g_strv_length(code) == g_strv_length(lines));
        int first, last;
        if (find_statement(code, line->number - listing->first_line, &first, &last))
            return (struct statement){listing->first_line + first,
                                      without_shared_indentation(lines + first, last - first + 1)};
    }
    g_autofree char *alone = g_strdup(line->text ? line->text : "");
    return (struct statement){line->number, without_shared_indentation(&alone, 1)};
}

struct statement record_statement_at(const struct record *record, const struct source_line *line)
{
    return statement_in(record_find_listing(record, line), line);
}

char *line_in_text(const char *text, int number)
{
    for (int line = 1; text && line < number; line++) {
        text = strchr(text, '\n');
        text = text ? text + 1 : NULL;
    }
    return text && number > 0 ? g_strstrip(g_utf8_make_valid(text, (gssize)strcspn(text, "\n")))
                              : g_strdup("");
}

char *statement_in_text(const char *text, const char *file, int number)
{
    g_autofree char *alone = line_in_text(text, number);
    const struct source_listing whole = {(char *)file, 1, (char *)text};
    const struct source_line line = {(char *)file, number, alone};
    g_auto(GStrv) lines = statement_in(listing_holds(&whole, &line) ? &whole : NULL, &line).lines;
    for (char **part = lines; *part; part++)
        g_strstrip(*part);
    g_autofree char *joined = g_strjoinv(" ", lines);
    return g_utf8_make_valid(joined, -1);
}
