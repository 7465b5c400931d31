#include "page/source_view.h"

#include "page/html.h"
#include "result/listing.h"

#include <math.h>

enum { LINES_AROUND = 5, SHORTEST_FOLD = 4 };

/* What the record says about one line. */
struct annotation {
    double error;      /* 0 if it has none */
    GPtrArray *causes; /* struct cause; NULL if none names it */
    bool is_open;      /* it is near a line with either, so it is not folded away */
};

const char *source_line_id(const struct page *page, const struct source_line *line)
{
    return page_id(page, text_format("line-%x-%d", g_str_hash(line->file), line->number));
}

/* Opens the lines around a line, and returns its own annotation. NULL if another listing holds it. */
static struct annotation *annotate(GArray *annotations, const struct record *record,
                                   const struct source_listing *listing, const struct source_line *line)
{
    if (record_find_listing(record, line) != listing)
        return NULL;
    const int at = line->number - listing->first_line;
    g_assert(annotations->data && at >= 0 && at < (int)annotations->len);
    for (int near = MAX(at - LINES_AROUND, 0); near <= at + LINES_AROUND && near < (int)annotations->len;
         near++)
        g_array_index(annotations, struct annotation, near).is_open = true;
    return &g_array_index(annotations, struct annotation, at);
}

static void clear_annotation(void *annotation)
{
    g_clear_pointer(&((struct annotation *)annotation)->causes, g_ptr_array_unref);
}

static GArray *annotations_of(const struct record *record, const struct source_listing *listing,
                              guint line_count)
{
    GArray *annotations = g_array_set_size(g_array_new(false, true, sizeof(struct annotation)), line_count);
    g_array_set_clear_func(annotations, clear_annotation);
    for (guint i = 0; i < record->line_errors->len && !record->order_dependent; i++) {
        const struct line_error *entry = &g_array_index(record->line_errors, struct line_error, i);
        struct annotation *annotation = annotate(annotations, record, listing, &entry->line);
        if (annotation)
            annotation->error = entry->error;
    }
    for (guint i = 0; i < record->causes->len; i++) {
        struct cause *cause = &g_array_index(record->causes, struct cause, i);
        for (guint k = 0; k < cause->lines->len; k++) {
            struct annotation *annotation =
                annotate(annotations, record, listing, &g_array_index(cause->lines, struct source_line, k));
            if (annotation && !annotation->causes)
                annotation->causes = g_ptr_array_new();
            if (annotation)
                g_ptr_array_add(annotation->causes, cause);
        }
    }
    return annotations;
}

/* A defect is spelled out under its line. The other causes stand on many lines, and only give their name. */
static void add_causes(GString *html, const GPtrArray *causes)
{
    for (guint i = 0; causes && i < causes->len; i++) {
        const struct cause *cause = causes->pdata[i];
        const char *evidence = html_text(cause->evidence ? cause->evidence : "");
        if (cause->active && cause_is_defect(cause->kind))
            g_string_append_printf(html, "<span class=\"defect\"><b>%s:</b> %s</span>",
                                   cause_name(cause->kind), evidence);
        else
            g_string_append_printf(html, "<span class=\"tag\" title=\"%s\">%s%s</span>", evidence,
                                   cause_name(cause->kind), cause->active ? "" : " with other settings");
    }
}

static void add_line(struct page *page, const struct record *record, const struct source_line *line,
                     const struct annotation *annotation)
{
    if (annotation->error > 0 || annotation->causes)
        g_string_append_printf(page->html, "<div class=\"named\" id=\"%s\">", source_line_id(page, line));
    else
        g_string_append(page->html, "<div>");
    if (annotation->error > 0) {
        double worst = g_array_index(record->line_errors, struct line_error, 0).error;
        g_string_append_printf(page->html, "<span class=\"error\" style=\"--share:%.0f%%\">%s</span>",
                               100 * fmin(annotation->error / worst, 1), text_error(annotation->error));
    }
    g_autoptr(GString) text = g_string_new(line->text);
    g_string_replace(text, "\t", "    ", 0);
    g_string_append_printf(page->html, "<i>%d</i><code>%s", line->number, html_text(text->str));
    add_causes(page->html, annotation->causes);
    g_string_append(page->html, "</code></div>\n");
}

static void add_listing(struct page *page, const struct record *record, const struct source_listing *listing)
{
    g_auto(GStrv) lines = g_strsplit(listing->text, "\n", -1);
    g_autoptr(GArray) list = annotations_of(record, listing, g_strv_length(lines));
    const struct annotation *annotations = (const struct annotation *)(void *)list->data;
    g_string_append_printf(page->html, "<h3>%s</h3>\n<div class=\"source%s\">\n", html_text(listing->file),
                           record->line_errors->len ? " ranked" : "");
    for (guint first = 0, end = 0; first < list->len; first = end) {
        while (end < list->len && annotations[end].is_open == annotations[first].is_open)
            end++;
        bool is_folded = !annotations[first].is_open && end - first >= SHORTEST_FOLD;
        if (is_folded)
            g_string_append_printf(page->html, "<details><summary>%u more lines</summary>\n", end - first);
        for (guint i = first; i < end; i++)
            add_line(page, record,
                     &(struct source_line){listing->file, (int)((guint)listing->first_line + i), lines[i]},
                     &annotations[i]);
        g_string_append(page->html, is_folded ? "</details>\n" : "");
    }
    g_string_append(page->html, "</div>\n");
}

void page_add_source(struct page *page, const struct record *record)
{
    if (!record->listings->len)
        return;
    page_begin_section(page, "Source");
    if (record->line_errors->len && !record->order_dependent)
        page_add_remark(
            page,
            text_format(
                "The figure beside a line is the error that its rounding alone brings into the result, %s.",
                record->errors_are_absolute ? "as an absolute error" : "relative to the largest value"));
    for (guint i = 0; i < record->listings->len; i++) {
        const struct source_listing *listing = &g_array_index(record->listings, struct source_listing, i);
        if (listing->file && listing->text)
            add_listing(page, record, listing);
    }
    page_end_section(page);
}
