/* Expat is fed one tag, or one run of text, at a time. A long run that follows a complete tag is not fed at
 * all: only its place in the file is noted, so the parser never copies the data. */
#include "io/formats/xml.h"

#include "base/error.h"
#include "io/input.h"

#include <errno.h>
#include <string.h>

static void element_free(void *data)
{
    struct xml_element *element = data;
    g_free(element->name);
    g_strfreev(element->attributes);
    g_ptr_array_unref(element->children);
    g_array_unref(element->content);
    g_free(element);
}

void xml_document_free(struct xml_document *document)
{
    g_clear_pointer(&document->root, element_free);
    source_unref(document->file);
    g_free(document);
}

#ifdef HAVE_EXPAT
#include <expat.h>

enum { LONG_RUN = 4096, MAX_DEPTH = 200 };

struct xml_parser {
    XML_Parser expat;
    struct input input;
    struct xml_document *document;
    const char *last;
    GPtrArray *open;        /* elements, from the root inward */
    GString *text;          /* of the innermost, and not yet part of its content */
    XML_Index fed, settled; /* how many bytes Expat was given, and where the last tag or comment ended */
    bool is_done;
};

static void clear_range(void *range)
{
    source_unref(((struct byte_range *)range)->source);
}

/* Takes the range's source over. */
static void add_content(struct xml_parser *parser, struct byte_range range)
{
    struct xml_element *element = parser->open->pdata[parser->open->len - 1];
    g_array_append_val(element->content, range);
}

static void finish_text(struct xml_parser *parser)
{
    const GString *text = parser->text;
    if (parser->open->len && text->str[strspn(text->str, " \t\r\n")])
        add_content(parser, (struct byte_range){source_of_memory(text->str, text->len), 0, text->len});
    g_string_truncate(parser->text, 0);
}

static void settle(struct xml_parser *parser)
{
    parser->settled = XML_GetCurrentByteIndex(parser->expat) + XML_GetCurrentByteCount(parser->expat);
}

static void on_start(void *data, const char *name, const char **attributes)
{
    struct xml_parser *parser = data;
    finish_text(parser);
    settle(parser);
    struct xml_element *element = g_new(struct xml_element, 1);
    *element = (struct xml_element){g_strdup(name), g_strdupv((char **)attributes),
                                    g_ptr_array_new_with_free_func(element_free),
                                    g_array_new(false, false, sizeof(struct byte_range))};
    g_array_set_clear_func(element->content, clear_range);
    if (parser->open->len)
        g_ptr_array_add(((struct xml_element *)parser->open->pdata[parser->open->len - 1])->children,
                        element);
    else
        parser->document->root = element;
    g_ptr_array_add(parser->open, element);
    if (parser->open->len > MAX_DEPTH)
        input_fail(&parser->input, "has elements nested more than %d deep", MAX_DEPTH);
    parser->is_done |= g_strcmp0(name, parser->last) == 0;
    if (parser->input.error)
        XML_StopParser(parser->expat, false);
}

static void on_end(void *data, const char *name G_GNUC_UNUSED)
{
    struct xml_parser *parser = data;
    finish_text(parser);
    settle(parser);
    g_ptr_array_remove_index(parser->open, parser->open->len - 1);
}

static void on_text(void *parser, const char *text, int length)
{
    g_string_append_len(((struct xml_parser *)parser)->text, text, length);
}

static void on_comment(void *parser, const char *text G_GNUC_UNUSED)
{
    settle(parser);
}

static void feed(struct xml_parser *parser, const char *bytes, size_t size, bool is_last)
{
    parser->fed += (XML_Index)size;
    if (XML_Parse(parser->expat, bytes, (int)size, is_last) == XML_STATUS_ERROR)
        input_fail(&parser->input,
                   "is damaged or cut short: its XML fails before byte %" G_GUINT64_FORMAT " (%s)",
                   input_offset(&parser->input), XML_ErrorString(XML_GetErrorCode(parser->expat)));
}

static void feed_range(struct xml_parser *parser, uint64_t start, uint64_t end)
{
    char bytes[LONG_RUN];
    input_seek(&parser->input, start);
    for (size_t size; (size = MIN(end - start, sizeof bytes)) && input_bytes(&parser->input, bytes, size);
         start += size)
        feed(parser, bytes, size, false);
}

static void parse(struct xml_parser *parser)
{
    struct input *input = &parser->input;
    /* Fortran's list-directed output puts a space before the XML declaration. */
    while (input_peek(input) > 0 && input_peek(input) <= ' ')
        input_skip(input, 1);
    while (!parser->is_done && input_peek(input) >= 0) {
        uint64_t start = input_offset(input), tag = input_find(input, '<');
        if (tag - start > LONG_RUN && parser->open->len && parser->settled == parser->fed) {
            finish_text(parser);
            add_content(parser, (struct byte_range){source_ref(parser->document->file), start, tag - start});
            start = tag;
        }
        uint64_t end = input_find(input, '>');
        feed_range(parser, start, MIN(end + 1, input->source->size));
    }
    if (!parser->is_done)
        feed(parser, "", 0, true);
    parser->document->end = input_offset(input);
}

struct xml_document *xml_parse(const char *path, const char *last, GError **error)
{
    g_autoptr(XmlDocument) document = g_new0(struct xml_document, 1);
    if (!(document->file = source_of_file(path, error)))
        return NULL;
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    g_autoptr(GString) text = g_string_new(NULL);
    struct xml_parser parser = {XML_ParserCreate(NULL), .document = document, .last = last, .open = open,
                                .text = text};
    XML_SetUserData(parser.expat, &parser);
    XML_SetElementHandler(parser.expat, on_start, on_end);
    XML_SetCharacterDataHandler(parser.expat, on_text);
    XML_SetCommentHandler(parser.expat, on_comment);
    input_open(&parser.input, document->file);
    parse(&parser);
    XML_ParserFree(parser.expat);
    return input_close(&parser.input, error) ? g_steal_pointer(&document) : NULL;
}
#else
struct xml_document *xml_parse(const char *path G_GNUC_UNUSED, const char *last G_GNUC_UNUSED, GError **error)
{
    fail(error, "needs libexpat, and this fpcompare was built without it");
    return NULL;
}
#endif

const char *xml_attribute(const struct xml_element *element, const char *name, const char *otherwise)
{
    for (char **pair = element->attributes; *pair; pair += 2)
        if (g_ascii_strcasecmp(pair[0], name) == 0)
            return pair[1];
    return otherwise;
}

const struct xml_element *xml_child(const struct xml_element *element, const char *name)
{
    for (guint i = 0; i < element->children->len; i++)
        if (g_str_equal(((const struct xml_element *)element->children->pdata[i])->name, name))
            return element->children->pdata[i];
    return NULL;
}

struct source *xml_content(const struct xml_element *element)
{
    return source_of_ranges((const struct byte_range *)element->content->data, element->content->len);
}

char *xml_text(const struct xml_element *element)
{
    g_autoptr(Source) content = xml_content(element);
    size_t size = MIN(content->size, 1 << 16);
    char *text = g_malloc0(size + 1);
    source_read_once(content, 0, size, text, NULL);
    return g_strstrip(text);
}

int xml_integers(const char *text, int64_t *values, int most)
{
    int count = 0;
    for (char *end; *(text += strspn(text, " \t\r\n")); text = end) {
        errno = 0;
        int64_t value = g_ascii_strtoll(text, &end, 10);
        if (end == text || errno || count == most)
            return -1;
        values[count++] = value;
    }
    return count;
}
