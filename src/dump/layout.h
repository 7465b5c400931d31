/* Where each part of a record lies in a dump. The writer and the reader both follow these tables. */
#pragma once

#include "io/h5.h"
#include "result/record.h"

#define DUMP_MARK "fpcompare dump"
enum { DUMP_VERSION = 1 };

enum field_kind {
    FIELD_TEXT,     /* char *: an attribute, absent for NULL */
    FIELD_TEXTS,    /* GPtrArray *: an attribute with one dimension */
    FIELD_FLAG,     /* bool, stored as 0 or 1 */
    FIELD_UNSIGNED, /* unsigned */
    FIELD_COUNT,    /* uint64_t */
    FIELD_INT,      /* int */
    FIELD_REAL,     /* double */
    FIELD_CHOICE,   /* an enum, stored by name */
    FIELD_STATS,    /* struct stats, without its witnesses: one compound attribute */
    FIELD_LIST,     /* GArray *: a group of groups named 0, 1, ... */
};

/* A member of a struct. Lists of these end with {0}. */
struct dump_field {
    const char *name;
    enum field_kind kind;
    bool is_optional; /* the first release did not write it, so a dump may lack it */
    size_t offset;
    const char *(*choice_name)(unsigned value); /* NULL past the last value */
    const struct dump_field *members;           /* of a list's entries */
    void *(*append)(void *owner);               /* adds an empty entry to the list */
};

extern const struct dump_field record_fields[];

/* The datasets of an array: /GROUP/NAME, all of the array's shape. */
struct dump_part {
    const char *group;
    size_t offset;          /* of the pointer in struct recorded_array */
    enum element_type type; /* ELEMENT_TYPE_COUNT: the array's own */
};

enum { PART_COUNT = 8 };
extern const struct dump_part array_parts[PART_COUNT];

enum element_type part_type(const struct dump_part *part, const struct recorded_array *array);
/* Free it with g_free. */
char *layout_dataset_path(const char *group, const char *array_name);
/* The type of a struct growth_sample in memory. */
hid_t layout_growth_type(void);
/* Likewise of a struct stats. */
hid_t layout_stats_type(void);
