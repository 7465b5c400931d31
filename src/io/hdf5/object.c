#include "io/hdf5/object.h"

#include "io/hdf5/parts.h"

#include <stdlib.h>
#include <string.h>

#if H5_VERSION_GE(1, 12, 0)
typedef H5O_info2_t object_info;
typedef H5L_info2_t link_info;
#define TOKEN_OF_OBJECT(info) ((info).token)
#define TOKEN_OF_LINK(info) ((info).u.token)
#define get_object_info H5Oget_info3
#define get_link_info H5Lget_info2
#define iterate_links H5Literate2
#define open_by_token H5Oopen_by_token
#else
typedef H5O_info_t object_info;
typedef H5L_info_t link_info;
#define TOKEN_OF_OBJECT(info) ((info).addr)
#define TOKEN_OF_LINK(info) ((info).u.address)
#define get_object_info H5Oget_info2
#define get_link_info H5Lget_info
#define iterate_links H5Literate
#define open_by_token H5Oopen_by_addr
#endif

/* HDF5 1.10 crashes when it iterates over a link or an attribute that it cannot decode. A search that comes
 * first meets the same one, and fails cleanly. */
#define NO_SUCH_NAME "\001"

/* The token of a native file begins with the object's address. */
static uint64_t address_of(h5_token token)
{
    uint64_t address;
    memcpy(&address, &token, sizeof address);
    return address;
}

/* HDF5 numbers each opening of a file, and never uses a number again. */
static void note_file(struct object *object, unsigned long number)
{
    static struct {
        unsigned long number;
        GQuark path;
        int descriptor;
    } known[16];
    __auto_type file = &known[number % G_N_ELEMENTS(known)];
    if (!file->path || file->number != number) {
        g_auto(h5_id) id = H5Iget_file_id(object->id);
        g_autofree char *path = h5_file_path(id);
        char *real = realpath(path, NULL);
        void *handle = NULL;
        H5Fget_vfd_handle(id, H5P_DEFAULT, &handle);
        file->number = number;
        file->path = g_quark_from_string(real ? real : path);
        file->descriptor = handle ? *(int *)handle : -1;
        free(real);
    }
    object->identity.file = file->path;
    object->descriptor = file->descriptor;
}

bool object_adopt(struct object *object, hid_t id)
{
    *object = (struct object){0};
    object_info info;
    if (id < 0)
        return false;
    if (get_object_info(id, &info, H5O_INFO_BASIC | H5O_INFO_NUM_ATTRS) < 0) {
        h5_release(id);
        return false;
    }
    *object = (struct object){id, info.type, {address_of(TOKEN_OF_OBJECT(info)), 0}, info.num_attrs, -1};
    note_file(object, info.fileno);
    return true;
}

void object_clear(struct object *object)
{
    h5_release(object->id);
    object->id = 0;
}

struct object object_copy(const struct object *object)
{
    H5Iinc_ref(object->id);
    return *object;
}

const char *object_kind(const struct object *object)
{
    return object->type == H5O_TYPE_GROUP     ? "a group"
           : object->type == H5O_TYPE_DATASET ? "a dataset"
                                              : "a type";
}

static struct link link_from(char *name, const link_info *info)
{
    struct link link = {.name = name, .type = info->type};
    if (info->type == H5L_TYPE_HARD)
        link.token = TOKEN_OF_LINK(*info);
    else
        link.size = info->u.val_size;
    return link;
}

static herr_t add_link(hid_t group G_GNUC_UNUSED, const char *name, const link_info *info, void *links)
{
    struct link link = link_from(g_strdup(name), info);
    g_array_append_val(links, link);
    return 0;
}

static void clear_link(void *link)
{
    g_free(((struct link *)link)->name);
}

/* For names, and for links, which begin with theirs. */
static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GArray *object_links(const struct object *group)
{
    enum { LARGE_GROUP = 500 };
    g_autoptr(GArray) links = g_array_new(false, false, sizeof(struct link));
    g_array_set_clear_func(links, clear_link);
    if (H5Lexists(group->id, NO_SUCH_NAME, H5P_DEFAULT) < 0 ||
        iterate_links(group->id, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, add_link, links) < 0)
        return NULL;
    /* The heap of a large group's names has made the cache grow, and is not needed again. */
    if (links->len > LARGE_GROUP) {
        g_auto(h5_id) file = H5Iget_file_id(group->id);
        h5_bound_cache(file);
    }
    g_array_sort(links, by_name);
    return g_steal_pointer(&links);
}

