#include "base/output.h"
#include "base/spool.h"
#include "dump/own_file.h"
#include "recording/file.h"

#include <glib/gstdio.h>
#include <libdeflate.h>
#include <string.h>

enum { MOST_REMEMBERED = 1 << 16 };

/* Things that are stored, each with its number from 1. One that comes again keeps its number, unless that was
 * forgotten to keep the table small. */
struct stored_items {
    GHashTable *numbers;
    struct spooled_array items; /* pointers */
};

struct writer {
    const struct recording *recording;
    struct stored_items texts, layouts, blobs, events;
    GPtrArray *own_blobs; /* those that are not the trace's */
};

static guint hash_blob(const void *blob)
{
    size_t size = 0;
    const void *bytes = g_bytes_get_data((GBytes *)blob, &size);
    return libdeflate_crc32(0, bytes, size);
}

static void *item_at(const struct stored_items *numbering, size_t index)
{
    return ((void **)numbering->items.data)[index];
}

static void numbering_clear(struct stored_items *numbering)
{
    g_hash_table_unref(numbering->numbers);
    spooled_array_clear(&numbering->items);
}

static uint64_t number_of(struct stored_items *numbering, const void *item)
{
    uint64_t known = item ? GPOINTER_TO_SIZE(g_hash_table_lookup(numbering->numbers, item)) : 0;
    if (known || !item)
        return known;
    if (g_hash_table_size(numbering->numbers) == MOST_REMEMBERED)
        g_hash_table_remove_all(numbering->numbers);
    spooled_array_append(&numbering->items, &item, 1, sizeof item);
    g_hash_table_insert(numbering->numbers, (void *)item, GSIZE_TO_POINTER(numbering->items.len));
    return numbering->items.len;
}

static uint64_t text_blob_number(struct writer *writer, const char *text)
{
    GBytes *bytes = g_bytes_new(text, strlen(text));
    g_ptr_array_add(writer->own_blobs, bytes);
    return number_of(&writer->blobs, bytes);
}

/* Files are stored by their full paths, as the PTX names them. */
static uint64_t file_number(struct writer *writer, const char *file)
{
    g_autofree char *path = file ? g_canonicalize_filename(file, NULL) : NULL;
    return number_of(&writer->texts, g_intern_string(path));
}

static void encode_own_words(struct writer *writer, const struct event *event, uint64_t *words)
{
    const struct allocation *allocation = &event->allocation;
    const struct launch *launch = &event->launch;
    switch (event->kind) {
    case EVENT_MODULE: words[0] = event->module; break;
    case EVENT_ALLOCATE:
        memcpy(words,
               (uint64_t[]){allocation->address, allocation->size,
                            number_of(&writer->texts, allocation->name), (uint64_t)allocation->number,
                            allocation->is_zeroed, number_of(&writer->layouts, allocation->layout),
                            allocation->is_nameless},
               7 * sizeof *words);
        break;
    case EVENT_FREE: words[0] = event->freed; break;
    case EVENT_WRITE:
    case EVENT_READ:
    case EVENT_ECHO:
    case EVENT_RESTART: memcpy(words, &event->area, sizeof event->area); break;
    case EVENT_COPY: memcpy(words, &event->copy, sizeof event->copy); break;
    case EVENT_FILL: memcpy(words, &event->fill, sizeof event->fill); break;
    case EVENT_LAUNCH:
        memcpy(words,
               (uint64_t[]){launch->module, launch->kernel, launch->grid[0], launch->grid[1], launch->grid[2],
                            launch->block[0], launch->block[1], launch->block[2],
                            launch->shared_bytes | (uint64_t)launch->heap_kilobytes << 32},
               9 * sizeof *words);
        break;
    case EVENT_SIGNAL:
    case EVENT_WAIT: words[0] = event->token; break;
    case EVENT_MARK: break;
    }
}

static uint64_t *encode_events(struct writer *writer)
{
    uint64_t *table = spool_alloc(writer->events.items.len * EVENT_WORDS * sizeof *table);
    for (size_t i = 0; i < writer->events.items.len; i++) {
        const struct event *event = item_at(&writer->events, i);
        uint64_t *words = memset(table + i * EVENT_WORDS, 0, EVENT_WORDS * sizeof *table);
        words[WORD_KIND] = event->kind;
        words[WORD_STREAM] = event->stream;
        words[WORD_FLAGS] = (event->is_implicit ? FLAG_IMPLICIT : 0) | (event->defines ? FLAG_DEFINES : 0);
        words[WORD_FILE] = file_number(writer, event->origin.file);
        words[WORD_LINE] = (uint64_t)event->origin.line;
        words[WORD_BLOB] = number_of(&writer->blobs, event->bytes);
        words[WORD_DIGEST] = event->digest;
        encode_own_words(writer, event, words + WORD_OWN);
    }
    return table;
}

