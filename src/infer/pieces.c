#include "infer/pieces.h"

#include <string.h>

enum { MOST_RUNS = 16, LONGEST_STRUCT = 256, FEWEST_STRUCTS = 2 };

/* The tags of some bytes. */
struct tag_range {
    const float_tag *tags;
    size_t count;
};

static struct tag_range tags_between(const struct usage *usage, uint64_t begin, uint64_t end)
{
    if (!usage->tags)
        return (struct tag_range){NULL, 0};
    return (struct tag_range){usage->tags + begin / BYTES_A_TAG, (end - begin) / BYTES_A_TAG};
}

/* Lays the range over itself in rows of `period` tags. False if two kinds of float meet in one column. */
static bool fold(struct tag_range range, size_t period, float_tag *columns)
{
    memset(columns, 0, period);
    for (size_t i = 0, column = 0; i < range.count; i++, column = column + 1 < period ? column + 1 : 0) {
        if (range.tags[i] && columns[column] && columns[column] != range.tags[i])
            return false;
        columns[column] |= range.tags[i];
    }
    return true;
}

static const struct layout_member *member_at(const struct element_layout *layout, uint64_t offset)
{
    for (size_t i = 0; i < layout->member_count; i++) {
        const struct layout_member *member = &layout->members[i];
        if (offset - member->offset < member->count * element_size(member->type))
            return member;
    }
    return NULL;
}

/* Whether every float that was computed lies in a member of its type. */
static bool agrees(const struct element_layout *layout, struct tag_range range, uint64_t size)
{
    if (layout->member_count == 0 || size < layout->size)
        return false;
    /* An element of an odd size holds no floats, and shares its tags with the next. */
    size_t period = layout->size % BYTES_A_TAG ? 1 : layout->size / BYTES_A_TAG;
    g_autofree float_tag *columns = g_malloc(period);
    if (!fold(range, period, columns))
        return false;
    for (size_t i = 0; i < period; i++) {
        const struct layout_member *member = member_at(layout, i * BYTES_A_TAG);
        if (columns[i] && (!member || member->type != type_of_tag(columns[i])))
            return false;
    }
    return true;
}

static enum element_type integer_that_fits(uint64_t offset, uint64_t size)
{
    return (offset | size) % 4 == 0 ? ELEMENT_I32 : ELEMENT_U8;
}

/* A member for each run of like columns, named after its offset. The bytes that hold no float are integers.
 */
static const struct element_layout *layout_of_columns(const float_tag *columns, size_t period)
{
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(struct layout_member));
    for (size_t begin = 0, end = 0; begin < period; begin = end) {
        while (end < period && columns[end] == columns[begin])
            end++;
        uint64_t offset = begin * BYTES_A_TAG, size = (end - begin) * BYTES_A_TAG;
        enum element_type type =
            columns[begin] ? type_of_tag(columns[begin]) : integer_that_fits(offset, size);
        if ((offset | size) % element_size(type))
            return NULL;
        g_autofree char *name = g_strdup_printf("byte%" G_GUINT64_FORMAT, offset);
        struct layout_member member = {g_intern_string(name), offset, type, size / element_size(type)};
        g_array_append_val(members, member);
    }
    return element_layout_intern(
        &(struct element_layout){period * BYTES_A_TAG, members->len, (void *)members->data});
}

/* Whether the first rows that have tags already show one kind of float in every column, or two in one. Either
 * way the rest cannot make it a struct of that period. */
static bool starts_unlike_struct(struct tag_range range, size_t first_tagged, size_t period,
                                 float_tag *columns)
{
    enum { ROWS = 1024 };
    size_t skipped = first_tagged / period * period;
    struct tag_range start = {range.tags + skipped, MIN(range.count - skipped, ROWS * period)};
    return !fold(start, period, columns) || memcmp(columns, columns + 1, period - 1) == 0;
}

/* The shortest struct whose members have one type each, and not all the same; or NULL. */
static const struct element_layout *find_struct(struct tag_range range)
{
    enum { STEP = 4 / BYTES_A_TAG };
    float_tag columns[LONGEST_STRUCT / BYTES_A_TAG];
    size_t first_tagged = 0;
    while (first_tagged < range.count && !range.tags[first_tagged])
        first_tagged++;
    for (size_t period = 2 * (size_t)STEP; period <= sizeof columns && period * FEWEST_STRUCTS <= range.count;
         period += STEP) {
        if (range.count % period || starts_unlike_struct(range, first_tagged, period, columns) ||
            !fold(range, period, columns) || memcmp(columns, columns + 1, period - 1) == 0)
            continue;
        const struct element_layout *layout = layout_of_columns(columns, period);
        if (layout)
            return layout;
    }
    return NULL;
}

/* Where one kind of float gives way to another, as offsets in tags; bytes without a tag go with the floats
 * before them. Returns false if there are too many such places for a pool of arrays. */
static bool find_runs(struct tag_range range, GArray *starts, GArray *kinds)
{
    float_tag kind = 0;
    for (size_t i = 0; i < range.count; i++) {
        if (!range.tags[i] || range.tags[i] == kind)
            continue;
        if (starts->len == MOST_RUNS)
            return false;
        kind = range.tags[i];
        size_t start = starts->len ? i : 0;
        g_array_append_val(starts, start);
        g_array_append_val(kinds, kind);
    }
    return true;
}

static void add_piece(GArray *pieces, uint64_t begin, uint64_t end, const struct element_layout *layout)
{
    struct piece piece = {begin, end - (end - begin) % layout->size, layout};
    if (piece.end > piece.begin)
        g_array_append_val(pieces, piece);
}

static void add_plain_piece(GArray *pieces, uint64_t begin, uint64_t end, enum element_type type)
{
    uint64_t size = element_size(type);
    if ((begin + size - 1) / size * size < end)
        add_piece(pieces, (begin + size - 1) / size * size, end, element_layout_of_vector(type, 1));
}

void split_into_pieces(const struct usage *usage, uint64_t begin, uint64_t end, const GPtrArray *declared,
                       GArray *pieces)
{
    struct tag_range range = tags_between(usage, begin, end);
    for (guint i = 0; i < declared->len; i++) {
        if (agrees(declared->pdata[i], range, end - begin)) {
            add_piece(pieces, begin, end, declared->pdata[i]);
            return;
        }
    }
    const struct element_layout *structure = find_struct(range);
    if (structure) {
        add_piece(pieces, begin, end, structure);
        return;
    }
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(size_t));
    g_autoptr(GArray) kinds = g_array_new(FALSE, FALSE, sizeof(float_tag));
    if (!find_runs(range, starts, kinds))
        g_array_set_size(starts, 1);
    if (starts->len == 0)
        add_plain_piece(pieces, begin, end, integer_that_fits(begin, end - begin));
    for (guint i = 0; i < starts->len; i++) {
        uint64_t next =
            i + 1 < starts->len ? begin + BYTES_A_TAG * g_array_index(starts, size_t, i + 1) : end;
        add_plain_piece(pieces, begin + BYTES_A_TAG * g_array_index(starts, size_t, i), next,
                        type_of_tag(g_array_index(kinds, float_tag, i)));
    }
}
