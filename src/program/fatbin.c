/* A fat binary is a header and a row of images. Each image is a header of its own and a payload, which
 * is PTX or machine code for one architecture, and may be compressed with LZ4 or Zstandard. */
#include "program/fatbin.h"

#include "program/elf_section.h"
#include "runtime/protocol.h"

#include <lz4.h>
#include <zstd.h>

enum { PACKED_BY_LZ4 = 0x2000, PACKED_BY_ZSTD = 0x8000 };
enum { MOST_IMAGE_BYTES = 1 << 30 };

struct image_header {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t payload_size; /* with padding */
    uint32_t packed_size;
    uint32_t unused[2];
    uint32_t architecture;
    uint32_t name_offset, name_size;
    uint64_t flags;
    uint64_t reserved;
    uint64_t unpacked_size;
};

/* The newest that is not past the preferred one, and otherwise the oldest. */
bool architecture_is_better(unsigned candidate, unsigned best)
{
    if (best == 0)
        return true;
    if (best > PREFERRED_ARCHITECTURE)
        return candidate < best;
    return candidate > best && candidate <= PREFERRED_ARCHITECTURE;
}

static bool fail_damaged(GError **error)
{
    return fail(error, "the program's device code is damaged; build the program again");
}

static bool unpack(const struct image_header *header, const char *payload, GBytes **image, GError **error)
{
    bool is_packed = header->flags & (PACKED_BY_LZ4 | PACKED_BY_ZSTD);
    size_t size = is_packed ? header->unpacked_size : header->payload_size;
    if (size > MOST_IMAGE_BYTES || header->packed_size > MIN(header->payload_size, MOST_IMAGE_BYTES))
        return fail_damaged(error);
    g_autofree char *bytes = g_malloc(size + 1);
    size_t unpacked = size;
    if (header->flags & PACKED_BY_ZSTD)
        unpacked = ZSTD_decompress(bytes, size, payload, header->packed_size);
    else if (is_packed)
        unpacked = (size_t)LZ4_decompress_safe(payload, bytes, (int)header->packed_size, (int)size);
    else
        memcpy(bytes, payload, size);
    if (unpacked != size)
        return fail_damaged(error);
    bytes[size] = '\0';
    *image = g_bytes_new_take(g_steal_pointer(&bytes), size);
    return true;
}

size_t fatbin_size(const void *bytes, size_t size)
{
    struct fatbin_header header;
    if (size < sizeof header)
        return 0;
    memcpy(&header, bytes, sizeof header);
    bool is_whole = header.magic == FATBIN_MAGIC && header.header_size == sizeof header &&
                    header.images_size <= size - sizeof header;
    return is_whole ? sizeof header + header.images_size : 0;
}

bool fatbin_read(GBytes *fatbin, enum image_kind kind, GBytes **image, GError **error)
{
    const char *bytes = g_bytes_get_data(fatbin, NULL), *best_payload = NULL;
    size_t size = fatbin_size(bytes, g_bytes_get_size(fatbin));
    struct image_header header, best = {0};
    *image = NULL;
    if (size == 0)
        return fail_damaged(error);
    for (size_t at = sizeof(struct fatbin_header); at < size;
         at += header.header_size + header.payload_size) {
        size_t left = size - at;
        if (left < sizeof header)
            return fail_damaged(error);
        memcpy(&header, bytes + at, sizeof header);
        bool fits = header.header_size >= sizeof header && header.header_size <= left &&
                    header.payload_size <= left - header.header_size;
        if (!fits)
            return fail_damaged(error);
        if (header.kind == kind && architecture_is_better(header.architecture, best.architecture)) {
            best = header;
            best_payload = bytes + at + header.header_size;
        }
    }
    return !best_payload || unpack(&best, best_payload, image, error);
}

/* Machine code is an ELF file. Its section .nv.info is a row of attributes, each of four bytes and, in one
 * format, so many more. The attribute for registers holds a kernel's symbol and the count. */
static unsigned find_registers(Elf *elf, const char *kernel)
{
    enum { FORMAT_SIZED = 4, ATTRIBUTE_REGISTERS = 0x2f };
    struct {
        uint8_t format, attribute;
        uint16_t size;
        uint32_t symbol, registers;
    } entry;
    const Elf_Data *info = elf_rawdata(elf_section_named(elf, ".nv.info"), NULL);
    Elf_Scn *symbols = elf_section_named(elf, ".symtab");
    GElf_Shdr table;
    if (!info || !info->d_buf || !gelf_getshdr(symbols, &table))
        return 0;
    for (size_t at = 0; at + sizeof entry <= info->d_size;
         at += 4 + (entry.format == FORMAT_SIZED ? entry.size : 0U)) {
        memcpy(&entry, (const char *)info->d_buf + at, sizeof entry);
        GElf_Sym symbol;
        bool is_count = entry.format == FORMAT_SIZED && entry.attribute == ATTRIBUTE_REGISTERS;
        if (is_count && gelf_getsym(elf_getdata(symbols, NULL), (int)entry.symbol, &symbol) &&
            g_strcmp0(elf_strptr(elf, table.sh_link, symbol.st_name), kernel) == 0)
            return MIN(entry.registers, UINT8_MAX);
    }
    return 0;
}

unsigned machine_code_registers(GBytes *image, const char *kernel)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)g_bytes_get_data(image, NULL), g_bytes_get_size(image));
    unsigned registers = find_registers(elf, kernel);
    elf_end(elf);
    return registers;
}
