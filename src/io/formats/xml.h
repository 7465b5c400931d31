/* An XML file as a tree. Long runs of text, which are the data, stay in the file. */
#pragma once

#include "io/source.h"

struct xml_element {
    char *name;
    char **attributes; /* names and values in turn, and then NULL */
    GPtrArray *children;
    GArray *content; /* struct byte_range: the text that stands directly within it */
};

struct xml_document {
    struct source *file;
    struct xml_element *root;
    uint64_t end; /* of what was parsed */
};

/* Stops after the start tag of an element named `last`, unless that is NULL, as what follows need not be XML.
 */
struct xml_document *xml_parse(const char *path, const char *last, GError **error);
void xml_document_free(struct xml_document *document);
typedef struct xml_document XmlDocument;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(XmlDocument, xml_document_free)

/* Whatever its case. `otherwise` stands for one that is absent. */
const char *xml_attribute(const struct xml_element *element, const char *name, const char *otherwise);
/* The first child of this name, or NULL. */
const struct xml_element *xml_child(const struct xml_element *element, const char *name);
struct source *xml_content(const struct xml_element *element);
/* The content, trimmed, and cut off after 64 KiB. Free with g_free. */
char *xml_text(const struct xml_element *element);
/* Reads the whole numbers of a list such as "0 7 0 5". Returns how many there are, or -1 if there are more
 * than `most` or something else stands among them. */
int xml_integers(const char *text, int64_t *values, int most);