/* The sides need the first three. The others are those of `explain`: with and without contraction, fast math
 * and the flushing that comes with it. */
static GArray *variants_to_store(struct arithmetic own)
{
    struct arithmetic plain = {.fma = true},
                      careful = {.fma = true, .ftz = own.fast_math ? FTZ_F32 : own.ftz};
    struct arithmetic fast = {.fma = true, .ftz = own.ftz, .fast_math = true};
    const struct variant needed[] = {
        {.kind = BUILD_HOST}, {.kind = BUILD_DEVICE, .arithmetic = own}, {.kind = BUILD_HOST_DEBUG}};
    GArray *variants =
        g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(struct variant)), needed, G_N_ELEMENTS(needed));
    const struct arithmetic bases[] = {own, plain, careful, fast};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(bases); i++) {
        struct variant variant = {.kind = BUILD_DEVICE, .arithmetic = bases[i / 2]};
        variant.arithmetic.fma = i % 2;
        g_array_append_val(variants, variant);
    }
    return variants;
}

static bool add_variants(struct writer *writer, const struct recorded_code *code,
                         const struct toolkit *toolkit, GVariantBuilder *list, GError **error)
{
    enum { INDISPENSABLE = 2 };
    g_autoptr(GArray) variants = variants_to_store(writer->recording->arithmetic);
    g_autoptr(GHashTable) stored = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < variants->len; i++) {
        const struct variant *variant = &g_array_index(variants, struct variant, i);
        if (!g_hash_table_add(stored, (void *)variant_name(variant)))
            continue;
        struct build *build = recorded_code_build(code, toolkit, variant, i < INDISPENSABLE ? error : NULL);
        if (!build && i < INDISPENSABLE)
            return false;
        if (build)
            g_variant_builder_add(list, "(st)", variant_name(variant), text_blob_number(writer, build->ptx));
        build_free(build);
    }
    return true;
}

static GVariant *describe_module(struct writer *writer, guint number, const struct toolkit *toolkit,
                                 GError **error)
{
    const struct recorded_code *code = writer->recording->codes->pdata[number];
    const struct trace_module *module = trace_module(writer->recording->trace, number);
    g_autoptr(GVariantBuilder) kernels = g_variant_builder_new(G_VARIANT_TYPE("a" KERNEL));
    g_autoptr(GVariantBuilder) variables = g_variant_builder_new(G_VARIANT_TYPE("a" VARIABLE));
    g_autoptr(GVariantBuilder) variants = g_variant_builder_new(G_VARIANT_TYPE("a(st)"));
    for (guint i = 0; i < code->kernels->len; i++)
        g_variant_builder_add(kernels, "(^ay^ayt)", module->kernels->pdata[i], code->kernels->pdata[i],
                              g_array_index(code->launches, uint64_t, i));
    for (guint i = 0; i < code->variables->len; i++) {
        const struct module_variable *variable = &g_array_index(module->variables, struct module_variable, i);
        g_variant_builder_add(variables, "(^ay^ayttt)", variable->name, code->variables->pdata[i],
                              variable->address, variable->size,
                              number_of(&writer->layouts, variable->layout));
    }
    if (!add_variants(writer, code, toolkit, variants, error))
        return NULL;
    return g_variant_new("(^ayba" KERNEL "a" VARIABLE "a(st))", code->name, (gboolean)code->is_given, kernels,
                         variables, variants);
}

static GVariant *describe_layouts(const struct stored_items *layouts)
{
    g_autoptr(GVariantBuilder) list = g_variant_builder_new(G_VARIANT_TYPE("a" LAYOUT));
    for (size_t i = 0; i < layouts->items.len; i++) {
        const struct element_layout *layout = item_at(layouts, i);
        g_autoptr(GVariantBuilder) members = g_variant_builder_new(G_VARIANT_TYPE("a(aytst)"));
        for (const struct layout_member *member = layout->members;
             member < layout->members + layout->member_count; member++)
            g_variant_builder_add(members, "(^aytst)", member->name, member->offset,
                                  element_name(member->type), member->count);
        g_variant_builder_add(list, LAYOUT, layout->size, members);
    }
    return g_variant_builder_end(list);
}

