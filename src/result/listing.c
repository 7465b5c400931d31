#include "result/listing.h"

enum {
    CONTEXT_LINES = 60,     /* on each side of a named line */
    LONGEST_LINE = 500,     /* in bytes */
    MOST_BYTES = 256 << 10, /* of all listings together */
    LONGEST_STATEMENT = 8,  /* in lines */
};

/* Causes come first, and then the lines that lose most, so what the bound leaves out matters least. */
static GPtrArray *named_lines(const struct record *record)
{
    GPtrArray *lines = g_ptr_array_new();
    for (guint i = 0; i < record->causes->len; i++) {
        GArray *of_cause = g_array_index(record->causes, struct cause, i).lines;
        for (guint k = 0; k < of_cause->len; k++)
            g_ptr_array_add(lines, &g_array_index(of_cause, struct source_line, k));
    }
    for (guint i = 0; i < record->line_errors->len; i++)
        g_ptr_array_add(lines, &g_array_index(record->line_errors, struct line_error, i).line);
    return lines;
}

/* Which lines of one file are kept. */
struct file_choice {
    const char *file;
    GPtrArray *lines;
    bool *is_kept;
};

static GPtrArray *split_and_clip(const char *text)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    while (text && *text) {
        size_t length = strcspn(text, "\n");
        g_autofree char *start = g_utf8_make_valid(text, (gssize)MIN(length, LONGEST_LINE));
        g_ptr_array_add(lines, g_strconcat(g_strchomp(start), length > LONGEST_LINE ? "..." : "", NULL));
        text += length + (text[length] == '\n');
    }
    return lines;
}

static struct file_choice *choice_for(GArray *choices, const char *file, source_reader *read, void *context)
{
    for (guint i = 0; i < choices->len; i++)
        if (g_str_equal(g_array_index(choices, struct file_choice, i).file, file))
            return &g_array_index(choices, struct file_choice, i);
    g_autofree char *text = read(context, file);
    struct file_choice choice = {file, split_and_clip(text), NULL};
    choice.is_kept = g_new0(bool, choice.lines->len + 1);
    g_array_append_val(choices, choice);
    return &g_array_index(choices, struct file_choice, choices->len - 1);
}

/* Returns the bytes that this adds. */
static size_t keep_around(struct file_choice *choice, int number)
{
    size_t bytes = 0;
    int last = MIN(number + CONTEXT_LINES, (int)choice->lines->len);
    for (int line = MAX(number - CONTEXT_LINES, 1); number > 0 && line <= last; line++) {
        bytes += choice->is_kept[line - 1] ? 0 : strlen(choice->lines->pdata[line - 1]) + 1;
        choice->is_kept[line - 1] = true;
    }
    return bytes;
}

/* Each run of kept lines becomes a listing. The flag after the last line is false. */
static void add_runs(struct record *record, const struct file_choice *choice)
{
    for (guint first = 0, end; first < choice->lines->len; first = end + 1) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (end = first; choice->is_kept[end]; end++)
            g_string_append_printf(text, "%s%s", end > first ? "\n" : "", (char *)choice->lines->pdata[end]);
        if (end == first)
            continue;
        struct source_listing listing = {g_strdup(choice->file), (int)first + 1, g_strdup(text->str)};
        g_array_append_val(record->listings, listing);
    }
}

void record_add_listings(struct record *record, source_reader *read, void *context)
{
    g_autoptr(GPtrArray) named = named_lines(record);
    g_autoptr(GArray) choices = g_array_new(false, false, sizeof(struct file_choice));
    size_t bytes = 0;
    for (guint i = 0; i < named->len && bytes < MOST_BYTES; i++) {
        const struct source_line *line = named->pdata[i];
        if (line->file)
            bytes += keep_around(choice_for(choices, line->file, read, context), line->number);
    }
    for (guint i = 0; i < choices->len; i++) {
        struct file_choice *choice = &g_array_index(choices, struct file_choice, i);
        add_runs(record, choice);
        g_ptr_array_unref(choice->lines);
        g_free(choice->is_kept);
    }
}

static bool listing_holds(const struct source_listing *listing, const struct source_line *line)
{
    if (!listing->file || !listing->text || !*listing->text || g_strcmp0(listing->file, line->file) != 0)
        return false;
    int64_t last = listing->first_line;
    for (const char *at = listing->text; *at; at++)
        last += *at == '\n';
    return listing->first_line > 0 && listing->first_line <= line->number && line->number <= last;
}

const struct source_listing *record_find_listing(const struct record *record, const struct source_line *line)
{
    for (guint i = 0; i < record->listings->len; i++)
        if (listing_holds(&g_array_index(record->listings, struct source_listing, i), line))
            return &g_array_index(record->listings, struct source_listing, i);
    return NULL;
}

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
    const char *ends_plainly = "^$|^#|[;{}]$";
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
