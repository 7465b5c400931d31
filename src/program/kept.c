/* The section is one Zstandard frame that holds a GVariant. */
#include "program/kept.h"

#include "program/elf_section.h"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

/* The digit is the version of the layout. */
#define SECTION_PREFIX ".fpcompare.1."
#define LAYOUT "(aayayayaya(ayay))"
#define LAYOUT_AS_STRINGS "(^aay^ay^ay^aya(ayay))"

enum { HASH_DIGITS = 32, MOST_UNPACKED_BYTES = 1 << 30 };

void kept_file_free(struct kept_file *file)
{
    if (!file)
        return;
    g_strfreev(file->command);
    g_free(file->preprocessed);
    g_free(file->module_id);
    g_free(file->ptx);
    g_clear_pointer(&file->sources, g_hash_table_unref);
    g_free(file);
}

char *kept_section_name(GBytes *fatbin)
{
    g_autofree char *hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, fatbin);
    return g_strdup_printf(SECTION_PREFIX "%.*s", HASH_DIGITS, hash);
}

GBytes *kept_file_pack(const struct kept_file *file)
{
    GVariantBuilder sources;
    g_variant_builder_init(&sources, G_VARIANT_TYPE("a(ayay)"));
    GHashTableIter each;
    g_hash_table_iter_init(&each, file->sources);
    for (void *path, *text; g_hash_table_iter_next(&each, &path, &text);)
        g_variant_builder_add(&sources, "(^ay^ay)", path, text);
    g_autoptr(GVariant) whole = g_variant_ref_sink(g_variant_new(
        LAYOUT_AS_STRINGS, file->command, file->preprocessed, file->module_id, file->ptx, &sources));

    size_t room = ZSTD_compressBound(g_variant_get_size(whole));
    void *packed = g_malloc(room);
    size_t size = ZSTD_compress(packed, room, g_variant_get_data(whole), g_variant_get_size(whole),
                                ZSTD_CLEVEL_DEFAULT);
    g_assert(!ZSTD_isError(size));
    return g_bytes_new_take(packed, size);
}

/* Two files with the same fat binary leave two frames in one section, and either serves. */
static struct kept_file *unpack(const void *packed, size_t size)
{
    size_t frame_size = ZSTD_findFrameCompressedSize(packed, size);
    size_t length = ZSTD_getFrameContentSize(packed, size);
    if (ZSTD_isError(frame_size) || length > MOST_UNPACKED_BYTES)
        return NULL;
    g_autofree void *bytes = g_malloc(length);
    if (ZSTD_decompress(bytes, length, packed, frame_size) != length)
        return NULL;
    g_autoptr(GVariant) whole =
        g_variant_ref_sink(g_variant_new_from_data(G_VARIANT_TYPE(LAYOUT), bytes, length, false, NULL, NULL));

    struct kept_file *file = g_new0(struct kept_file, 1);
    g_autoptr(GVariantIter) sources = NULL;
    g_variant_get(whole, LAYOUT_AS_STRINGS, &file->command, &file->preprocessed, &file->module_id, &file->ptx,
                  &sources);
    file->sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (char *path, *text; g_variant_iter_next(sources, "(^ay^ay)", &path, &text);)
        g_hash_table_insert(file->sources, path, text);
    return file;
}

struct kept_file *kept_file_find(const char *path, GBytes *fatbin)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    g_autofree char *name = kept_section_name(fatbin);
    const Elf_Data *section = elf_rawdata(elf_section_named(elf, name), NULL);
    struct kept_file *file = section && section->d_buf ? unpack(section->d_buf, section->d_size) : NULL;
    elf_end(elf);
    close(descriptor);
    return file;
}

bool program_keeps_files(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    bool keeps = elf_next_section_like(elf, NULL, SECTION_PREFIX "*") != NULL;
    elf_end(elf);
    close(descriptor);
    return keeps;
}
