#include "diff/walk.h"

#include "diff/borrowing.h"
#include "error.h"
#include "io/sources.h"
#include "splitmix.h"

#include <string.h>

enum { MAX_DEPTH = 1000 };

struct visit {
    struct identity object[SIDES];
    bool by_reference;
    char name[];
};

enum errand_kind { PASS_OVER, FOLLOW_LINKS, FOLLOW_REFERENCES, VISIT_TYPES, SWEEP_STORE };

/* Work that is put off. */
struct errand {
    enum errand_kind kind;
    char *name;
    struct object object[SIDES]; /* the groups that hold the links; the types; or the stores */
    struct link link[SIDES];
    struct reference *reference[SIDES];
};

static guint hash_identity(struct identity identity)
{
    return (guint)((identity.address + identity.file) * GOLDEN_RATIO >> 32);
}

static bool same_object(const void *a, const void *b, int side)
{
    struct identity x = ((const struct visit *)a)->object[side], y = ((const struct visit *)b)->object[side];
    return x.address == y.address && x.file == y.file;
}

static guint hash_a(const void *visit)
{
    return hash_identity(((const struct visit *)visit)->object[A]);
}

static guint hash_b(const void *visit)
{
    return hash_identity(((const struct visit *)visit)->object[B]);
}

static guint hash_both(const void *visit)
{
    return 31 * hash_a(visit) + hash_b(visit);
}

static gboolean same_a(const void *a, const void *b)
{
    return same_object(a, b, A);
}

static gboolean same_b(const void *a, const void *b)
{
    return same_object(a, b, B);
}

static gboolean same_both(const void *a, const void *b)
{
    return same_object(a, b, A) && same_object(a, b, B);
}

/* Returns false for a pair that was met before. */
static bool visit(struct walk *walk, struct identity a, struct identity b, const char *name)
{
    const struct visit key = {{a, b}, walk->by_reference};
    if (g_hash_table_contains(walk->visits, &key))
        return false;
    size_t size = strlen(name) + 1;
    struct visit *entry = g_malloc(sizeof key + size);
    *entry = key;
    memcpy(entry->name, name, size);
    g_hash_table_add(walk->visits, entry);
    for (int side = A; side < SIDES; side++)
        if (!g_hash_table_contains(walk->reached[side], entry))
            g_hash_table_add(walk->reached[side], entry);
    return true;
}

static const struct visit *first_visit(const struct walk *walk, int side, struct identity identity)
{
    return g_hash_table_lookup(walk->reached[side], &(struct visit){{identity, identity}, false});
}

static struct errand *add_errand(GQueue *queue, enum errand_kind kind, const char *name,
                                 const struct object *held)
{
    struct errand *errand = g_new0(struct errand, 1);
    errand->kind = kind;
    errand->name = g_strdup(name);
    for (int side = A; held && side < SIDES; side++)
        errand->object[side] = object_copy(&held[side]);
    g_queue_push_tail(queue, errand);
    return errand;
}

static void errand_free(struct errand *errand)
{
    for (int side = A; side < SIDES; side++) {
        object_clear(&errand->object[side]);
        g_free(errand->link[side].name);
        reference_free(errand->reference[side]);
    }
    g_free(errand->name);
    g_free(errand);
}

void walk_fail(struct walk *walk, int side, const char *name, const char *what)
{
    diff_add_finding(walk->result, FINDING_ERROR, name, "%s: %s %s", walk->inputs->path[side], name, what);
}

static void fail_to_open(struct walk *walk, int side, const char *name)
{
    g_autoptr(GError) error = NULL;
    h5_fail(&error, "is damaged or needs a newer HDF5");
    walk_fail(walk, side, name, error->message);
}

bool walk_borrows(struct walk *walk, int side, const char *used, const char *name)
{
    if (g_hash_table_contains(walk->own_files[side], used))
        return false;
    if (!is_borrowed(used, walk->inputs->path[side], walk->inputs->path[!side])) {
        g_hash_table_add(walk->own_files[side], g_strdup(used));
        return false;
    }
    g_autofree char *what =
        g_strdup_printf("takes its data from %s, which is the other side's own; put its copy beside it, or "
                        "compare the two copies themselves",
                        used);
    walk_fail(walk, side, name, what);
    return true;
}

static bool link_borrows(struct walk *walk, int side, const struct object *group, const struct object *target,
                         const char *name)
{
    if (target->identity.file == group->identity.file)
        return false;
    g_autofree char *used = h5_file_path(target->id);
    return walk_borrows(walk, side, used, name);
}

void walk_queue_references(struct walk *walk, const char *name, struct reference *a, struct reference *b)
{
    struct errand *errand = add_errand(&walk->later, FOLLOW_REFERENCES, name, NULL);
    errand->reference[A] = a;
    errand->reference[B] = b;
}