static GVariant *describe_sources(struct writer *writer)
{
    g_autoptr(GVariantBuilder) list = g_variant_builder_new(G_VARIANT_TYPE("a(ayt)"));
    g_autoptr(GList) paths =
        g_list_sort(g_hash_table_get_keys(writer->recording->sources), (GCompareFunc)strcmp);
    for (const GList *path = paths; path; path = path->next)
        g_variant_builder_add(
            list, "(^ayt)", path->data,
            text_blob_number(writer, g_hash_table_lookup(writer->recording->sources, path->data)));
    return g_variant_builder_end(list);
}

static GVariant *describe_refusals(struct writer *writer)
{
    g_autoptr(GVariantBuilder) list = g_variant_builder_new(G_VARIANT_TYPE("a" REFUSAL));
    for (guint i = 0; i < writer->recording->refusals->len; i++) {
        const struct refused_call *refusal =
            &g_array_index(writer->recording->refusals, struct refused_call, i);
        g_variant_builder_add(list, "(^ay^ay^aytitt)", refusal->call, refusal->error,
                              refusal->kernel ? refusal->kernel : "",
                              file_number(writer, refusal->origin.file), refusal->origin.line, refusal->count,
                              refusal->unnoticed);
    }
    return g_variant_builder_end(list);
}

/* The lists of texts and layouts come last, since the other parts add to them. */
static GVariant *describe(struct writer *writer, const struct toolkit *toolkit, GError **error)
{
    const struct recording *recording = writer->recording;
    const struct arithmetic *own = &recording->arithmetic;
    g_autoptr(GVariantBuilder) modules = g_variant_builder_new(G_VARIANT_TYPE("a" MODULE));
    for (guint i = 0; i < recording->codes->len; i++) {
        GVariant *module = describe_module(writer, i, toolkit, error);
        if (!module)
            return NULL;
        g_variant_builder_add_value(modules, module);
    }
    GVariant *sources = describe_sources(writer), *refusals = describe_refusals(writer);
    GVariant *parts[] = {
        g_variant_new_bytestring(recording->trace->name),
        g_variant_new_bytestring(recording->command),
        g_variant_new_bytestring(recording->output),
        g_variant_new_bytestring(recording->failure ? recording->failure : ""),
        g_variant_new_boolean(recording->is_filtered),
        g_variant_new(ARITHMETIC, (gboolean)own->fma, (guint32)own->ftz, (gboolean)own->fast_math,
                      (gboolean)own->approximate_division, (gboolean)own->approximate_sqrt),
        g_variant_new_bytestring_array(writer->texts.items.data, (gssize)writer->texts.items.len),
        describe_layouts(&writer->layouts),
        g_variant_builder_end(modules),
        sources,
        refusals};
    return g_variant_ref_sink(g_variant_new_tuple(parts, G_N_ELEMENTS(parts)));
}

static hid_t create_dataset(hid_t file, const char *name, hid_t type, hsize_t count)
{
    enum { CHUNK_ELEMENTS = 1 << 17 };
    g_auto(h5_id) space = H5Screate_simple(1, &count, NULL);
    g_auto(h5_id) properties = H5Pcreate(H5P_DATASET_CREATE);
    if (count > 0) {
        H5Pset_chunk(properties, 1, &(hsize_t){MIN(count, CHUNK_ELEMENTS)});
        H5Pset_fletcher32(properties);
    }
    return H5Dcreate2(file, name, type, space, H5P_DEFAULT, properties, H5P_DEFAULT);
}

static bool write_dataset(hid_t file, const char *name, hid_t type, const void *values, size_t count)
{
    hid_t dataset = create_dataset(file, name, type, count);
    bool is_written = count == 0 || H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0;
    return H5Dclose(dataset) >= 0 && is_written;
}

