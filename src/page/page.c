#include "page/page.h"

#include "base/output.h"
#include "page/html.h"

#include <stdio.h>

extern const char page_style[], page_script[];

#define OPENING \
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n" \
    "<meta name=\"generator\" content=\"fpcompare"

/* A slip such as `diff --html a.h5 b.h5 c.h5` must not cost the user a file. */
static bool may_replace(const char *path, GError **error)
{
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    if (!file)
        return !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
               fail(error, "%s exists and cannot be read", path);
    char start[sizeof OPENING] = "";
    size_t size = fread(start, 1, sizeof start - 1, file);
    fclose(file);
    return size == 0 || g_str_equal(start, OPENING) ||
           fail(error, "%s exists and is not a page that fpcompare wrote; remove it or name another file",
                path);
}

struct page *page_new(const char *path, GError **error)
{
    if (!may_replace(path, error) || !output_check(path, error))
        return NULL;
    struct page page = {path, g_string_new(NULL), g_string_new(NULL), g_ptr_array_new()};
    return g_memdup2(&page, sizeof page);
}

const char *page_id(const struct page *page, const char *name)
{
    g_autofree char *plain = g_strcanon(g_ascii_strdown(name, -1), G_CSET_a_2_z G_CSET_DIGITS, '-');
    return text_format("%s-%u", plain, page->titles->len);
}

void page_begin_report(struct page *page, const char *title)
{
    g_ptr_array_add(page->titles, (char *)text_format("%s", title));
    const char *id = page_id(page, "report");
    g_string_append_printf(page->contents, "<li><a href=\"#%s\"><b>%s</b></a>", id, html_text(title));
    g_string_append_printf(page->html, "<article id=\"%s\">\n<h1>%s</h1>\n", id, html_text(title));
}

void page_end_report(struct page *page)
{
    g_string_append(page->contents, "</li>\n");
    g_string_append(page->html, "</article>\n");
}

void page_begin_section(struct page *page, const char *title)
{
    const char *id = page_id(page, title);
    g_string_append_printf(page->contents, " <a href=\"#%s\">%s</a>", id, html_text(title));
    g_string_append_printf(page->html, "<section id=\"%s\">\n<h2>%s</h2>\n", id, html_text(title));
}

void page_end_section(struct page *page)
{
    g_string_append(page->html, "</section>\n");
}

void page_add_remark(struct page *page, const char *text)
{
    g_string_append_printf(page->html, "<p class=\"remark\">%s</p>\n", html_text(text));
}

/* The browser is told to fetch nothing, and to run no script but the one with this hash. */
static const char *security_policy(void)
{
    guint8 digest[32];
    gsize size = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)page_script, -1);
    g_checksum_get_digest(checksum, digest, &size);
    g_autofree char *hash = g_base64_encode(digest, size);
    return text_format("default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-%s'",
                       hash);
}

/* For a reader who has never used fpcompare. */
static void add_terms(GString *html)
{
    static const char *const terms[][2] = {
        {"ULP", "A unit in the last place: the gap between neighbouring floating-point numbers. A correctly "
                "rounded result is within 0.5 ULP of the exact one."},
        {"rel. to max", "The largest error in an array, divided by its largest value. Judge by this where "
                        "values cross zero, since ULPs mean little there."},
        {"own error", "What one launch of a kernel, or one line, adds by itself."},
        {"reference", "The same computation in much higher precision, which stands for the exact result."},
        {"emulated device", "The GPU's code, run on the CPU with the GPU's arithmetic."},
    };
    g_string_append(html, "<dl>\n");
    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++)
        g_string_append_printf(html, "<dt>%s</dt><dd>%s</dd>\n", terms[i][0], terms[i][1]);
    g_string_append(html, "</dl>\n");
}

static GString *whole_document(const struct page *page, const GError *stop)
{
    enum { TITLES_SHOWN = 3 };
    GString *html = g_string_new(OPENING " " FPCOMPARE_VERSION "\">\n");
    g_string_append_printf(html,
                           "<meta http-equiv=\"Content-Security-Policy\" content=\"%s\">\n"
                           "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                           "<link rel=\"icon\" href=\"data:,\">\n"
                           "<title>fpcompare: %s</title>\n<style>\n%s</style>\n</head>\n<body>\n"
                           "<nav><ul>\n%s</ul></nav>\n<main>\n",
                           security_policy(),
                           page->titles->len
                               ? html_text(text_first_few(page->titles, page->titles->len, TITLES_SHOWN))
                               : "error",
                           page_style, page->contents->str);
    if (stop)
        g_string_append_printf(
            html, "<p class=\"verdict\"><span class=\"bad\">The command ended with an error: %s</span></p>\n",
            html_text(stop->message));
    g_string_append_printf(html, "%s</main>\n<footer>\n", page->html->str);
    add_terms(html);
    g_string_append_printf(
        html, "<p>Written by fpcompare %s.</p>\n</footer>\n<script>%s</script>\n</body>\n</html>\n",
        FPCOMPARE_VERSION, page_script);
    return html;
}

void page_finish(struct page *page, GError **error)
{
    if (!page)
        return;
    g_autoptr(GString) html = whole_document(page, *error);
    GError **own_error = *error ? NULL : error;
    if (may_replace(page->path, own_error))
        output_write(page->path, html->str, html->len, own_error);
    g_string_free(page->html, true);
    g_string_free(page->contents, true);
    g_ptr_array_unref(page->titles);
    g_free(page);
}
