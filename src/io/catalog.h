/* A catalog lists the arrays and attributes of a file by name, whatever its format. Names are paths as in
 * HDF5:
 * "/fields/u" is an array, "/fields/u@units" its attribute, and "/@title" one of the whole file. */
#pragma once

#include "io/reader.h"

/* The name of the one array in a format that has no names. */
#define LONE_ARRAY "/array"

/* Makes the reader of an entry, where that costs too much to be done for all of them at once. */
typedef struct reader *entry_opener(const void *data, GError **error);

struct catalog_entry {
    char *name;
    const char *attribute; /* the part of `name` after the @; NULL for an array */
    entry_opener *open;
    void *data;
    GDestroyNotify free_data;
    struct part_file file; /* that it was listed from, unless that is the main one */
};

struct catalog {
    GPtrArray *entries;  /* struct catalog_entry, in the order of the file */
    GHashTable *by_name; /* name -> struct catalog_entry */
    GPtrArray *notes;    /* sentences on what is left out */
    const struct file_format *format;
    bool is_lone; /* its one array has no name of its own */

    /* While a file that the main one names is being listed: */
    GString *prefix; /* of the names that are added */
    struct part_file file;
    GPtrArray *open_files; /* real paths of those that lead to it, to catch a loop */
};

struct catalog *catalog_new(void);
void catalog_free(struct catalog *catalog);
typedef struct catalog Catalog;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_free)

/* Adds the array `name`, or with an `attribute` that attribute of it. A name that is taken gets a number.
 * Takes `data` over. */
void catalog_add_lazily(struct catalog *catalog, const char *name, const char *attribute, entry_opener *open,
                        void *data, GDestroyNotify free_data);
/* Takes `reader` over. If it is NULL, takes `*error` over, which opening the entry will give. */
void catalog_add(struct catalog *catalog, const char *name, const char *attribute, struct reader *reader,
                 GError **error);
/* Adds an attribute that was given as text: as numbers if it is a list of them, and otherwise as a string. */
void catalog_add_text(struct catalog *catalog, const char *name, const char *attribute, const char *text);
void catalog_add_note(struct catalog *catalog, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Returns a new reference, or NULL on failure. */
struct reader *entry_open(const struct catalog_entry *entry, GError **error);
/* The name of the array or group that an attribute belongs to. Free with g_free. */
char *entry_owner(const struct catalog_entry *entry);
/* The array with this path, or else the only one whose path ends with it, or else NULL. */
const struct catalog_entry *catalog_find(const struct catalog *catalog, const char *name);
/* As suggest(), among the arrays, or else names a few of them. */
char *catalog_suggest(const struct catalog *catalog, const char *name);

/* The path of the file that `naming_path` calls `name`. Free with g_free. */
char *path_of_part(const char *naming_path, const char *name);
