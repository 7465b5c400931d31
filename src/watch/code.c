#include "watch/code.h"

#include "program/fatbin.h"
#include "watch/cubin_ptx.h"

#include <elf.h>

struct code_library {
    GPtrArray *codes;    /* struct device_code */
    GHashTable *handles; /* -> struct device_code */
    GHashTable *linkers; /* -> its inputs so far */
    GHashTable *linked;  /* GBytes of machine code -> its inputs */
};

static void code_free(void *pointer)
{
    struct device_code *code = pointer;
    g_free(code->path);
    g_free(code->why_opaque);
    g_ptr_array_unref(code->inputs);
    g_free(code);
}

struct code_library *code_library_new(void)
{
    GDestroyNotify free_list = (GDestroyNotify)g_ptr_array_unref;
    struct code_library library = {
        g_ptr_array_new_with_free_func(code_free), g_hash_table_new(NULL, NULL),
        g_hash_table_new_full(NULL, NULL, NULL, free_list),
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, free_list)};
    return g_memdup2(&library, sizeof library);
}

void code_library_free(struct code_library *library)
{
    g_ptr_array_unref(library->codes);
    g_hash_table_unref(library->handles);
    g_hash_table_unref(library->linkers);
    g_hash_table_unref(library->linked);
    g_free(library);
}

static GPtrArray *new_inputs(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
}

/* The code in a payload, or else in the file that it names. Several fat binaries become as many inputs. */
static void add_inputs(GPtrArray *inputs, GBytes *payload)
{
    size_t size = 0;
    const char *path = g_bytes_get_data(payload, &size);
    size_t at = MIN(strlen(path) + 1, size);
    char *contents = NULL;
    if (at == size && g_file_get_contents(path, &contents, &size, NULL)) {
        g_ptr_array_add(inputs, g_bytes_new_take(contents, size));
        return;
    }
    for (size_t length = 0; at < size; at += length) {
        length = fatbin_size(path + at, size - at);
        length = length ? length : size - at;
        g_ptr_array_add(inputs, g_bytes_new_from_bytes(payload, at, length));
    }
}

void code_library_load(struct code_library *library, uint64_t handle, bool is_library, GBytes *payload)
{
    g_autoptr(GPtrArray) given = new_inputs();
    add_inputs(given, payload);
    bool may_be_linked = given->len == 1 && g_hash_table_size(library->linked) > 0;
    GPtrArray *sources = may_be_linked ? g_hash_table_lookup(library->linked, given->pdata[0]) : NULL;
    struct device_code code = {library->codes->len,
                               handle,
                               is_library,
                               g_strdup(g_bytes_get_data(payload, NULL)),
                               g_ptr_array_ref(sources ? sources : given),
                               .session_module = -1};
    g_ptr_array_add(library->codes, g_memdup2(&code, sizeof code));
    g_hash_table_insert(library->handles, GSIZE_TO_POINTER(handle), library->codes->pdata[code.serial]);
}

void code_library_add_link_input(struct code_library *library, uint64_t linker, GBytes *payload)
{
    if (!g_hash_table_contains(library->linkers, GSIZE_TO_POINTER(linker)))
        g_hash_table_insert(library->linkers, GSIZE_TO_POINTER(linker), new_inputs());
    add_inputs(g_hash_table_lookup(library->linkers, GSIZE_TO_POINTER(linker)), payload);
}

void code_library_link(struct code_library *library, uint64_t linker, GBytes *payload)
{
    GPtrArray *inputs = g_hash_table_lookup(library->linkers, GSIZE_TO_POINTER(linker));
    if (inputs && g_bytes_get_size(payload))
        g_hash_table_insert(library->linked, g_bytes_ref(payload), g_ptr_array_ref(inputs));
    g_hash_table_remove(library->linkers, GSIZE_TO_POINTER(linker));
}

void code_library_derive(struct code_library *library, uint64_t handle, uint64_t source)
{
    g_hash_table_insert(library->handles, GSIZE_TO_POINTER(handle), code_library_find(library, source));
}

static gboolean is_of_code(G_GNUC_UNUSED void *handle, void *code, void *wanted)
{
    return code == wanted;
}

void code_library_unload(struct code_library *library, uint64_t handle)
{
    struct device_code *code = code_library_find(library, handle);
    if (code && code->handle == handle)
        g_hash_table_foreach_remove(library->handles, is_of_code, code);
}

struct device_code *code_library_find(const struct code_library *library, uint64_t handle)
{
    return g_hash_table_lookup(library->handles, GSIZE_TO_POINTER(handle));
}

static bool is_fatbin(GBytes *input)
{
    return fatbin_size(g_bytes_get_data(input, NULL), g_bytes_get_size(input)) > 0;
}

/* Appends the input's PTX, if it has any. */
static void add_texts(GPtrArray *texts, GBytes *input)
{
    size_t size = 0;
    const char *bytes = g_bytes_get_data(input, &size);
    g_autoptr(GBytes) image = NULL;
    if (is_fatbin(input)) {
        fatbin_read(input, IMAGE_PTX, &image, NULL);
        if (!image)
            fatbin_read(input, IMAGE_MACHINE_CODE, &image, NULL);
        if (image)
            add_texts(texts, image);
    } else if (size >= SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) == 0) {
        cubin_add_ptx(input, texts);
    } else if (g_strstr_len(bytes, (gssize)size, ".target")) {
        g_ptr_array_add(texts, g_strndup(bytes, size));
    }
}

/* Instructions for one card only, which the suffix of a target allows, make a kernel opaque anyway. Without
 * it the PTX compiles for that card's plain name too. */
static void drop_target_suffixes(GPtrArray *texts)
{
    g_autoptr(GRegex) target = g_regex_new("(\\.target\\s+sm_\\d+)[af]\\b", G_REGEX_RAW, 0, NULL);
    for (guint i = 0; i < texts->len; i++) {
        g_autofree char *text = texts->pdata[i];
        texts->pdata[i] = g_regex_replace(target, text, -1, 0, "\\1", 0, NULL);
    }
}

GPtrArray *device_code_texts(const struct device_code *code)
{
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < code->inputs->len; i++)
        add_texts(texts, code->inputs->pdata[i]);
    drop_target_suffixes(texts);
    return texts;
}

/* A program's own fat binaries may have more than their PTX, if `fpcompare nvcc` has built it. */
struct program_module *device_code_module(const struct device_code *code, const GPtrArray *texts,
                                          const char *symbol)
{
    g_autoptr(GPtrArray) no_variables = g_ptr_array_new();
    bool is_from_nvcc = *code->path && is_fatbin(code->inputs->pdata[0]);
    struct program_module *module =
        is_from_nvcc ? program_module_new(code->path, code->inputs, no_variables, NULL) : NULL;
    g_autofree char *name = g_strdup_printf("%.60s.ptx", symbol);
    return module ? module : program_module_of_ptx(name, texts);
}
