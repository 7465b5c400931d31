#include "recording/launch_log.h"

/* launch count, launches, arrays, texts, values, opaque kernels */
#define STORED_LOG "(tatataayaaya(ayayt))"

struct launch_log *launch_log_new(void)
{
    struct launch_log log = {.texts = g_ptr_array_new(),
                             .values = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                             .opaque_kernels = g_array_new(FALSE, FALSE, sizeof(struct opaque_kernel))};
    g_ptr_array_add(log.texts, NULL);
    g_ptr_array_add(log.values, NULL);
    return g_memdup2(&log, sizeof log);
}

void launch_log_free(struct launch_log *log)
{
    if (!log)
        return;
    spooled_array_clear(&log->launches);
    spooled_array_clear(&log->arrays);
    g_ptr_array_unref(log->texts);
    g_ptr_array_unref(log->values);
    g_array_unref(log->opaque_kernels);
    g_free(log);
}

static const struct logged_array *array_at(const struct launch_log *log, size_t index)
{
    return (const struct logged_array *)log->arrays.data + index;
}

const struct logged_array *launch_log_arrays(const struct launch_log *log, size_t index, size_t *count)
{
    uint64_t begin = index ? launch_log_at(log, index - 1)->arrays_end : 0;
    *count = launch_log_at(log, index)->arrays_end - begin;
    return *count ? array_at(log, begin) : NULL;
}

static GVariant *as_words(const struct spooled_array *list, size_t element_size)
{
    return g_variant_new_from_data(G_VARIANT_TYPE("at"), list->data, list->len * element_size, TRUE, NULL,
                                   NULL);
}

GBytes *launch_log_encode(const struct launch_log *log)
{
    g_autoptr(GVariantBuilder) values = g_variant_builder_new(G_VARIANT_TYPE("aay"));
    g_autoptr(GVariantBuilder) opaque = g_variant_builder_new(G_VARIANT_TYPE("a(ayayt)"));
    for (guint i = 1; i < log->values->len; i++)
        g_variant_builder_add_value(
            values, g_variant_new_from_bytes(G_VARIANT_TYPE("ay"), log->values->pdata[i], TRUE));
    for (guint i = 0; i < log->opaque_kernels->len; i++) {
        const struct opaque_kernel *kernel = &g_array_index(log->opaque_kernels, struct opaque_kernel, i);
        g_variant_builder_add(opaque, "(^ay^ayt)", kernel->name, kernel->reason, kernel->launches);
    }
    GVariant *parts[] = {
        g_variant_new_uint64(log->launch_count),
        as_words(&log->launches, sizeof(struct logged_launch)),
        as_words(&log->arrays, sizeof(struct logged_array)),
        g_variant_new_bytestring_array((const char *const *)log->texts->pdata + 1, log->texts->len - 1),
        g_variant_builder_end(values),
        g_variant_builder_end(opaque)};
    g_autoptr(GVariant) stored = g_variant_ref_sink(g_variant_new_tuple(parts, G_N_ELEMENTS(parts)));
    void *bytes = spool_alloc(g_variant_get_size(stored));
    g_variant_store(stored, bytes);
    return g_bytes_new_with_free_func(bytes, g_variant_get_size(stored), spool_free, bytes);
}

static void append_words(struct spooled_array *list, GVariant *words, size_t element_size)
{
    spooled_array_append(list, g_variant_get_data(words), g_variant_get_size(words) / element_size,
                         element_size);
}

static bool is_consistent(const struct launch_log *log)
{
    bool good = log->launches.len <= log->launch_count;
    for (uint64_t i = 0, end = 0; good && i < log->launches.len; end = launch_log_at(log, i++)->arrays_end) {
        const struct logged_launch *launch = launch_log_at(log, i);
        good = launch->kernel > 0 && launch->kernel < log->texts->len && launch->file < log->texts->len &&
               launch->line <= G_MAXINT && launch->arrays_end >= end && launch->arrays_end <= log->arrays.len;
    }
    for (size_t i = 0; good && i < log->arrays.len; i++) {
        const struct logged_array *array = array_at(log, i);
        good = array->name > 0 && array->name < log->texts->len && array->values < log->values->len &&
               array->type <= ELEMENT_TYPE_COUNT;
    }
    return good;
}

struct launch_log *launch_log_decode(GBytes *bytes)
{
    g_autoptr(GVariant) stored =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(STORED_LOG), bytes, FALSE));
    if (!g_variant_is_normal_form(stored))
        return NULL;
    struct launch_log *log = launch_log_new();
    g_autoptr(GVariant) launches = NULL, arrays = NULL;
    g_autoptr(GVariantIter) values = NULL, opaque = NULL;
    g_autofree const char **texts = NULL;
    g_variant_get(stored, "(t@at@at^a&ayaaya(ayayt))", &log->launch_count, &launches, &arrays, &texts,
                  &values, &opaque);
    append_words(&log->launches, launches, sizeof(struct logged_launch));
    append_words(&log->arrays, arrays, sizeof(struct logged_array));
    for (const char **text = texts; *text; text++)
        g_ptr_array_add(log->texts, (void *)g_intern_string(*text));
    for (GVariant *value; (value = g_variant_iter_next_value(values)); g_variant_unref(value))
        g_ptr_array_add(log->values, g_variant_get_data_as_bytes(value));
    for (struct opaque_kernel kernel;
         g_variant_iter_next(opaque, "(^&ay^&ayt)", &kernel.name, &kernel.reason, &kernel.launches);) {
        kernel.name = g_intern_string(kernel.name);
        kernel.reason = g_intern_string(kernel.reason);
        g_array_append_val(log->opaque_kernels, kernel);
    }
    if (!is_consistent(log))
        g_clear_pointer(&log, launch_log_free);
    return log;
}
