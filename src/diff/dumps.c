#include "diff/dumps.h"

#include "diff/hdf5.h"
#include "dump/dump.h"
#include "stats/array.h"

#include <string.h>

static void add_text(GTree *settings, const char *name, const char *value)
{
    if (value)
        g_tree_insert(settings, g_strdup(name), g_strdup(value));
}

static void add_count(GTree *settings, const char *name, unsigned value)
{
    g_tree_insert(settings, g_strdup(name), g_strdup_printf("%u", value));
}

static int by_name(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static GTree *settings_of(const struct record *record)
{
    static const char *const flushing[] = {[FTZ_OFF] = "off", [FTZ_F32] = "f32", [FTZ_ALL] = "on"};
    GTree *settings = g_tree_new_full(by_name, NULL, g_free, g_free);
    add_text(settings, "case", record->name);
    add_text(settings, "fma", record->arithmetic.fma ? "on" : "off");
    add_text(settings, "ftz", flushing[record->arithmetic.ftz]);
    add_text(settings, "fast-math", record->arithmetic.fast_math ? "on" : "off");
    add_text(settings, "environment's flags", record->environment_flags);
    add_count(settings, "tpb", record->arithmetic.tpb);
    add_count(settings, "steps", record->steps);
    add_text(settings, "device", record->emulated ? "emulated" : record->device_name);
    add_text(settings, "driver", record->driver);
    add_text(settings, "compiler", record->compiler);
    add_text(settings, "arch", record->arch);
    add_text(settings, "source hash", record->source_hash);
    for (guint i = 0; i < record->parameters->len; i++) {
        g_auto(GStrv) parts = g_strsplit(record->parameters->pdata[i], "=", 2);
        g_autofree char *name = g_strconcat("--set ", parts[0], NULL);
        add_text(settings, name, parts[0] ? parts[1] : NULL);
    }
    return settings;
}

static void list_unlike_settings(struct diff_result *result, const struct record *a, const struct record *b)
{
    g_autoptr(GTree) in_a = settings_of(a), in_b = settings_of(b);
    result->settings = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (int side = A; side < SIDES; side++) {
        for (GTreeNode *node = g_tree_node_first(side == A ? in_a : in_b); node;
             node = g_tree_node_next(node)) {
            char *name = g_tree_node_key(node), *x = g_tree_lookup(in_a, name),
                 *y = g_tree_lookup(in_b, name);
            if (side == A ? g_strcmp0(x, y) != 0 : !x)
                g_ptr_array_add(result->settings,
                                g_strdupv((char *[]){name, x ? x : "none", y ? y : "none", NULL}));
        }
    }
}

static const struct recorded_array *find_array(const struct record *record, const char *path)
{
    for (guint i = 0; i < record->arrays->len; i++) {
        const struct recorded_array *array = &g_array_index(record->arrays, struct recorded_array, i);
        if (g_str_has_prefix(path, "/device/") && g_str_equal(path + strlen("/device/"), array->name))
            return array->device && array->reference && !record->order_dependent ? array : NULL;
    }
    return NULL;
}

static struct stats against_reference(const struct recorded_array *array)
{
    struct array_pair pair = {array->type,     shape_count(&array->shape),
                              array->device,   array->reference,
                              array->residual, array->written};
    return stats_of_arrays(&pair, NO_TOLERANCE);
}

/* Each run is held against its own reference, which is the other's unless the two solve different problems.
 */
static void judge(struct diff_result *result, const struct record *a, const struct record *b)
{
    for (guint i = 0; i < result->arrays->len; i++) {
        struct diff_array *array = result->arrays->pdata[i];
        const struct recorded_array *in_a = find_array(a, array->name), *in_b = find_array(b, array->name);
        if (in_a && in_b)
            diff_judge(result, array, (struct stats[]){against_reference(in_a)},
                       (struct stats[]){against_reference(in_b)});
    }
    if (a->order_dependent || b->order_dependent)
        diff_add_note(result,
                      "A result depends on thread order, so neither can be called nearer the exact one.");
}

bool diff_dumps(const struct diff_inputs *inputs, const struct diff_options *options,
                struct diff_result *result, GError **error)
{
    struct record *a = dump_read(inputs->path[A], error), *b = a ? dump_read(inputs->path[B], error) : NULL;
    struct diff_inputs devices = {{inputs->path[A], inputs->path[B]}, {"/device", "/device"}, NULL};
    struct diff_options arrays_only = *options;
    arrays_only.no_attributes = true;
    bool ok = b && diff_hdf5(&devices, &arrays_only, result, error);
    if (ok)
        list_unlike_settings(result, a, b);
    if (ok && !options->reference)
        judge(result, a, b);
    g_clear_pointer(&a, record_free);
    g_clear_pointer(&b, record_free);
    return ok;
}
