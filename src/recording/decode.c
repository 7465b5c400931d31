#include "recording/decode.h"

#include "base/spool.h"
#include "program/user_file.h"

#include <stddef.h>
#include <string.h>

/* What the numbers in a file refer to. Entry 0 of each list is NULL. */
struct event_decoder {
    GPtrArray *texts, *layouts, *blobs;
    GHashTable *spellings; /* the full path of a file -> how reports name it here */
    bool is_damaged;
};

static void *entry_of(struct event_decoder *decoder, const GPtrArray *list, uint64_t number)
{
    decoder->is_damaged |= number >= list->len;
    return number < list->len ? list->pdata[number] : NULL;
}

static unsigned narrow(struct event_decoder *decoder, uint64_t word)
{
    decoder->is_damaged |= word > G_MAXINT;
    return word > G_MAXINT ? 0 : (unsigned)word;
}

static struct location location_of(struct event_decoder *decoder, uint64_t file, uint64_t line)
{
    const char *path = entry_of(decoder, decoder->texts, file);
    if (path && !g_hash_table_contains(decoder->spellings, path))
        g_hash_table_insert(decoder->spellings, (void *)path, (void *)user_file_name(path, NULL));
    return (struct location){g_hash_table_lookup(decoder->spellings, path), (int)narrow(decoder, line)};
}

static void split_blobs(struct event_decoder *decoder, const struct stored_recording *stored)
{
    size_t size = 0;
    const uint64_t *ends = g_bytes_get_data(stored->blob_ends, &size);
    uint64_t start = 0;
    for (size_t i = 0; i < size / sizeof *ends && !decoder->is_damaged; start = ends[i++]) {
        decoder->is_damaged = ends[i] < start || ends[i] > g_bytes_get_size(stored->blobs);
        if (decoder->is_damaged)
            break;
        GBytes *blob = g_bytes_new_from_bytes(stored->blobs, start, ends[i] - start);
        /* A launch's parameters are read as words, so the short blobs get aligned copies. */
        if (g_bytes_get_size(blob) <= MAX_LAUNCH_PARAMETER_BYTES) {
            g_autoptr(GBytes) part = blob;
            blob = spool_bytes(g_bytes_get_data(part, NULL), g_bytes_get_size(part));
        }
        g_ptr_array_add(decoder->blobs, blob);
    }
}

static enum element_type type_named(struct event_decoder *decoder, const char *name)
{
    for (enum element_type type = 0; type < ELEMENT_TYPE_COUNT; type++)
        if (g_str_equal(name, element_name(type)))
            return type;
    decoder->is_damaged = true;
    return ELEMENT_U8;
}

static void decode_layouts(struct event_decoder *decoder, GVariantIter *layouts)
{
    enum { LARGEST_ELEMENT = 1 << 30 };
    GVariantIter *stored = NULL;
    for (uint64_t size = 0; g_variant_iter_next(layouts, LAYOUT, &size, &stored);
         g_variant_iter_free(stored)) {
        g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(struct layout_member));
        const char *name = NULL, *type = NULL;
        for (struct layout_member member = {0};
             g_variant_iter_next(stored, "(^&ayt&st)", &name, &member.offset, &type, &member.count);) {
            member.name = g_intern_string(name);
            member.type = type_named(decoder, type);
            decoder->is_damaged |= member.offset >= size || member.count == 0 ||
                                   member.count > (size - member.offset) / element_size(member.type);
            g_array_append_val(members, member);
        }
        decoder->is_damaged |= size == 0 || size > LARGEST_ELEMENT;
        g_ptr_array_add(decoder->layouts, (void *)element_layout_intern(&(struct element_layout){
                                              size, members->len, (void *)members->data}));
    }
}

static void decode_module(struct event_decoder *decoder, struct recording *recording, GVariant *stored)
{
    const char *name = NULL, *symbol = NULL;
    gboolean is_given = FALSE;
    g_autoptr(GVariantIter) kernels = NULL;
    g_autoptr(GVariantIter) variables = NULL;
    g_autoptr(GVariantIter) variants = NULL;
    g_variant_get(stored, "(^&ayba" KERNEL "a" VARIABLE "a(st))", &name, &is_given, &kernels, &variables,
                  &variants);
    struct recorded_code *code = recording_add_code(recording, name);
    const struct trace_module *module = trace_module(recording->trace, recording->codes->len - 1);
    code->is_given = is_given;
    uint64_t number = 0;
    while (g_variant_iter_next(kernels, "(^&ay^&ayt)", &name, &symbol, &number)) {
        g_ptr_array_add(module->kernels, (void *)g_intern_string(name));
        g_ptr_array_add(code->kernels, g_strdup(symbol));
        g_array_append_val(code->launches, number);
    }
    for (struct module_variable variable = {0}; g_variant_iter_next(
             variables, "(^&ay^&ayttt)", &name, &symbol, &variable.address, &variable.size, &number);) {
        variable.name = g_intern_string(name);
        variable.layout = entry_of(decoder, decoder->layouts, number);
        g_array_append_val(module->variables, variable);
        g_ptr_array_add(code->variables, g_strdup(symbol));
    }
    while (g_variant_iter_next(variants, "(&st)", &name, &number)) {
        GBytes *text = entry_of(decoder, decoder->blobs, number);
        if (text)
            g_hash_table_insert(code->ptx, (void *)g_intern_string(name), g_bytes_ref(text));
    }
}