/* By default HDF5 takes a chain of more than 16 links for a loop, which leads to nothing. */
static hid_t patient_access(void)
{
    enum { LONGEST_CHAIN = 1000 };
    static hid_t access;
    if (!access) {
        access = H5Pcreate(H5P_LINK_ACCESS);
        H5Pset_nlinks(access, LONGEST_CHAIN);
    }
    return access;
}

bool object_find_link(const struct object *group, const char *path, struct link *link)
{
    link_info info;
    if (get_link_info(group->id, path, &info, patient_access()) < 0)
        return false;
    *link = link_from((char *)path, &info);
    return true;
}

static herr_t add_name(hid_t object G_GNUC_UNUSED, const char *name, const H5A_info_t *info G_GNUC_UNUSED,
                       void *names)
{
    g_ptr_array_add(names, g_strdup(name));
    return 0;
}

GPtrArray *object_attributes(const struct object *object)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (object->attribute_count &&
        (H5Aexists(object->id, NO_SUCH_NAME) < 0 ||
         H5Aiterate2(object->id, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, add_name, names) < 0))
        return NULL;
    g_ptr_array_sort(names, by_name);
    return g_steal_pointer(&names);
}

struct identity link_identity(const struct object *group, const struct link *hard_link)
{
    return (struct identity){address_of(hard_link->token), group->identity.file};
}

/* Returns the memory that `file` and `path` point into. */
static char *read_link(const struct object *group, const struct link *link, const char **file,
                       const char **path)
{
    char *value = g_malloc0(link->size + 1);
    H5Lget_val(group->id, link->name, value, link->size, patient_access());
    *file = "";
    *path = value;
    if (link->type == H5L_TYPE_EXTERNAL)
        H5Lunpack_elink_val(value, link->size, NULL, file, path);
    return value;
}

char *link_describe(const struct object *group, const struct link *link)
{
    if (link->type == H5L_TYPE_HARD) {
        struct object target = {0};
        const char *kind = link_follow(group, link, &target) == ARRIVED ? object_kind(&target) : "an object";
        object_clear(&target);
        return g_strdup(kind);
    }
    if (link->type != H5L_TYPE_SOFT && link->type != H5L_TYPE_EXTERNAL)
        return g_strdup_printf("a link of the user-defined class %d", link->type);
    const char *file, *path;
    G_GNUC_UNUSED g_autofree char *value = read_link(group, link, &file, &path);
    return link->type == H5L_TYPE_SOFT ? g_strdup_printf("a soft link to %s", path)
                                       : g_strdup_printf("an external link to %s:%s", file, path);
}

bool link_is_absolute(const struct object *group, const struct link *link)
{
    if (link->type != H5L_TYPE_EXTERNAL)
        return false;
    const char *file, *path;
    G_GNUC_UNUSED g_autofree char *value = read_link(group, link, &file, &path);
    return g_path_is_absolute(file);
}

static herr_t note_failure(unsigned depth, const H5E_error2_t *entry, void *data)
{
    enum arrival *arrival = data;
    if (entry->min_num == H5E_CANTOPENFILE)
        *arrival = NO_SUCH_FILE;
    else if (depth == 0 && (entry->min_num == H5E_NOTFOUND || entry->min_num == H5E_NLINKS ||
                            entry->min_num == H5E_NOTREGISTERED))
        *arrival = NO_SUCH_OBJECT;
    return 0;
}

enum arrival link_follow(const struct object *group, const struct link *link, struct object *target)
{
    if (link->type == H5L_TYPE_HARD) {
        /* A name with slashes may lead through an external link, into another file's addresses. */
        hid_t id = strchr(link->name, '/') ? H5Oopen(group->id, link->name, patient_access())
                                           : open_by_token(group->id, link->token);
        return object_adopt(target, id) ? ARRIVED : UNREADABLE;
    }
    if (object_adopt(target, H5Oopen(group->id, link->name, patient_access())))
        return ARRIVED;
    enum arrival arrival = UNREADABLE;
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_failure, &arrival);
    return arrival;
}