void walk_queue_types(struct walk *walk, const char *name, hid_t a, hid_t b)
{
    struct object type[SIDES] = {{0}, {0}};
    if (H5Iinc_ref(a) > 0 && object_adopt(&type[A], a) && H5Iinc_ref(b) > 0 && object_adopt(&type[B], b)) {
        g_autofree char *type_name = g_strconcat(name, " (type)", NULL);
        add_errand(&walk->later, VISIT_TYPES, type_name, type);
    }
    object_clear(&type[A]);
    object_clear(&type[B]);
}

/* Paths are equal whatever slashes stand at their ends. */
static bool same_path(const char *a, const char *b)
{
    a += strspn(a, "/");
    b += strspn(b, "/");
    size_t length = common_prefix(a, strlen(a), b, strlen(b));
    return !a[length + strspn(a + length, "/")] && !b[length + strspn(b + length, "/")];
}

bool walk_names_path(const struct walk *walk, const GPtrArray *paths, const char *name)
{
    for (guint i = 0; paths && i < paths->len; i++)
        if (same_path(paths->pdata[i], name) || same_path(paths->pdata[i], name + strlen(walk->root)))
            return true;
    return false;
}

static void compare_groups(struct walk *walk, const struct object group[SIDES], const char *name, bool sweep);

static void compare_objects(struct walk *walk, const struct object object[SIDES], const char *name)
{
    if (object[A].type != object[B].type) {
        diff_add_finding(walk->result, FINDING_TYPE, name, "%s in A, %s in B", object_kind(&object[A]),
                         object_kind(&object[B]));
        return;
    }
    if (object[A].type == H5O_TYPE_DATASET)
        compare_datasets(walk, object, name);
    else if (object[A].type == H5O_TYPE_NAMED_DATATYPE)
        compare_named_types(walk, object, name);
    compare_attributes(walk, object, name);
    if (object[A].type == H5O_TYPE_GROUP)
        compare_groups(walk, object, name, false);
}

/* MATLAB and JLD2 keep there what their references and types lead to, numbered in the order of writing. */
static bool is_store(const struct walk *walk, const struct object object[SIDES], const char *name)
{
    static const char *const stores[] = {"/#refs#", "/_types", "/_refs", NULL};
    return walk->depth > 0 && object[A].type == H5O_TYPE_GROUP && object[B].type == H5O_TYPE_GROUP &&
           g_strv_contains(stores, name);
}

static void report_lost_links(struct walk *walk, const enum arrival arrival[SIDES], char *const way[SIDES],
                              const char *name)
{
    static const char *const lost[] = {[NO_SUCH_OBJECT] = "an object that is absent",
                                       [NO_SUCH_FILE] = "a file that is missing or unreadable"};
    int side = arrival[A] >= NO_SUCH_OBJECT ? A : B;
    bool both = side == A && arrival[B] >= NO_SUCH_OBJECT;
    if (walk->options->refuse_dangling || (arrival[A] == NO_SUCH_FILE && arrival[B] == NO_SUCH_FILE)) {
        g_autofree char *what = g_strdup_printf("is %s, which names %s", way[side], lost[arrival[side]]);
        walk_fail(walk, side, name, what);
    } else if (!both) {
        diff_add_finding(walk->result, FINDING_LINK, name, "in %c alone, %s names %s", "AB"[side], way[side],
                         lost[arrival[side]]);
    } else if (arrival[A] != arrival[B] || (walk->options->follow_links && !g_str_equal(way[A], way[B]))) {
        diff_add_finding(walk->result, FINDING_LINK, name, "in A, %s names %s; in B, %s names %s", way[A],
                         lost[arrival[A]], way[B], lost[arrival[B]]);
    }
}

static void follow_links(struct walk *walk, const struct object group[SIDES], const struct link link[SIDES],
                         const char *name)
{
    struct object target[SIDES] = {{0}, {0}};
    enum arrival arrival[SIDES] = {UNREADABLE, UNREADABLE};
    for (int side = A; side < SIDES; side++) {
        if ((arrival[side] = link_follow(&group[side], &link[side], &target[side])) == UNREADABLE) {
            fail_to_open(walk, side, name);
            break;
        }
    }
    if (target[A].id && target[B].id && !link_borrows(walk, A, &group[A], &target[A], name) &&
        !link_borrows(walk, B, &group[B], &target[B], name)) {
        /* A dataset is reported under each of its own names, but not again behind a link. */
        bool own_name = link[A].type == H5L_TYPE_HARD && link[B].type == H5L_TYPE_HARD;
        bool is_new = visit(walk, target[A].identity, target[B].identity, name);
        if (is_new && is_store(walk, target, name))
            add_errand(&walk->stores, SWEEP_STORE, name, target);
        else if (is_new || (own_name && target[A].type == H5O_TYPE_DATASET))
            compare_objects(walk, target, name);
    } else if (arrival[B] != UNREADABLE && !(target[A].id && target[B].id)) {
        g_autofree char *a = link_describe(&group[A], &link[A]), *b = link_describe(&group[B], &link[B]);
        report_lost_links(walk, arrival, (char *[]){a, b}, name);
    }
    object_clear(&target[A]);
    object_clear(&target[B]);
}