static void decode_sources(struct event_decoder *decoder, struct recording *recording, GVariantIter *sources)
{
    const char *path = NULL;
    for (uint64_t number = 0; g_variant_iter_next(sources, "(^&ayt)", &path, &number);) {
        GBytes *text = entry_of(decoder, decoder->blobs, number);
        if (text && g_bytes_get_size(text))
            g_hash_table_insert(recording->sources, g_strdup(path),
                                g_strndup(g_bytes_get_data(text, NULL), g_bytes_get_size(text)));
    }
}

static void decode_refusals(struct event_decoder *decoder, struct recording *recording,
                            GVariantIter *refusals)
{
    const char *call = NULL, *error = NULL, *kernel = NULL;
    uint64_t file = 0, count = 0, unnoticed = 0;
    for (gint32 line = 0; g_variant_iter_next(refusals, "(^&ay^&ay^&aytitt)", &call, &error, &kernel, &file,
                                              &line, &count, &unnoticed);) {
        struct refused_call refusal = {.call = g_intern_string(call),
                                       .error = g_intern_string(error),
                                       .kernel = *kernel ? g_intern_string(kernel) : NULL,
                                       .origin = location_of(decoder, file, (uint64_t)line),
                                       .count = count,
                                       .unnoticed = unnoticed};
        g_array_append_val(recording->refusals, refusal);
    }
}

static struct arithmetic decode_arithmetic(struct event_decoder *decoder, GVariant *stored)
{
    gboolean fma = FALSE, fast_math = FALSE, division = FALSE, root = FALSE;
    guint32 ftz = 0;
    g_variant_get(stored, ARITHMETIC, &fma, &ftz, &fast_math, &division, &root);
    decoder->is_damaged |= ftz > FTZ_ALL;
    return (struct arithmetic){.fma = fma,
                               .ftz = MIN(ftz, FTZ_ALL),
                               .fast_math = fast_math,
                               .approximate_division = division,
                               .approximate_sqrt = root};
}

/* GVariant gives a value of the right type for any bytes. */
static struct recording *decode_description(struct event_decoder *decoder, GBytes *bytes)
{
    g_autoptr(GVariant) raw =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(DESCRIPTION), bytes, FALSE));
    decoder->is_damaged |= !g_variant_is_normal_form(raw);
    if (decoder->is_damaged)
        return NULL;
    const char *name = NULL, *command = NULL, *output = NULL, *failure = NULL;
    gboolean is_filtered = FALSE;
    g_autoptr(GVariant) arithmetic = NULL;
    g_autoptr(GVariant) modules = NULL;
    g_autofree const char **texts = NULL;
    g_autoptr(GVariantIter) layouts = NULL;
    g_autoptr(GVariantIter) sources = NULL;
    g_autoptr(GVariantIter) refusals = NULL;
    g_variant_get(raw, "(^&ay^&ay^&ay^&ayb@" ARITHMETIC "^a&aya" LAYOUT "@a" MODULE "a(ayt)a" REFUSAL ")",
                  &name, &command, &output, &failure, &is_filtered, &arithmetic, &texts, &layouts, &modules,
                  &sources, &refusals);
    /* The name becomes that of a dump, which must not lead out of its folder. */
    g_autofree char *plain_name = g_strdelimit(g_strdup(*name ? name : "program"), "/", '_');
    struct recording *recording = recording_new(plain_name);
    recording->command = g_strdup(command);
    recording->output = g_strdup(output);
    recording->failure = *failure ? g_strdup(failure) : NULL;
    recording->is_filtered = is_filtered;
    recording->arithmetic = decode_arithmetic(decoder, arithmetic);
    for (const char **text = texts; *text; text++)
        g_ptr_array_add(decoder->texts, (void *)g_intern_string(*text));
    decode_layouts(decoder, layouts);
    for (size_t i = 0; i < g_variant_n_children(modules); i++) {
        g_autoptr(GVariant) module = g_variant_get_child_value(modules, i);
        decode_module(decoder, recording, module);
    }
    recording_number_kernels(recording);
    decode_sources(decoder, recording, sources);
    decode_refusals(decoder, recording, refusals);
    return recording;
}

