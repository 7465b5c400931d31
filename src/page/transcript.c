/* The page is a `struct medium`, so it receives paragraphs, tables and quotations whole. A report also prints
 * a little by itself: empty lines, and text whose layout matters, such as flags to paste. That is caught by
 * pointing `stdout` at memory, as the GNU C library allows, and is set as preformatted text. */
#include "page/transcript.h"

#include "page/html.h"
#include "page/source_view.h"
#include "report/quotation.h"
#include "report/table.h"
#include "report/terminal.h"

#include <stdlib.h>

static struct transcript {
    struct page *page;
    bool awaits_verdict;
    struct terminal real_terminal;
    FILE *real_stdout;
    char *printed; /* all that went to stdout */
    size_t printed_size, taken_size;
} transcript;

/* Brings the page up to date with stdout, and returns it for the next element. */
static GString *caught_up(void)
{
    GString *html = transcript.page->html;
    fflush(stdout);
    g_auto(GStrv) lines = g_strsplit(transcript.printed + transcript.taken_size, "\n", -1);
    transcript.taken_size = transcript.printed_size;
    bool is_open = false;
    for (char **line = lines; *line; line++) {
        if (!**line)
            continue;
        g_string_append_printf(html, "%s%s", is_open ? "\n" : "<pre>",
                               html_styled(*line + strspn(*line, " ")));
        is_open = true;
    }
    return g_string_append(html, is_open ? "</pre>\n" : "");
}

static void add_heading(const char *text)
{
    g_string_append_printf(caught_up(), "<h3>%s</h3>\n", html_styled(text));
}

static void add_paragraph(const char *lead, const char *text)
{
    const char *label = lead + strspn(lead, " "), *content = html_styled(text);
    GString *html = caught_up();
    if (transcript.awaits_verdict)
        g_string_append_printf(html, "<p class=\"verdict\">%s</p>\n", content);
    else if (g_str_equal(label, "- "))
        g_string_append_printf(html, "<p class=\"item\">%s</p>\n", content);
    else if (*label)
        g_string_append_printf(html, "<p><b>%s</b>%s</p>\n", html_styled(label), content);
    else
        g_string_append_printf(html, "<p>%s</p>\n", content);
    transcript.awaits_verdict = false;
}

static void add_phrases(const char *gap, const char *const *phrases)
{
    GString *html = caught_up();
    g_string_append_printf(html, "<p class=\"phrases%s\">", strlen(gap) > 1 ? " apart" : "");
    for (; *phrases; phrases++)
        if (**phrases)
            g_string_append_printf(html, "<span>%s</span> ", html_styled(*phrases));
    g_string_append(html, "</p>\n");
}

/* A phone leaves out the columns that a narrow terminal would leave out first. */
static const char *class_of(const struct table_column *column)
{
    enum { MINOR = 4 };
    static const char *const alignments[] = {
        [ALIGN_LEFT] = "left", [ALIGN_RIGHT] = "right", [ALIGN_NOTE] = "note"};
    return text_format("%s%s", alignments[column->alignment], column->dispensable >= MINOR ? " minor" : "");
}

/* Without `cells`, it is the row of headings. */
static void add_row(GString *html, const struct table *table, const char *const *cells)
{
    const char *tag = cells ? "td" : "th";
    g_string_append(html, "<tr>");
    for (guint i = 0; i < table->columns->len; i++) {
        const struct table_column *column = &g_array_index(table->columns, struct table_column, i);
        if (column->width)
            g_string_append_printf(html, "<%s class=\"%s\">%s</%s>", tag, class_of(column),
                                   html_styled(cells ? cells[i] : column->heading), tag);
    }
    g_string_append(html, "</tr>\n");
}

static void add_table(const struct table *table)
{
    enum { MOST_ROWS = 1000 };
    const guint rows = table->cells->len / table->columns->len;
    GString *html = g_string_append(caught_up(), "<div class=\"table\"><table>\n<thead>");
    add_row(html, table, NULL);
    g_string_append(html, "</thead>\n");
    for (size_t row = 0; row < MIN(rows, MOST_ROWS); row++)
        add_row(html, table, (const char *const *)table->cells->pdata + row * table->columns->len);
    g_string_append(html, "</table></div>\n");
    if (rows > MOST_ROWS)
        page_add_remark(transcript.page,
                        text_format("These are the first %d of %s rows.", MOST_ROWS, text_count(rows)));
}

static void add_quotation(const struct quotation *quotation)
{
    enum { WIDEST_PLACE = 32 };
    GString *html = caught_up();
    g_string_append(html, "<div class=\"quotation\"><span>");
    if (quotation->figure)
        g_string_append_printf(html, "<b>%s</b> ", html_text(quotation->figure));
    const char *place = html_text(source_place(quotation->line));
    if (quotation->is_listed)
        place =
            text_format("<a href=\"#%s\">%s</a>", source_line_id(transcript.page, quotation->line), place);
    g_string_append_printf(html, "<span style=\"min-width:%dch\">%s</span></span><code>",
                           MIN(quotation->place_width, WIDEST_PLACE), place);
    for (char **line = quotation->statement.lines; *line; line++)
        g_string_append_printf(html, "%s%s", html_text(*line), line[1] ? "\n" : "");
    g_string_append(html, "</code></div>\n");
}

void transcript_begin(struct page *page, bool has_verdict)
{
    enum { WIDTH = 120 };
    static const struct medium medium = {add_heading, add_paragraph, add_phrases, add_table, add_quotation};
    g_assert(!terminal.medium);
    transcript = (struct transcript){page, has_verdict, terminal, stdout, NULL, 0, 0};
    terminal = (struct terminal){.width = WIDTH, .color = true, .utf8 = true, .medium = &medium};
    stdout = open_memstream(&transcript.printed, &transcript.printed_size);
    g_assert(stdout);
}

void transcript_end(void)
{
    caught_up();
    fclose(stdout);
    free(transcript.printed);
    stdout = transcript.real_stdout;
    terminal = transcript.real_terminal;
}
