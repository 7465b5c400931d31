#include "result/listing.h"

enum {
    CONTEXT_LINES = 60,     /* on each side of a named line */
    LONGEST_LINE = 500,     /* in bytes */
    MOST_BYTES = 256 << 10, /* of all listings together */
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

bool listing_holds(const struct source_listing *listing, const struct source_line *line)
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
