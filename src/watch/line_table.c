#include "watch/line_table.h"

#include "program/elf_section.h"

#include <dwarf.h>

enum { NVIDIA_INLINED_CALL = 0x90 };

/* Past its end, it reads zeros. */
struct byte_cursor {
    const uint8_t *bytes;
    size_t at, end;
};

/* One unit's program, which makes its rows. */
struct line_program {
    struct line_table *table;
    GHashTable *symbols; /* the offset of an address -> the number of the symbol that it is relative to */
    unsigned step, line_range, first_special;
    int line_base;
    struct byte_cursor operand_counts;
    guint first_file, first_row;
    struct line_row row;
};

static uint64_t read_fixed(struct byte_cursor *cursor, unsigned size)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size && cursor->at < cursor->end; i++)
        value |= (uint64_t)cursor->bytes[cursor->at++] << 8 * i;
    return value;
}

static uint64_t read_leb128(struct byte_cursor *cursor, bool is_signed)
{
    uint64_t value = 0, byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80 && shift < 63; shift += 7) {
        byte = read_fixed(cursor, 1);
        value |= (byte & 0x7f) << shift;
    }
    return is_signed && byte & 0x40 ? value | UINT64_MAX << shift : value;
}

/* NULL at the empty text that ends a list. */
static char *read_text(struct byte_cursor *cursor)
{
    char *text = g_strndup((const char *)cursor->bytes + cursor->at, MIN(cursor->end - cursor->at, 4096));
    cursor->at = MIN(cursor->at + strlen(text) + 1, cursor->end);
    if (!*text)
        g_clear_pointer(&text, g_free);
    return text;
}

static void read_files(struct byte_cursor *cursor, GPtrArray *files)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    for (char *folder; (folder = read_text(cursor));)
        g_ptr_array_add(folders, folder);
    for (char *name; (name = read_text(cursor)); g_free(name)) {
        uint64_t folder = read_leb128(cursor, false);
        read_leb128(cursor, false); /* its time and its size */
        read_leb128(cursor, false);
        bool has_folder = folder >= 1 && folder <= folders->len && *name != '/';
        g_ptr_array_add(files, has_folder ? g_build_filename(folders->pdata[folder - 1], name, NULL)
                                          : g_strdup(name));
    }
}

static void add_row(struct line_program *program)
{
    struct line_row row = program->row;
    row.file = MIN(program->first_file + row.file - 1, program->table->files->len - 1);
    row.caller = row.caller <= program->table->rows->len ? row.caller : 0;
    g_array_append_val(program->table->rows, row);
}

static void run_extended(struct line_program *program, struct byte_cursor *cursor)
{
    uint64_t length = read_leb128(cursor, false);
    size_t end = cursor->at + MIN(length, cursor->end - cursor->at);
    uint64_t opcode = read_fixed(cursor, 1);
    if (opcode == DW_LNE_end_sequence) {
        program->row = (struct line_row){.file = 1, .line = 1};
        program->first_row = program->table->rows->len;
    } else if (opcode == DW_LNE_set_address) {
        program->row.function =
            GPOINTER_TO_SIZE(g_hash_table_lookup(program->symbols, GSIZE_TO_POINTER(cursor->at)));
        program->row.address = read_fixed(cursor, sizeof(uint64_t));
    } else if (opcode == NVIDIA_INLINED_CALL) {
        unsigned caller = (unsigned)read_leb128(cursor, false);
        program->row.caller = caller ? program->first_row + caller : 0;
    }
    cursor->at = end;
}

