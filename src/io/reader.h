/* A reader gives any box of one array, with the elements as they are stored. It is the one interface to all
 * formats: a format makes readers, a view (view.h, mosaic.h) makes a reader of others, and `diff` and
 * `dataset()` know nothing else.
 *
 * Readers count their references, and a function that takes a reader or a type adds a reference of its own.
 * Several threads may read at once, each with its cursor. The message of an error continues a sentence that
 * begins with the array's name: "is cut short". */
#pragma once

#include "io/box.h"
#include "io/datatype.h"
#include "io/source.h"

struct reader;

struct reader_methods {
    /* As reader_fetch. */
    const uint8_t *(*fetch)(const struct reader *reader, struct cursor *cursor, const struct box *box,
                            uint8_t *out, GError **error);
    /* As reader_written_parts; may be NULL. */
    GArray *(*written_parts)(const struct reader *reader);
    void (*clear)(struct reader *reader);
};

/* How an array is stored, as far as it bears on which boxes are cheap to read. */
struct storage {
    bool chunked; /* it is read in whole chunks, of the shape `chunk` */
    bool compressed;
    bool sequential;     /* it must be read in order, by one thread */
    bool hidden_chunks;  /* it may have chunks, of unknown shape */
    bool indivisible;    /* it can only be read whole */
    double bytes_behind; /* about how many an element points to */
    hsize_t chunk[H5S_MAX_RANK];
};

enum { MAX_MARKERS = 4 };

/* The values that mark a point as missing. */
struct markers {
    int count;
    struct number value[MAX_MARKERS];
};

/* What a file says about the values of an array. */
struct meaning {
    struct markers missing;
    const char **axes;  /* an interned name for each axis, or NULL; the reader owns the list */
    bool is_netcdf;     /* NetCDF's default fill value marks a missing float too */
    bool is_unpacked;   /* the file holds counts, which a scale and an offset have made into these values */
    bool is_untyped;    /* the file is text, so that an integer may stand for a float */
    bool is_shapeless;  /* the file has no shapes, so that any of the same volume will do */
    bool is_pickled;    /* it is the bytes of Python objects, which are not understood */
    uint64_t gap_count; /* points that are no part of the data, such as those outside a refined patch */
};

/* A file other than the main one that holds data of an array. */
struct part_file {
    const char *path; /* interned */
    bool has_absolute_name;
};

/* Each kind of reader is a struct that begins with this one. */
struct reader {
    const struct reader_methods *methods;
    uint64_t serial;
    struct datatype *type;
    struct box whole; /* starts at zero */
    bool null;        /* the array has no elements and no shape, as HDF5 allows */
    struct storage storage;
    struct meaning meaning;
    GArray *part_files; /* struct part_file; may be NULL */
};

void *reader_new(size_t struct_size, const struct reader_methods *methods, struct datatype *type,
                 const struct box *whole);
struct reader *reader_ref(struct reader *reader);
void reader_unref(struct reader *reader);
typedef struct reader Reader;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_unref)

/* Sets `*size` to the bytes of an array. Fails for more than 2^63, so that no later product overflows. */
bool array_size(const struct datatype *type, const struct box *whole, uint64_t *size, GError **error);
void reader_name_axis(struct reader *reader, int axis, const char *name);
void reader_add_part_file(struct reader *reader, struct part_file file);
/* Gives a view the meaning and the part files of the reader below it. Axes keep their names if `same_axes`.
 */
void reader_inherit(struct reader *view, const struct reader *below, bool same_axes);

/* Returns the elements of a box that is not empty, in C order, or NULL on failure. They lie in `out`, which
 * has room for them, or else in the cursor, until its next use. */
const uint8_t *reader_fetch(const struct reader *reader, struct cursor *cursor, const struct box *box,
                            uint8_t *out, GError **error);
/* The same, with `buffer` made large enough to be `out`. */
const uint8_t *reader_read(const struct reader *reader, struct cursor *cursor, const struct box *box,
                           struct buffer *buffer, GError **error);
/* Puts all elements into `buffer`. */
bool reader_read_all(const struct reader *reader, struct buffer *buffer, GError **error);
/* If the written parts are few, and all else reads as one value, returns them (struct box); or else NULL. */
GArray *reader_written_parts(const struct reader *reader);