/* One after another, so that they need not be joined in memory. */
static bool write_blob_bytes(hid_t file, const struct stored_items *blobs, const uint64_t *ends)
{
    hid_t dataset = create_dataset(file, "blobs", H5T_NATIVE_UINT8, ends[blobs->items.len]);
    g_auto(h5_id) in_file = H5Dget_space(dataset);
    bool good = true;
    for (size_t i = 0; good && i < blobs->items.len; i++) {
        hsize_t start = ends[i], size = ends[i + 1] - start;
        g_auto(h5_id) in_memory = H5Screate_simple(1, &size, NULL);
        good = size == 0 || (H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &start, NULL, &size, NULL) >= 0 &&
                             H5Dwrite(dataset, H5T_NATIVE_UINT8, in_memory, in_file, H5P_DEFAULT,
                                      g_bytes_get_data(item_at(blobs, i), NULL)) >= 0);
    }
    return H5Dclose(dataset) >= 0 && good;
}

static bool write_blobs(hid_t file, const struct stored_items *blobs)
{
    uint64_t *ends = spool_alloc((blobs->items.len + 1) * sizeof *ends);
    ends[0] = 0;
    for (size_t i = 0; i < blobs->items.len; i++)
        ends[i + 1] = ends[i] + g_bytes_get_size(item_at(blobs, i));
    bool is_written = write_blob_bytes(file, blobs, ends) &&
                      write_dataset(file, "blob_ends", H5T_NATIVE_UINT64, ends + 1, blobs->items.len);
    spool_free(ends);
    return is_written;
}

/* The datasets of recording/file.h. */
struct contents {
    const struct writer *writer;
    const uint32_t *order;
    const uint64_t *events;
    GVariant *description;
};

static bool write_contents(hid_t file, const void *data)
{
    const struct contents *contents = data;
    const struct writer *writer = contents->writer;
    size_t words = writer->events.items.len * EVENT_WORDS;
    g_autoptr(GBytes) log = launch_log_encode(writer->recording->log);
    return write_dataset(file, "launches", H5T_NATIVE_UINT8, g_bytes_get_data(log, NULL),
                         g_bytes_get_size(log)) &&
           write_dataset(file, "order", H5T_NATIVE_UINT32, contents->order,
                         writer->recording->trace->events->len) &&
           write_dataset(file, "events", H5T_NATIVE_UINT64, contents->events, words) &&
           write_dataset(file, "description", H5T_NATIVE_UINT8, g_variant_get_data(contents->description),
                         g_variant_get_size(contents->description)) &&
           write_blobs(file, &writer->blobs);
}

bool recording_check(const char *path, GError **error)
{
    GStatBuf status;
    bool holds_something = g_stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
    if (holds_something && !is_recording(path))
        return fail(error,
                    "%s exists and is not an fpcompare recording; remove it, or name another file with -o",
                    path);
    return output_check(path, error);
}

static bool encode_and_write(struct writer *writer, const struct toolkit *toolkit, const char *path,
                             GError **error)
{
    const struct trace *trace = writer->recording->trace;
    uint32_t *order = spool_alloc(trace->events->len * sizeof *order);
    for (size_t at = 0; at < trace->events->len; at++)
        order[at] = (uint32_t)number_of(&writer->events, trace_event(trace, at));
    uint64_t *table = encode_events(writer);
    g_autoptr(GVariant) description = describe(writer, toolkit, error);
    bool is_written =
        description && recording_check(path, error) &&
        own_file_write(path, (struct own_format){RECORDING_MARK, RECORDING_VERSION}, write_contents,
                       &(struct contents){writer, order, table, description}, error);
    spool_free(order);
    spool_free(table);
    return is_written;
}

bool recording_write(const struct recording *recording, const char *arch, const char *path, GError **error)
{
    g_autoptr(GPtrArray) own_blobs = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    struct writer writer = {.recording = recording,
                            .texts.numbers = g_hash_table_new(NULL, NULL),
                            .layouts.numbers = g_hash_table_new(NULL, NULL),
                            .blobs.numbers = g_hash_table_new(hash_blob, g_bytes_equal),
                            .events.numbers = g_hash_table_new(NULL, NULL),
                            .own_blobs = own_blobs};
    struct toolkit toolkit;
    bool is_written =
        toolkit_open(&toolkit, arch, NULL, error) && encode_and_write(&writer, &toolkit, path, error);
    scratch_close(&toolkit.scratch);
    toolkit_clear(&toolkit);
    numbering_clear(&writer.texts);
    numbering_clear(&writer.layouts);
    numbering_clear(&writer.blobs);
    numbering_clear(&writer.events);
    return is_written;
}
