#include "recording/last_reads.h"

#include <string.h>

struct host_copy {
    const char *name;
    GBytes *bytes; /* NULL until it is first read; later reads change it in place */
};

struct last_reads {
    struct interval_map live; /* struct host_copy */
    GHashTable *by_name;
};

static void host_copy_free(void *data)
{
    g_bytes_unref(((struct host_copy *)data)->bytes);
    g_free(data);
}

struct last_reads *last_reads_new(void)
{
    struct last_reads *reads = g_new(struct last_reads, 1);
    *reads = (struct last_reads){interval_map_new(),
                                 g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref)};
    return reads;
}

static void add_memory(struct last_reads *reads, const char *name, uint64_t address, uint64_t size)
{
    struct host_copy copy = {name, NULL};
    interval_map_insert(&reads->live, (struct interval){address, size, g_memdup2(&copy, sizeof copy)});
}

static void note_read(struct last_reads *reads, const struct event *read)
{
    const struct area *area = &read->area;
    const struct interval *source = interval_holding(&reads->live, area->address);
    if (!source || !read->bytes)
        return;
    struct host_copy *copy = source->value;
    if (!copy->bytes)
        copy->bytes = g_bytes_new_take(g_malloc0(source->size), source->size);
    uint8_t *to = (uint8_t *)g_bytes_get_data(copy->bytes, NULL) + (area->address - source->start);
    const uint8_t *from = g_bytes_get_data(read->bytes, NULL);
    for (uint64_t row = 0; row < area->rows && area->row_size; row++)
        memcpy(to + row * area->pitch, from + row * area->row_size, area->row_size);
    g_hash_table_insert(reads->by_name, (void *)copy->name, g_bytes_ref(copy->bytes));
}

void last_reads_note(struct last_reads *reads, const struct trace *modules, const struct event *event)
{
    if (event->kind == EVENT_READ) {
        note_read(reads, event);
    } else if (event->kind == EVENT_ALLOCATE) {
        add_memory(reads, event->allocation.name, event->allocation.address, event->allocation.size);
    } else if (event->kind == EVENT_FREE) {
        host_copy_free(interval_starting_at(&reads->live, event->freed)->value);
        interval_map_remove(&reads->live, event->freed);
    } else if (event->kind == EVENT_MODULE) {
        const GArray *variables = trace_module(modules, event->module)->variables;
        for (guint i = 0; i < variables->len; i++) {
            const struct module_variable *variable = &g_array_index(variables, struct module_variable, i);
            add_memory(reads, variable->name, variable->address, variable->size);
        }
    }
}

GHashTable *last_reads_finish(struct last_reads *reads)
{
    GHashTable *by_name = reads->by_name;
    interval_map_clear(&reads->live, host_copy_free);
    g_free(reads);
    return by_name;
}