static void decode_own_words(struct event_decoder *decoder, const uint64_t *words, struct event *event)
{
    switch (event->kind) {
    case EVENT_MODULE: event->module = narrow(decoder, words[0]); break;
    case EVENT_ALLOCATE:
        event->allocation = (struct allocation){.address = words[0],
                                                .size = words[1],
                                                .name = entry_of(decoder, decoder->texts, words[2]),
                                                .number = (int)narrow(decoder, words[3]),
                                                .is_nameless = words[6] != 0,
                                                .is_zeroed = words[4] != 0,
                                                .layout = entry_of(decoder, decoder->layouts, words[5])};
        break;
    case EVENT_FREE: event->freed = words[0]; break;
    case EVENT_WRITE:
    case EVENT_READ:
    case EVENT_ECHO:
    case EVENT_RESTART: memcpy(&event->area, words, sizeof event->area); break;
    case EVENT_COPY: memcpy(&event->copy, words, sizeof event->copy); break;
    case EVENT_FILL: memcpy(&event->fill, words, sizeof event->fill); break;
    case EVENT_LAUNCH:
        event->launch.module = narrow(decoder, words[0]);
        event->launch.kernel = narrow(decoder, words[1]);
        for (int axis = 0; axis < 3; axis++) {
            event->launch.grid[axis] = narrow(decoder, words[2 + axis]);
            event->launch.block[axis] = narrow(decoder, words[5 + axis]);
        }
        event->launch.shared_bytes = (uint32_t)words[8];
        event->launch.heap_kilobytes = (uint32_t)(words[8] >> 32);
        break;
    case EVENT_SIGNAL:
    case EVENT_WAIT: event->token = words[0]; break;
    default: decoder->is_damaged = true;
    }
}

static void decode_events(struct event_decoder *decoder, const struct stored_recording *stored,
                          struct trace *trace)
{
    size_t order_size = 0, table_size = 0;
    const uint32_t *order = g_bytes_get_data(stored->order, &order_size);
    const uint64_t *table = g_bytes_get_data(stored->events, &table_size);
    for (size_t at = 0; at < order_size / sizeof *order && !decoder->is_damaged; at++) {
        decoder->is_damaged = order[at] == 0 || order[at] > table_size / sizeof *table / EVENT_WORDS;
        if (decoder->is_damaged)
            break;
        const uint64_t *words = table + (size_t)(order[at] - 1) * EVENT_WORDS;
        struct event event = {.kind = narrow(decoder, words[WORD_KIND]),
                              .stream = narrow(decoder, words[WORD_STREAM]),
                              .is_implicit = words[WORD_FLAGS] & FLAG_IMPLICIT,
                              .defines = words[WORD_FLAGS] & FLAG_DEFINES,
                              .digest = words[WORD_DIGEST],
                              .origin = location_of(decoder, words[WORD_FILE], words[WORD_LINE]),
                              .bytes = entry_of(decoder, decoder->blobs, words[WORD_BLOB])};
        decode_own_words(decoder, words + WORD_OWN, &event);
        if (!decoder->is_damaged)
            trace_add(trace, &event);
    }
}

static GPtrArray *list_with_none(GDestroyNotify free_entry)
{
    GPtrArray *list = g_ptr_array_new_with_free_func(free_entry);
    g_ptr_array_add(list, NULL);
    return list;
}

struct recording *recording_decode(const struct stored_recording *stored, GError **error)
{
    g_autoptr(GPtrArray) texts = list_with_none(NULL);
    g_autoptr(GPtrArray) layouts = list_with_none(NULL);
    g_autoptr(GPtrArray) blobs = list_with_none((GDestroyNotify)g_bytes_unref);
    g_autoptr(GHashTable) spellings = g_hash_table_new(NULL, NULL);
    struct event_decoder decoder = {texts, layouts, blobs, spellings, false};
    split_blobs(&decoder, stored);
    g_autoptr(recording_t) recording = decode_description(&decoder, stored->description);
    if (recording)
        decode_events(&decoder, stored, recording->trace);
    if (decoder.is_damaged) {
        fail(error, "its parts do not fit together");
        return NULL;
    }
    return recording_validate(recording, error) ? g_steal_pointer(&recording) : NULL;
}
