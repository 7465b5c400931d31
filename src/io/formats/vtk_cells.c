#include "io/formats/vtk_cells.h"

#include "io/decode.h"
#include "io/flat.h"
#include "io/stream.h"

#include <string.h>

enum { BATCH = STREAM_PIECE / sizeof(int64_t) };

struct cell_list {
    struct reader *list;
    bool wants_offsets;
};

struct split_pass {
    struct cursor cursor;
    struct buffer buffer;
    uint64_t next;        /* element of the list */
    uint64_t points_left; /* in the cell at hand */
    uint64_t end;         /* of that cell among all points */
    int64_t lanes[BATCH];
};

static gssize pull_split(const void *data, void *state, uint8_t *out, GError **error)
{
    const struct cell_list *cells = data;
    const struct reader *list = cells->list;
    struct split_pass *pass = state;
    size_t made = 0;
    while (made == 0 && pass->next < list->whole.count[0]) {
        struct box box = {1, {pass->next}, {MIN(BATCH, list->whole.count[0] - pass->next)}};
        const uint8_t *elements = reader_read(list, &pass->cursor, &box, &pass->buffer, error);
        if (!elements)
            return -1;
        const uint64_t *values =
            decode_lanes(list->type, (struct strided){elements, list->type->size}, box.count[0], pass->lanes);
        for (size_t i = 0; i < box.count[0]; i++) {
            const bool is_count = pass->points_left == 0;
            pass->points_left = is_count ? values[i] : pass->points_left - 1;
            pass->end += is_count ? values[i] : 0;
            if (is_count == cells->wants_offsets)
                memcpy(out + sizeof *values * made++, is_count ? &pass->end : &values[i], sizeof *values);
        }
        pass->next += box.count[0];
    }
    return (gssize)(made * sizeof(int64_t));
}

static void clear_pass(void *state)
{
    struct split_pass *pass = state;
    cursor_clear(&pass->cursor);
    buffer_clear(&pass->buffer);
}

static void free_cells(void *cells)
{
    reader_unref(((struct cell_list *)cells)->list);
    g_free(cells);
}

struct reader *vtk_cells_split(struct reader *list, uint64_t cell_count, bool wants_offsets)
{
    static const struct stream_methods methods = {sizeof(struct split_pass), pull_split, clear_pass,
                                                  free_cells};
    g_assert(list->whole.rank == 1 && cell_count <= list->whole.count[0]);
    const uint64_t count = wants_offsets ? cell_count : list->whole.count[0] - cell_count;
    struct cell_list cells = {reader_ref(list), wants_offsets};
    g_autoptr(Source) source =
        source_of_stream(&methods, g_memdup2(&cells, sizeof cells), count * sizeof(int64_t), true);
    g_autoptr(Datatype) type = datatype_named("i64", NATIVE_ORDER);
    return reader_of_flat(type, &(struct box){.rank = 1, .count = {count}}, source, 0, NULL);
}
