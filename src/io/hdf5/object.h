/* The objects and links of an HDF5 file, alike under every version of the library. */
#pragma once

#include "io/datatype.h"
#include "io/h5.h"

#if H5_VERSION_GE(1, 12, 0)
typedef H5O_token_t h5_token;
#else
typedef haddr_t h5_token;
#endif

/* The same for an object however it was reached, and after its file was closed and opened again. */
struct identity {
    uint64_t address;
    GQuark file; /* its real path */
};

struct object {
    hid_t id; /* 0: none */
    H5O_type_t type;
    struct identity identity;
    uint64_t attribute_count;
    int descriptor; /* of its file */
};

/* Takes `id` over. Returns false for a negative one, and leaves HDF5's error for h5_fail. */
bool object_adopt(struct object *object, hid_t id);
void object_clear(struct object *object);
/* Another handle, to be cleared in its turn. */
struct object object_copy(const struct object *object);
const char *object_kind(const struct object *object);

struct link {
    char *name;
    H5L_type_t type;
    h5_token token; /* of a hard link */
    size_t size;    /* of another link's value */
};

/* A group's links, sorted by name; NULL on failure. */
GArray *object_links(const struct object *group);
/* `path` is borrowed as the link's name. */
bool object_find_link(const struct object *group, const char *path, struct link *link);
/* Its attributes' names, sorted; NULL on failure. */
GPtrArray *object_attributes(const struct object *object);

struct identity link_identity(const struct object *group, const struct link *hard_link);
/* "a group", "a soft link to /x". Links that are not hard are equal if these are. Free with g_free. */
char *link_describe(const struct object *group, const struct link *link);

/* Whether it is an external link that names its file by an absolute path. */
bool link_is_absolute(const struct object *group, const struct link *link);

enum arrival {
    ARRIVED,
    NO_SUCH_OBJECT,
    NO_SUCH_FILE,
    UNREADABLE /* h5_fail has the cause */
};

enum arrival link_follow(const struct object *group, const struct link *link, struct object *target);

/* Where a reference leads: an object, and perhaps a region or an attribute of it. */
struct destination {
    bool null;
    struct object object; /* none when the reference is null or broken */
    char *part;           /* "the whole object", or which region or attribute */
};

bool reference_is_null(const struct datatype *type, const uint8_t *element);

/* A stored reference that outlives the buffer that it was read into. */
struct reference;
struct reference *reference_new(const struct object *holder, const struct datatype *type,
                                const uint8_t *element);
void reference_free(struct reference *reference);
struct destination reference_follow(struct reference *reference);
void destination_clear(struct destination *destination);
