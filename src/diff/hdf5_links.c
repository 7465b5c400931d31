/* Goes through the groups of two HDF5 files side by side. Hard links are followed at once. Other links and
 * references are put off until all that has a plain name is done, so that an object is reported under its own
 * name, and each pair of objects is compared once, however links and references loop. */
#include "diff/hdf5.h"

#include "base/error.h"
#include "base/splitmix.h"
#include "diff/part_files.h"
#include "diff/traversal.h"
#include "io/hdf5/dataset.h"
#include "io/hdf5/parts.h"
#include "io/hdf5/variable.h"

#include <string.h>

enum { MAX_DEPTH = 1000 };

struct visited_pair {
    struct identity object[SIDES];
    bool by_reference;
    char name[];
};

enum task_kind { PASS_OVER, FOLLOW_LINKS, FOLLOW_REFERENCES, VISIT_TYPES, VISIT_STORE };

/* Work that is put off. */
struct task {
    enum task_kind kind;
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
    struct identity x = ((const struct visited_pair *)a)->object[side],
                    y = ((const struct visited_pair *)b)->object[side];
    return x.address == y.address && x.file == y.file;
}

static guint hash_a(const void *visit)
{
    return hash_identity(((const struct visited_pair *)visit)->object[A]);
}

static guint hash_b(const void *visit)
{
    return hash_identity(((const struct visited_pair *)visit)->object[B]);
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
static bool visit(struct traversal *traversal, struct identity a, struct identity b, const char *name)
{
    const struct visited_pair key = {{a, b}, traversal->by_reference};
    if (g_hash_table_contains(traversal->visits, &key))
        return false;
    size_t size = strlen(name) + 1;
    struct visited_pair *entry = g_malloc(sizeof key + size);
    *entry = key;
    memcpy(entry->name, name, size);
    g_hash_table_add(traversal->visits, entry);
    for (int side = A; side < SIDES; side++)
        if (!g_hash_table_contains(traversal->reached[side], entry))
            g_hash_table_add(traversal->reached[side], entry);
    return true;
}

static const struct visited_pair *first_visit(const struct traversal *traversal, int side,
                                              struct identity identity)
{
    return g_hash_table_lookup(traversal->reached[side], &(struct visited_pair){{identity, identity}, false});
}

static struct task *defer(GQueue *queue, enum task_kind kind, const char *name, const struct object *held)
{
    struct task *task = g_new0(struct task, 1);
    task->kind = kind;
    task->name = g_strdup(name);
    for (int side = A; held && side < SIDES; side++)
        task->object[side] = object_copy(&held[side]);
    g_queue_push_tail(queue, task);
    return task;
}

static void task_free(struct task *task)
{
    for (int side = A; side < SIDES; side++) {
        object_clear(&task->object[side]);
        g_free(task->link[side].name);
        reference_free(task->reference[side]);
    }
    g_free(task->name);
    g_free(task);
}

static void fail_to_open(struct traversal *traversal, int side, const char *name)
{
    g_autoptr(GError) error = NULL;
    h5_fail(&error, "is damaged or needs a newer HDF5");
    comparison_fail(traversal->comparison, side, name, error->message);
}

/* Returns false if a link leads to a file that must not be read for its side. */
static bool check_linked_files(struct traversal *traversal, const struct object group[SIDES],
                               const struct link link[SIDES], const struct object target[SIDES],
                               const char *name)
{
    g_autoptr(GArray) in_a = g_array_new(false, false, sizeof(struct part_file));
    g_autoptr(GArray) in_b = g_array_new(false, false, sizeof(struct part_file));
    for (int side = A; side < SIDES; side++) {
        if (target[side].identity.file == group[side].identity.file)
            continue;
        g_autofree char *path = h5_file_path(target[side].id);
        struct part_file file = {g_intern_string(path), link_is_absolute(&group[side], &link[side])};
        g_array_append_val(side == A ? in_a : in_b, file);
    }
    return check_part_files(traversal->comparison, (const GArray *[]){in_a, in_b}, name);
}

/* Whether --only picks what a link leads to, or anything below it. */
static bool leads_to_picked(const struct traversal *traversal, const struct object *group,
                            const struct link *link, const char *name, int depth)
{
    enum { DEEPEST = 32 }; /* links can form a loop */
    if (diff_picks(traversal->comparison->options, name, NULL) || depth == DEEPEST)
        return true;
    struct object target = {0};
    enum arrival arrival = link_follow(group, link, &target);
    bool is_picked = arrival != ARRIVED && arrival != NO_SUCH_OBJECT;
    if (target.id && target.type == H5O_TYPE_DATASET) {
        g_autoptr(Reader) reader = h5_open_dataset(&target, NULL);
        is_picked = reader && diff_picks(traversal->comparison->options, name, reader->type);
    }
    g_autoptr(GArray) links = target.id && target.type == H5O_TYPE_GROUP ? object_links(&target) : NULL;
    for (guint i = 0; links && !is_picked && i < links->len; i++) {
        const struct link *inner = &g_array_index(links, struct link, i);
        g_autofree char *inner_name = g_strconcat(name, "/", inner->name, NULL);
        is_picked = leads_to_picked(traversal, &target, inner, inner_name, depth + 1);
    }
    object_clear(&target);
    return is_picked;
}

void defer_references(struct traversal *traversal, const char *name, struct reference *a, struct reference *b)
{
    struct task *task = defer(&traversal->later, FOLLOW_REFERENCES, name, NULL);
    task->reference[A] = a;
    task->reference[B] = b;
}

void defer_types(struct traversal *traversal, const char *name, hid_t a, hid_t b)
{
    struct object type[SIDES] = {{0}, {0}};
    if (H5Iinc_ref(a) > 0 && object_adopt(&type[A], a) && H5Iinc_ref(b) > 0 && object_adopt(&type[B], b)) {
        g_autofree char *type_name = g_strconcat(name, " (type)", NULL);
        defer(&traversal->later, VISIT_TYPES, type_name, type);
    }
    object_clear(&type[A]);
    object_clear(&type[B]);
}

bool traversal_names_path(const struct traversal *traversal, const GPtrArray *paths, const char *name)
{
    return paths && (any_path_equals(paths, name) || any_path_equals(paths, name + strlen(traversal->root)));
}

static void compare_groups(struct traversal *traversal, const struct object group[SIDES], const char *name,
                           bool only_unreached);

static void compare_objects(struct traversal *traversal, const struct object object[SIDES], const char *name)
{
    if (object[A].type != object[B].type) {
        diff_add_finding(traversal->comparison->result, FINDING_TYPE, name, "%s in A, %s in B",
                         object_kind(&object[A]), object_kind(&object[B]));
        return;
    }
    bool is_unpacked = false;
    if (object[A].type == H5O_TYPE_DATASET)
        compare_datasets(traversal, object, name, &is_unpacked);
    else if (object[A].type == H5O_TYPE_NAMED_DATATYPE)
        compare_named_types(traversal, object, name);
    compare_attributes(traversal, object, name, is_unpacked);
    if (object[A].type == H5O_TYPE_GROUP)
        compare_groups(traversal, object, name, false);
}

/* MATLAB and JLD2 keep there what their references and types lead to, numbered in the order of writing. */
static bool is_store(const struct traversal *traversal, const struct object object[SIDES], const char *name)
{
    static const char *const stores[] = {"/#refs#", "/_types", "/_refs", NULL};
    return traversal->depth > 0 && object[A].type == H5O_TYPE_GROUP && object[B].type == H5O_TYPE_GROUP &&
           g_strv_contains(stores, name);
}

static void report_lost_links(struct traversal *traversal, const enum arrival arrival[SIDES],
                              char *const way[SIDES], const char *name)
{
    static const char *const lost[] = {[NO_SUCH_OBJECT] = "an object that is absent",
                                       [NO_SUCH_FILE] = "a file that is missing or unreadable"};
    int side = arrival[A] >= NO_SUCH_OBJECT ? A : B;
    bool both = side == A && arrival[B] >= NO_SUCH_OBJECT;
    if (traversal->comparison->options->refuse_dangling ||
        (arrival[A] == NO_SUCH_FILE && arrival[B] == NO_SUCH_FILE)) {
        g_autofree char *what = g_strdup_printf("is %s, which names %s", way[side], lost[arrival[side]]);
        comparison_fail(traversal->comparison, side, name, what);
    } else if (!both) {
        diff_add_finding(traversal->comparison->result, FINDING_LINK, name, "in %c alone, %s names %s",
                         "AB"[side], way[side], lost[arrival[side]]);
    } else if (arrival[A] != arrival[B] ||
               (traversal->comparison->options->follow_links && !g_str_equal(way[A], way[B]))) {
        diff_add_finding(traversal->comparison->result, FINDING_LINK, name,
                         "in A, %s names %s; in B, %s names %s", way[A], lost[arrival[A]], way[B],
                         lost[arrival[B]]);
    }
}

static void follow_links(struct traversal *traversal, const struct object group[SIDES],
                         const struct link link[SIDES], const char *name)
{
    struct object target[SIDES] = {{0}, {0}};
    enum arrival arrival[SIDES] = {UNREADABLE, UNREADABLE};
    for (int side = A; side < SIDES; side++) {
        if ((arrival[side] = link_follow(&group[side], &link[side], &target[side])) == UNREADABLE) {
            fail_to_open(traversal, side, name);
            break;
        }
    }
    const bool is_in_own_files = target[A].identity.file == group[A].identity.file &&
                                 target[B].identity.file == group[B].identity.file;
    if (target[A].id && target[B].id &&
        (is_in_own_files || check_linked_files(traversal, group, link, target, name))) {
        /* A dataset is reported under each of its own names, but not again behind a link. */
        bool own_name = link[A].type == H5L_TYPE_HARD && link[B].type == H5L_TYPE_HARD;
        bool is_new = visit(traversal, target[A].identity, target[B].identity, name);
        if (is_new && is_store(traversal, target, name))
            defer(&traversal->stores, VISIT_STORE, name, target);
        else if (is_new || (own_name && target[A].type == H5O_TYPE_DATASET))
            compare_objects(traversal, target, name);
    } else if (arrival[B] != UNREADABLE && !(target[A].id && target[B].id)) {
        g_autofree char *a = link_describe(&group[A], &link[A]), *b = link_describe(&group[B], &link[B]);
        report_lost_links(traversal, arrival, (char *[]){a, b}, name);
    }
    object_clear(&target[A]);
    object_clear(&target[B]);
}

static void compare_links(struct traversal *traversal, const struct object group[SIDES],
                          const struct link link[SIDES], const char *name)
{
    if (link[A].type == H5L_TYPE_HARD && link[B].type == H5L_TYPE_HARD) {
        follow_links(traversal, group, link, name);
        return;
    }
    if (!traversal->comparison->options->follow_links) {
        g_autofree char *a = link_describe(&group[A], &link[A]), *b = link_describe(&group[B], &link[B]);
        if (!g_str_equal(a, b))
            diff_add_finding(traversal->comparison->result, FINDING_LINK, name, "%s in A, %s in B", a, b);
        if (link[A].type == H5L_TYPE_HARD || link[B].type == H5L_TYPE_HARD)
            return;
    }
    struct task *task = defer(&traversal->later, FOLLOW_LINKS, name, group);
    for (int side = A; side < SIDES; side++) {
        task->link[side] = link[side];
        task->link[side].name = g_strdup(link[side].name);
    }
}

/* With `only_unreached`, leaves out what has been reached in another way. */
static GArray *list_links(struct traversal *traversal, const struct object *group, int side, const char *name,
                          bool only_unreached)
{
    GArray *links = object_links(group);
    if (!links)
        fail_to_open(traversal, side, name);
    guint kept = 0;
    for (guint i = 0; links && only_unreached && i < links->len; i++) {
        struct link *all = &g_array_index(links, struct link, 0), link = all[i];
        if (link.type != H5L_TYPE_HARD || !first_visit(traversal, side, link_identity(group, &link))) {
            all[i] = all[kept];
            all[kept++] = link;
        }
    }
    return links && only_unreached ? g_array_set_size(links, kept) : links;
}

static void compare_member(struct traversal *traversal, const struct object group[SIDES],
                           const struct link *a, const struct link *b, const char *group_name)
{
    const struct link *link = a ? a : b;
    g_assert(link);
    g_autofree char *name =
        g_strconcat(g_str_equal(group_name, "/") ? "" : group_name, "/", link->name, NULL);
    if (any_glob_matches(traversal->comparison->options->excluded, name) ||
        traversal_names_path(traversal, traversal->comparison->options->excluded_paths, name)) {
        if (a && b && a->type == H5L_TYPE_HARD && b->type == H5L_TYPE_HARD) {
            struct task *task = defer(&traversal->excluded, PASS_OVER, name, NULL);
            task->object[A].identity = link_identity(&group[A], a);
            task->object[B].identity = link_identity(&group[B], b);
        }
    } else if (traversal->comparison->options->only &&
               !(a && leads_to_picked(traversal, &group[A], a, name, 0)) &&
               !(b && leads_to_picked(traversal, &group[B], b, name, 0))) {
        return;
    } else if (a && b) {
        compare_links(traversal, group, (struct link[]){*a, *b}, name);
    } else {
        g_autofree char *what = link_describe(&group[a ? A : B], link);
        diff_add_only_in(traversal->comparison->result, a ? A : B, name, what);
    }
}

static void compare_groups(struct traversal *traversal, const struct object group[SIDES], const char *name,
                           bool only_unreached)
{
    if (traversal->depth == MAX_DEPTH) {
        g_autofree char *start = excerpt(name, strlen(name), 0);
        comparison_fail(traversal->comparison, A, start, "lies more than 1,000 groups deep");
        return;
    }
    g_autoptr(GArray) in_a = list_links(traversal, &group[A], A, name, only_unreached);
    g_autoptr(GArray) in_b = in_a ? list_links(traversal, &group[B], B, name, only_unreached) : NULL;
    traversal->depth++;
    for (guint i = 0, j = 0; in_b && (i < in_a->len || j < in_b->len);) {
        const struct link *a = i < in_a->len ? &g_array_index(in_a, struct link, i) : NULL;
        const struct link *b = j < in_b->len ? &g_array_index(in_b, struct link, j) : NULL;
        int order = !a ? 1 : !b ? -1 : strcmp(a->name, b->name);
        i += order <= 0;
        j += order >= 0;
        compare_member(traversal, group, order <= 0 ? a : NULL, order >= 0 ? b : NULL, name);
    }
    traversal->depth--;
}

static const char *destination_text(const struct destination *destination)
{
    return destination->null ? "null" : destination->object.id ? destination->part : "broken";
}

static void follow_references(struct traversal *traversal, const struct task *task)
{
    struct destination a = reference_follow(task->reference[A]), b = reference_follow(task->reference[B]);
    if (!g_str_equal(destination_text(&a), destination_text(&b)))
        diff_add_finding(traversal->comparison->result, FINDING_REFERENCE, task->name,
                         "the reference is %s%s in A, %s%s in B", a.object.id ? "to " : "",
                         destination_text(&a), b.object.id ? "to " : "", destination_text(&b));
    else if (!a.null && !a.object.id)
        comparison_fail(traversal->comparison, A, task->name,
                        "is a reference that cannot be followed on either side");

    if (a.object.id && b.object.id) {
        const struct visited_pair *in_a = first_visit(traversal, A, a.object.identity);
        const struct visited_pair *in_b = first_visit(traversal, B, b.object.identity);
        bool both_named = in_a && in_b && !in_a->by_reference && !in_b->by_reference;
        const struct visited_pair pair = {{a.object.identity, b.object.identity}, false};
        if (both_named && !g_hash_table_contains(traversal->visits, &pair))
            diff_add_finding(traversal->comparison->result, FINDING_REFERENCE, task->name,
                             "the reference leads to %s in A, %s in B", in_a->name, in_b->name);
        else if (visit(traversal, a.object.identity, b.object.identity, task->name))
            compare_objects(traversal, (struct object[]){a.object, b.object}, task->name);
    }
    destination_clear(&a);
    destination_clear(&b);
}

static void run_task(struct traversal *traversal, const struct task *task)
{
    const struct object *object = task->object;
    traversal->by_reference = task->kind > FOLLOW_LINKS;
    switch (task->kind) {
    case PASS_OVER: visit(traversal, object[A].identity, object[B].identity, task->name); break;
    case FOLLOW_LINKS: follow_links(traversal, object, task->link, task->name); break;
    case FOLLOW_REFERENCES: follow_references(traversal, task); break;
    case VISIT_TYPES:
        if (visit(traversal, object[A].identity, object[B].identity, task->name))
            compare_attributes(traversal, object, task->name, false);
        break;
    case VISIT_STORE:
        compare_attributes(traversal, object, task->name, false);
        compare_groups(traversal, object, task->name, true);
        break;
    }
}

static struct task *next_task(struct traversal *traversal)
{
    return g_queue_pop_head(traversal->excluded.length ? &traversal->excluded
                            : traversal->later.length  ? &traversal->later
                                                       : &traversal->stores);
}

/* "/g/x" from "g//x/". */
static char *absolute_name(const char *object)
{
    return g_canonicalize_filename(object ? object + strspn(object, "/") : "", "/");
}

static bool open_root(struct traversal *traversal, int side, const char *name, struct object *root,
                      struct link *link, GError **error)
{
    const char *path = traversal->comparison->inputs->path[side];
    g_auto(h5_id) file = h5_open(path, error);
    if (file < 0)
        return false;
    h5_bound_cache(file);
    if (!object_adopt(root, H5Oopen(file, "/", H5P_DEFAULT)))
        return h5_fail(error, "%s: damaged: its root group cannot be read", path);
    traversal->is_netcdf |= h5_is_netcdf(root);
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
    g_auto(Comparison) comparison = {.inputs = inputs, .options = options, .result = result};
    struct traversal traversal = {&comparison, name, .visits = visits, .reached = {reached_a, reached_b}};
    struct object root[SIDES] = {{0}, {0}};
    struct link link[SIDES] = {{0}, {0}};
    g_autofree char *both = g_strdup_printf("%s or %s", inputs->path[A], inputs->path[B]);
    h5_guard(both);
    bool opened = open_root(&traversal, A, in_a, &root[A], &link[A], error) &&
                  open_root(&traversal, B, in_b, &root[B], &link[B], error);
    if (opened) {
        compare_links(&traversal, root, link, name);
        for (struct task *task; (task = next_task(&traversal)); task_free(task))
            run_task(&traversal, task);
        report_shared_files(&comparison);
    }
    object_clear(&root[A]);
    object_clear(&root[B]);
    h5_guard(NULL);
    return opened;
}
