/* ptxas keeps the PTX with NULs for line ends, and with its .loc lines left blank. They can be put back from
 * two tables: .nv_debug_line_sass gives the line of PTX for each machine instruction, and .debug_line its
 * line of source. A blank line begins a group of statements from one place, so one instruction serves a whole
 * group. A group that has left no instruction, such as a product that was fused, takes the place of the next
 * that has. */
#include "watch/cubin_ptx.h"

#include "program/elf_section.h"
#include "program/user_file.h"
#include "watch/line_table.h"

/* Code that was inlined from a library counts as the user's line that calls it. */
static const struct line_row *users_row(const struct line_table *table, const struct line_row *row)
{
    while (row->caller && !user_file_name(table->files->pdata[row->file], NULL))
        row = &g_array_index(table->rows, struct line_row, row->caller - 1);
    return row;
}

/* The last row of source at or before an instruction. */
static const struct line_row *source_of(const struct line_table *source, const struct line_row *instruction,
                                        guint *from)
{
    const struct line_row *rows = (const void *)source->rows->data;
    if (*from >= source->rows->len || rows[*from].function != instruction->function ||
        rows[*from].address > instruction->address)
        for (*from = 0; *from < source->rows->len && rows[*from].function != instruction->function;)
            ++*from;
    while (*from + 1 < source->rows->len && rows[*from + 1].function == instruction->function &&
           rows[*from + 1].address <= instruction->address)
        ++*from;
    return *from < source->rows->len ? users_row(source, &rows[*from]) : NULL;
}

/* For each line of PTX, counted from 0, its row of source or NULL. */
static const struct line_row **place_lines(char **lines, guint count, const struct line_table *sass,
                                           const struct line_table *source)
{
    const struct line_row **places = g_new0(const struct line_row *, count + 1);
    for (guint i = 0, from = 0; i < sass->rows->len; i++) {
        const struct line_row *row = &g_array_index(sass->rows, struct line_row, i);
        if (row->line >= 1 && row->line <= count && !places[row->line - 1])
            places[row->line - 1] = source_of(source, row, &from);
    }
    for (guint i = 1; i < count; i++)
        if (!places[i] && *lines[i])
            places[i] = places[i - 1];
    for (guint i = count; i-- > 0;)
        if (!places[i])
            places[i] = places[i + 1];
    return places;
}

static char *with_lines(char **lines, const struct line_table *sass, const struct line_table *source)
{
    guint count = g_strv_length(lines);
    g_autofree const struct line_row **places = place_lines(lines, count, sass, source);
    GString *text = g_string_new(NULL);
    bool is_between_statements = false;
    for (guint i = 0; i < count; i++) {
        const char *line = g_strstrip(lines[i]);
        if (is_between_statements && places[i] && (g_ascii_islower(*line) || *line == '@'))
            g_string_append_printf(text, ".loc %u %u 0\n", places[i]->file + 1, places[i]->line);
        g_string_append_printf(text, "%s\n", line);
        if (*line)
            is_between_statements = strchr(";:{}", line[strlen(line) - 1]) != NULL;
    }
    for (guint i = 0; i < source->files->len; i++)
        g_string_append_printf(text, ".file %u \"%s\"\n", i + 1, (const char *)source->files->pdata[i]);
    return g_string_free(text, FALSE);
}

static void add_sections(Elf *elf, GPtrArray *texts)
{
    for (Elf_Scn *section = NULL; (section = elf_next_section_like(elf, section, ".nv_debug_ptx_txt*"));) {
        const Elf_Data *data = elf_rawdata(section, NULL);
        if (!data || !data->d_buf)
            continue;
        char *text = g_malloc0(data->d_size + 1);
        memcpy(text, data->d_buf, data->d_size);
        for (size_t i = 0; i < data->d_size; i++)
            if (!text[i])
                text[i] = '\n';
        g_ptr_array_add(texts, text);
    }
}

void cubin_add_ptx(GBytes *cubin, GPtrArray *texts)
{
    elf_version(EV_CURRENT);
    g_autofree char *aligned = g_memdup2(g_bytes_get_data(cubin, NULL), g_bytes_get_size(cubin));
    Elf *elf = elf_memory(aligned, g_bytes_get_size(cubin));
    guint first = texts->len;
    add_sections(elf, texts);
    if (texts->len == first + 1) {
        struct line_table sass = line_table_read(elf, ".nv_debug_line_sass"),
                          source = line_table_read(elf, ".debug_line");
        g_autofree char *bare = texts->pdata[first];
        g_auto(GStrv) lines = g_strsplit(bare, "\n", -1);
        texts->pdata[first] = with_lines(lines, &sass, &source);
        line_table_clear(&sass);
        line_table_clear(&source);
    }
    elf_end(elf);
}