static void compare_links(struct walk *walk, const struct object group[SIDES], const struct link link[SIDES],
                          const char *name)
{
    if (link[A].type == H5L_TYPE_HARD && link[B].type == H5L_TYPE_HARD) {
        follow_links(walk, group, link, name);
        return;
    }
    if (!walk->options->follow_links) {
        g_autofree char *a = link_describe(&group[A], &link[A]), *b = link_describe(&group[B], &link[B]);
        if (!g_str_equal(a, b))
            diff_add_finding(walk->result, FINDING_LINK, name, "%s in A, %s in B", a, b);
        if (link[A].type == H5L_TYPE_HARD || link[B].type == H5L_TYPE_HARD)
            return;
    }
    struct errand *errand = add_errand(&walk->later, FOLLOW_LINKS, name, group);
    for (int side = A; side < SIDES; side++) {
        errand->link[side] = link[side];
        errand->link[side].name = g_strdup(link[side].name);
    }
}

/* With `sweep`, leaves out what has been reached in another way. */
static GArray *list_links(struct walk *walk, const struct object *group, int side, const char *name,
                          bool sweep)
{
    GArray *links = object_links(group);
    if (!links)
        fail_to_open(walk, side, name);
    guint kept = 0;
    for (guint i = 0; links && sweep && i < links->len; i++) {
        struct link *all = &g_array_index(links, struct link, 0), link = all[i];
        if (link.type != H5L_TYPE_HARD || !first_visit(walk, side, link_identity(group, &link))) {
            all[i] = all[kept];
            all[kept++] = link;
        }
    }
    return links && sweep ? g_array_set_size(links, kept) : links;
}

static void compare_member(struct walk *walk, const struct object group[SIDES], const struct link *a,
                           const struct link *b, const char *group_name)
{
    const struct link *link = a ? a : b;
    g_assert(link);
    g_autofree char *name =
        g_strconcat(g_str_equal(group_name, "/") ? "" : group_name, "/", link->name, NULL);
    if (any_glob_matches(walk->options->excluded, name) ||
        walk_names_path(walk, walk->options->excluded_paths, name)) {
        if (a && b && a->type == H5L_TYPE_HARD && b->type == H5L_TYPE_HARD) {
            struct errand *errand = add_errand(&walk->excluded, PASS_OVER, name, NULL);
            errand->object[A].identity = link_identity(&group[A], a);
            errand->object[B].identity = link_identity(&group[B], b);
        }
    } else if (a && b) {
        compare_links(walk, group, (struct link[]){*a, *b}, name);
    } else {
        g_autofree char *what = link_describe(&group[a ? A : B], link);
        diff_add_only_in(walk->result, a ? A : B, name, what);
    }
}

static void compare_groups(struct walk *walk, const struct object group[SIDES], const char *name, bool sweep)
{
    if (walk->depth == MAX_DEPTH) {
        g_autofree char *start = excerpt(name, strlen(name), 0);
        walk_fail(walk, A, start, "lies more than 1,000 groups deep");
        return;
    }
    g_autoptr(GArray) in_a = list_links(walk, &group[A], A, name, sweep);
    g_autoptr(GArray) in_b = in_a ? list_links(walk, &group[B], B, name, sweep) : NULL;
    walk->depth++;
    for (guint i = 0, j = 0; in_b && (i < in_a->len || j < in_b->len);) {
        const struct link *a = i < in_a->len ? &g_array_index(in_a, struct link, i) : NULL;
        const struct link *b = j < in_b->len ? &g_array_index(in_b, struct link, j) : NULL;
        int order = !a ? 1 : !b ? -1 : strcmp(a->name, b->name);
        i += order <= 0;
        j += order >= 0;
        compare_member(walk, group, order <= 0 ? a : NULL, order >= 0 ? b : NULL, name);
    }
    walk->depth--;
}

static const char *destination_text(const struct destination *destination)
{
    return destination->null ? "null" : destination->object.id ? destination->part : "broken";
}

