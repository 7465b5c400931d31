#include "io/text/lines.h"

#include "base/error.h"
#include "io/signature.h"
#include "io/text/pages.h"

#include <string.h>

enum { MAX_LINE = 64 << 20 };

static bool refill(struct lines *lines, GError **error)
{
    const bool ok = pages_read(lines->pages, &lines->buffer, error);
    lines->at = 0;
    lines->at_end = !ok || lines->buffer->len < PAGE_BYTES;
    if (!ok)
        g_prefix_error(error, "%s: ", lines->path);
    return ok;
}

static bool check_is_text(const struct lines *lines, GError **error)
{
    const char *start = lines->buffer->str, *path = lines->path;
    const size_t size = MIN(lines->buffer->len, SIGNATURE_BYTES);
    if (g_str_has_prefix(start, "\377\376") || g_str_has_prefix(start, "\376\377"))
        return fail(error, "%s: saved as UTF-16 or UTF-32; save it as UTF-8", path);
    const struct signature *signature = signature_of(start, size);
    if (signature && signature->id >= SIGNATURE_ZIP)
        return fail(error, "%s: not read, since it is %s", path, signature_text(signature));
    if (!looks_binary(start, size))
        return true;
    if (signature)
        return fail(error,
                    "%s: %s, which cannot be read as text, from a pipe or through gzip; name the file itself",
                    path, signature->name);
    return fail(error,
                "%s: binary of no known format%s; if it is plain numbers, give their type, as in --raw f64",
                path, strlen(start) < size ? ", or text with a NUL byte" : "");
}

bool lines_open(struct lines *lines, const char *path, GError **error)
{
    *lines = (struct lines){.path = path, .buffer = g_string_new(NULL), .pages = pages_open(path, error)};
    if (!lines->pages) {
        g_prefix_error(error, "%s: ", path);
        return false;
    }
    if (!refill(lines, error) || !check_is_text(lines, error))
        return false;
    lines->at = g_str_has_prefix(lines->buffer->str, "\357\273\277") ? 3 : 0;
    return true;
}

void lines_close(struct lines *lines)
{
    g_clear_pointer(&lines->pages, pages_close);
    if (lines->buffer)
        g_string_free(g_steal_pointer(&lines->buffer), true);
}

/* The next byte, or -1 at the end of the file and on failure. */
static int next_byte(struct lines *lines, GError **error)
{
    if (lines->at == lines->buffer->len && (lines->at_end || !refill(lines, error) || !lines->buffer->len))
        return -1;
    return (unsigned char)lines->buffer->str[lines->at];
}

bool lines_read(struct lines *lines, GString *line, GError **error)
{
    int byte = next_byte(lines, error);
    if (byte < 0)
        return false;
    lines->number++;
    for (; byte > 0 && byte != '\n' && byte != '\r'; byte = next_byte(lines, error)) {
        size_t length = strcspn(lines->buffer->str + lines->at, "\r\n");
        g_string_append_len(line, lines->buffer->str + lines->at, (gssize)length);
        lines->at += length;
        if (line->len > MAX_LINE)
            return fail(error, "%s:%" G_GUINT64_FORMAT ": the line is longer than 64 MiB", lines->path,
                        lines->number);
    }
    if (byte == 0)
        return fail(error, "%s:%" G_GUINT64_FORMAT ": a NUL byte; this is not UTF-8 text", lines->path,
                    lines->number);
    lines->at += byte > 0;
    if (byte == '\r' && next_byte(lines, error) == '\n')
        lines->at++;
    return !*error;
}