static void run_opcode(struct line_program *program, struct byte_cursor *cursor)
{
    struct line_row *row = &program->row;
    unsigned opcode = (unsigned)read_fixed(cursor, 1);
    if (opcode >= program->first_special) {
        unsigned special = opcode - program->first_special;
        row->address += (uint64_t)(special / program->line_range) * program->step;
        row->line += (unsigned)program->line_base + special % program->line_range;
        add_row(program);
        return;
    }
    switch (opcode) {
    case 0: run_extended(program, cursor); break;
    case DW_LNS_copy: add_row(program); break;
    case DW_LNS_advance_pc: row->address += read_leb128(cursor, false) * program->step; break;
    case DW_LNS_advance_line: row->line += (unsigned)read_leb128(cursor, true); break;
    case DW_LNS_set_file: row->file = (unsigned)read_leb128(cursor, false); break;
    case DW_LNS_const_add_pc:
        row->address +=
            (uint64_t)((UINT8_MAX - program->first_special) / program->line_range) * program->step;
        break;
    case DW_LNS_fixed_advance_pc: row->address += read_fixed(cursor, 2); break;
    default: {
        struct byte_cursor counts = program->operand_counts;
        counts.at += opcode - 1;
        for (uint64_t left = read_fixed(&counts, 1); left > 0; left--)
            read_leb128(cursor, false);
    }
    }
}

static void read_unit(struct byte_cursor unit, struct line_table *table, GHashTable *symbols)
{
    struct line_program program = {table, symbols, .first_file = table->files->len,
                                   .first_row = table->rows->len, .row = {.file = 1, .line = 1}};
    uint64_t version = read_fixed(&unit, 2), header_size = read_fixed(&unit, 4);
    size_t start = unit.at + header_size;
    program.step = (unsigned)read_fixed(&unit, 1);
    read_fixed(&unit, 1);                             /* whether rows begin statements */
    program.line_base = (int8_t)read_fixed(&unit, 1); /* NOLINT(bugprone-signed-char-misuse) */
    program.line_range = (unsigned)read_fixed(&unit, 1);
    program.first_special = (unsigned)read_fixed(&unit, 1);
    if (version > 3 || program.line_range == 0 || program.first_special == 0)
        return;
    program.operand_counts = unit;
    unit.at = MIN(unit.at + program.first_special - 1, unit.end);
    read_files(&unit, table->files);
    if (table->files->len == 0)
        g_ptr_array_add(table->files, g_strdup(""));
    for (unit.at = start; unit.at < unit.end;)
        run_opcode(&program, &unit);
}

static struct byte_cursor cursor_over(Elf *elf, const char *prefix, const char *section)
{
    g_autofree char *name = g_strconcat(prefix, section, NULL);
    const Elf_Data *data = elf_rawdata(elf_section_named(elf, name), NULL);
    return data && data->d_buf ? (struct byte_cursor){data->d_buf, 0, data->d_size} : (struct byte_cursor){0};
}

static void read_relocations(struct byte_cursor cursor, bool has_addends, GHashTable *symbols)
{
    while (cursor.at < cursor.end) {
        uint64_t offset = read_fixed(&cursor, 8), info = read_fixed(&cursor, 8);
        read_fixed(&cursor, has_addends ? 8 : 0);
        g_hash_table_insert(symbols, GSIZE_TO_POINTER(offset), GSIZE_TO_POINTER(ELF64_R_SYM(info)));
    }
}

struct line_table line_table_read(Elf *elf, const char *section)
{
    struct line_table table = {g_ptr_array_new_with_free_func(g_free),
                               g_array_new(FALSE, FALSE, sizeof(struct line_row))};
    g_autoptr(GHashTable) symbols = g_hash_table_new(NULL, NULL);
    read_relocations(cursor_over(elf, ".rel", section), false, symbols);
    read_relocations(cursor_over(elf, ".rela", section), true, symbols);
    for (struct byte_cursor units = cursor_over(elf, "", section); units.at < units.end;) {
        uint64_t size = read_fixed(&units, 4);
        struct byte_cursor unit = {units.bytes, units.at, MIN(units.at + size, units.end)};
        read_unit(unit, &table, symbols);
        units.at = unit.end;
    }
    return table;
}

void line_table_clear(struct line_table *table)
{
    g_ptr_array_unref(table->files);
    g_array_unref(table->rows);
}