static void follow_references(struct walk *walk, const struct errand *errand)
{
    struct destination a = reference_follow(errand->reference[A]), b = reference_follow(errand->reference[B]);
    if (!g_str_equal(destination_text(&a), destination_text(&b)))
        diff_add_finding(walk->result, FINDING_REFERENCE, errand->name,
                         "the reference is %s%s in A, %s%s in B", a.object.id ? "to " : "",
                         destination_text(&a), b.object.id ? "to " : "", destination_text(&b));
    else if (!a.null && !a.object.id)
        walk_fail(walk, A, errand->name, "is a reference that cannot be followed on either side");

    if (a.object.id && b.object.id) {
        const struct visit *in_a = first_visit(walk, A, a.object.identity);
        const struct visit *in_b = first_visit(walk, B, b.object.identity);
        bool both_named = in_a && in_b && !in_a->by_reference && !in_b->by_reference;
        const struct visit pair = {{a.object.identity, b.object.identity}, false};
        if (both_named && !g_hash_table_contains(walk->visits, &pair))
            diff_add_finding(walk->result, FINDING_REFERENCE, errand->name,
                             "the reference leads to %s in A, %s in B", in_a->name, in_b->name);
        else if (visit(walk, a.object.identity, b.object.identity, errand->name))
            compare_objects(walk, (struct object[]){a.object, b.object}, errand->name);
    }
    destination_clear(&a);
    destination_clear(&b);
}

static void run_errand(struct walk *walk, const struct errand *errand)
{
    const struct object *object = errand->object;
    walk->by_reference = errand->kind > FOLLOW_LINKS;
    switch (errand->kind) {
    case PASS_OVER: visit(walk, object[A].identity, object[B].identity, errand->name); break;
    case FOLLOW_LINKS: follow_links(walk, object, errand->link, errand->name); break;
    case FOLLOW_REFERENCES: follow_references(walk, errand); break;
    case VISIT_TYPES:
        if (visit(walk, object[A].identity, object[B].identity, errand->name))
            compare_attributes(walk, object, errand->name);
        break;
    case SWEEP_STORE:
        compare_attributes(walk, object, errand->name);
        compare_groups(walk, object, errand->name, true);
        break;
    }
}

static struct errand *next_errand(struct walk *walk)
{
    return g_queue_pop_head(walk->excluded.length ? &walk->excluded
                            : walk->later.length  ? &walk->later
                                                  : &walk->stores);
}

/* "/g/x" from "g//x/". */
static char *absolute_name(const char *object)
{
    return g_canonicalize_filename(object ? object + strspn(object, "/") : "", "/");
}

static bool open_root(struct walk *walk, int side, const char *name, struct object *root, struct link *link,
                      GError **error)
{
    const char *path = walk->inputs->path[side];
    g_auto(h5_id) file = h5_open(path, error);
    if (file < 0)
        return false;
    h5_bound_cache(file);
    if (!object_adopt(root, H5Oopen(file, "/", H5P_DEFAULT)))
        return h5_fail(error, "%s: damaged: its root group cannot be read", path);
    walk->is_netcdf |= H5Aexists(root->id, "_NCProperties") > 0;
    *link = (struct link){.name = (char *)name, .type = H5L_TYPE_HARD};
    if (g_str_equal(name, "/") || object_find_link(root, name, link))
        return true;
    g_autofree char *hint = h5_suggest(file, name);
    return fail(error, "%s has no object %s%s", path, name, hint);
}

bool diff_hdf5(const struct diff_inputs *inputs, const struct diff_options *options,
               struct diff_result *result, GError **error)
{
    g_autofree char *in_a = absolute_name(inputs->object[A]), *in_b = absolute_name(inputs->object[B]);
    g_autofree char *name = absolute_name(inputs->name ? inputs->name : in_a);
    g_autoptr(GHashTable) visits = g_hash_table_new_full(hash_both, same_both, g_free, NULL);
    g_autoptr(GHashTable) reached_a = g_hash_table_new(hash_a, same_a);
    g_autoptr(GHashTable) reached_b = g_hash_table_new(hash_b, same_b);
    g_autoptr(GHashTable) own_a = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) own_b = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct walk walk = {inputs,
                        options,
                        result,
                        name,
                        .visits = visits,
                        .reached = {reached_a, reached_b},
                        .own_files = {own_a, own_b}};
    struct object root[SIDES] = {{0}, {0}};
    struct link link[SIDES] = {{0}, {0}};
    g_autofree char *both = g_strdup_printf("%s or %s", inputs->path[A], inputs->path[B]);
    h5_guard(both);
    bool opened = open_root(&walk, A, in_a, &root[A], &link[A], error) &&
                  open_root(&walk, B, in_b, &root[B], &link[B], error);
    if (opened) {
        compare_links(&walk, root, link, name);
        for (struct errand *errand; (errand = next_errand(&walk)); errand_free(errand))
            run_errand(&walk, errand);
    }
    object_clear(&root[A]);
    object_clear(&root[B]);
    h5_guard(NULL);
    return opened;
}
