#include "page/html.h"

#include "report/terminal.h"

const char *html_text(const char *raw)
{
    g_autofree char *markup = g_markup_escape_text(text_escape(raw, true), -1);
    return text_format("%s", markup);
}

const char *html_styled(const char *text)
{
    static const char *const classes[] = {
        [STYLE_BOLD] = "bold",       [STYLE_DIM] = "dim", [STYLE_GOOD] = "good",
        [STYLE_WARNING] = "warning", [STYLE_BAD] = "bad", [STYLE_ACCENT] = "accent"};
    g_autoptr(GString) html = g_string_new(NULL);
    while (*text) {
        g_autofree char *plain = g_strndup(text, strcspn(text, "\033"));
        g_string_append(html, html_text(plain));
        text += strlen(plain);
        if (!*text)
            break;
        int style = style_of_code(&text);
        g_string_append(html, style < 0 ? "</span>" : text_format("<span class=\"%s\">", classes[style]));
    }
    return text_format("%s", html->str);
}
