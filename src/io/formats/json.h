/* The JSON in the headers of several formats. What is absent, or of the wrong kind, reads as NULL or as
 * empty. */
#pragma once

#include "io/catalog.h"

#include <json.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* These three fail unless the text is an object. */
json_object *json_parse(const char *text, size_t size, GError **error);
json_object *json_parse_range(struct byte_range range, GError **error);
json_object *json_parse_file(const char *path, GError **error);

json_object *json_member(const json_object *object, const char *name);
/* "" for anything but a string. */
const char *json_string(const json_object *value);
size_t json_length(const json_object *list);
json_object *json_item(const json_object *list, size_t index);
/* Returns false unless it is a list of up to 32 whole numbers that are not negative. */
bool json_shape(const json_object *list, struct box *shape);

/* A number, a list of numbers or strings, or a string. Anything else becomes its JSON text. */
struct reader *json_as_reader(json_object *value);
/* Adds each member of an object as an attribute of `owner`. */
void json_add_attributes(struct catalog *catalog, const char *owner, json_object *attributes);

/* To go through the members of an object, follow `next` from this one. */
struct lh_entry *json_first_member(const json_object *object);
