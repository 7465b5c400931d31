/* The arrays that are compared are those that launches write and the host reads. The other results get views
 * too, for the kernels' own errors. */
#include "infer/infer.h"

#include "infer/pieces.h"
#include "infer/signature.h"
#include "program/lower.h"

#include <string.h>

enum { MOST_ALLOCATIONS = 256, MOST_RANGES = 8, FEWEST_ROWS = 3, MOST_ARRAYS_IN_ONE = 32 };

struct viewer {
    struct trace *trace;
    const struct recording *recording;
    GHashTable *names; /* those in use */
};

/* Some rows of an allocation, which become one view or more. */
struct part {
    const struct usage *usage;
    struct area area;
    size_t read_at;
    bool is_compared;
    bool is_one_of_several;
};

static const struct argument *argument_at(const struct usage *usage, uint64_t offset, guint *from)
{
    while (*from < usage->arguments->len)
        if (g_array_index(usage->arguments, struct argument, (*from)++).offset == offset)
            return &g_array_index(usage->arguments, struct argument, *from - 1);
    return NULL;
}

/* A kernel that gets several parts of the allocation has the names that tell them apart. */
static const char *parameter_name_at(const struct viewer *viewer, const struct usage *usage, uint64_t offset)
{
    const char *first = NULL;
    guint from = 0;
    for (const struct argument *argument; (argument = argument_at(usage, offset, &from));) {
        const char *name =
            !first || argument->has_sibling ? argument_name(viewer->recording, argument) : NULL;
        if (name && argument->has_sibling)
            return name;
        first = first ? first : name;
    }
    return first;
}

/* The host's variable, or else the kernel's parameter. A piece of an allocation has both, or its offset. */
static char *name_of_piece(const struct viewer *viewer, const struct usage *usage, uint64_t offset,
                           bool is_alone)
{
    const char *variable = usage->allocation.name;
    bool is_nameless = usage->allocation.is_nameless;
    const char *parameter =
        is_nameless || !is_alone ? parameter_name_at(viewer, usage, is_alone ? 0 : offset) : NULL;
    if (parameter)
        return is_nameless ? g_strdup(parameter) : g_strdup_printf("%s:%s", variable, parameter);
    return is_alone || offset == 0 ? g_strdup(variable)
                                   : g_strdup_printf("%s+%" G_GUINT64_FORMAT, variable, offset);
}

/* The name of a compared view is also a dataset's in the dump. So it must be unique, and hold no slash. */
static const char *name_of_view(struct viewer *viewer, const char *piece, const char *member,
                                bool is_compared)
{
    g_autofree char *base = g_strdelimit(g_strconcat(piece, *member ? "." : "", member, NULL), "/", '_');
    const char *name = g_intern_string(base);
    for (unsigned number = 2; is_compared && !g_hash_table_add(viewer->names, (void *)name); number++) {
        g_autofree char *numbered = g_strdup_printf("%s#%u", base, number);
        name = g_intern_string(numbered);
    }
    return name;
}

static void add_axis(struct view *view, uint64_t extent, uint64_t stride)
{
    view->shape.extent[view->shape.rank] = extent;
    view->strides[view->shape.rank++] = stride;
}

static void add_member_view(struct viewer *viewer, const struct part *part, const struct piece *piece,
                            const char *name, const struct layout_member *member)
{
    const struct usage *usage = part->usage;
    if (!part->is_compared && !element_is_float(member->type))
        return;
    struct view view = {.name = name_of_view(viewer, name, member->name, part->is_compared),
                        .type = member->type,
                        .address = usage->allocation.address + piece->begin + member->offset,
                        .allocation = usage->allocation.number,
                        .exists_from = usage->exists_from,
                        .read_at = part->read_at,
                        .compared = part->is_compared ? COMPARED_ALWAYS : COMPARED_NEVER};
    uint64_t elements = (piece->end - piece->begin) / piece->layout->size;
    if (part->area.rows > 1)
        add_axis(&view, part->area.rows, part->area.pitch);
    if (elements > 1 || (view.shape.rank == 0 && member->count == 1))
        add_axis(&view, elements, piece->layout->size);
    if (member->count > 1)
        add_axis(&view, member->count, element_size(member->type));
    view.count = shape_count(&view.shape);
    g_array_append_val(viewer->trace->views, view);
}

/* The host's own type comes first, as it has the names of the members. */
static GPtrArray *declared_layouts(const struct viewer *viewer, const struct usage *usage, uint64_t offset)
{
    GPtrArray *layouts = g_ptr_array_new();
    const struct element_layout *host = usage->allocation.layout;
    bool is_raw_bytes = host && host->size == 1;
    if (host && !is_raw_bytes && offset % host->size == 0)
        g_ptr_array_add(layouts, (void *)host);
    uint64_t start = 0;
    for (guint i = 0; i < usage->arguments->len; i++)
        if (g_array_index(usage->arguments, struct argument, i).offset <= offset)
            start = MAX(start, g_array_index(usage->arguments, struct argument, i).offset);
    guint from = 0;
    for (const struct argument *argument; (argument = argument_at(usage, start, &from));) {
        const struct element_layout *layout = argument_layout(viewer->recording, argument);
        if (layout && (offset - start) % layout->size == 0)
            g_ptr_array_add(layouts, (void *)layout);
    }
    if (is_raw_bytes)
        g_ptr_array_add(layouts, (void *)host);
    return layouts;
}

/* The first row stands for all, so its types must be known there: the tags of the other rows are added to it.
 */
static struct usage with_rows_folded(const struct part *part)
{
    struct usage folded = *part->usage;
    size_t count = part->usage->allocation.size / BYTES_A_TAG + 1;
    folded.tags = g_memdup2(folded.tags, folded.tags ? count : 0);
    size_t first = (part->area.address - folded.allocation.address) / BYTES_A_TAG;
    for (uint64_t row = 1; folded.tags && row < part->area.rows; row++)
        for (size_t i = first; i < first + part->area.row_size / BYTES_A_TAG; i++)
            if (!folded.tags[i])
                folded.tags[i] = folded.tags[i + row * part->area.pitch / BYTES_A_TAG];
    return folded;
}

static void add_views_of_part(struct viewer *viewer, const struct part *part)
{
    uint64_t begin = part->area.address - part->usage->allocation.address;
    g_autoptr(GPtrArray) declared = declared_layouts(viewer, part->usage, begin);
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(struct piece));
    struct usage folded = with_rows_folded(part);
    split_into_pieces(&folded, begin, begin + part->area.row_size, declared, pieces);
    g_free(folded.tags);
    for (guint i = 0; i < pieces->len; i++) {
        const struct piece *piece = &g_array_index(pieces, struct piece, i);
        g_autofree char *name =
            name_of_piece(viewer, part->usage, piece->begin, pieces->len == 1 && !part->is_one_of_several);
        for (size_t k = 0; k < piece->layout->member_count; k++)
            add_member_view(viewer, part, piece, name, &piece->layout->members[k]);
    }
}

static uint64_t end_of(struct area area)
{
    return area.address + (area.rows - 1) * area.pitch + area.row_size;
}

static int by_address(const void *a, const void *b)
{
    const struct area *x = a, *y = b;
    return (x->address > y->address) - (x->address < y->address);
}

/* Joins areas that touch, or all of them if `joins_all`, into plain ranges. */
static GArray *joined(const GArray *areas, bool joins_all)
{
    g_autoptr(GArray) sorted = g_array_copy((GArray *)areas);
    g_array_sort(sorted, by_address);
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct area));
    for (guint i = 0; i < sorted->len; i++) {
        struct area next = g_array_index(sorted, struct area, i);
        struct area *last = ranges->len ? &g_array_index(ranges, struct area, ranges->len - 1) : NULL;
        if (last && (joins_all || next.address <= end_of(*last)))
            *last = area_of_range(last->address, MAX(end_of(*last), end_of(next)) - last->address);
        else
            g_array_append_val(ranges, next);
    }
    return ranges;
}

/* Ranges of one size at even steps are the rows of a pitched array. */
static void join_rows(GArray *ranges)
{
    struct area *rows = (struct area *)(void *)ranges->data;
    if (ranges->len < FEWEST_ROWS)
        return;
    uint64_t pitch = rows[1].address - rows[0].address;
    for (guint i = 0; i < ranges->len; i++)
        if (rows[i].rows > 1 || rows[i].row_size != rows[0].row_size ||
            rows[i].address != rows[0].address + i * pitch)
            return;
    rows[0].rows = ranges->len;
    rows[0].pitch = pitch;
    g_array_set_size(ranges, 1);
}

static bool begins_part(const struct usage *usage, uint64_t offset)
{
    guint from = 0;
    for (const struct argument *argument; (argument = argument_at(usage, offset, &from));)
        if (argument->has_sibling)
            return true;
    return offset == 0;
}

/* One parameter points to several places that begin no part, as in a recursion. So the allocation is one
 * array. */
static bool is_stepped_through(const struct usage *usage)
{
    const struct argument *all = (const struct argument *)(const void *)usage->arguments->data;
    for (guint i = 0; i < usage->arguments->len; i++) {
        for (guint k = 0; k < i; k++) {
            bool is_same_parameter = all[i].module == all[k].module && all[i].kernel == all[k].kernel &&
                                     all[i].parameter == all[k].parameter;
            if (is_same_parameter && !begins_part(usage, all[i].offset) && !begins_part(usage, all[k].offset))
                return true;
        }
    }
    return false;
}

/* Where a launch gets several pointers into one allocation, each begins an array of its own. */
static void split_at_arguments(const struct usage *usage, GArray *ranges)
{
    for (guint i = 0; i < usage->arguments->len && ranges->len < MOST_ARRAYS_IN_ONE; i++) {
        const struct argument *argument = &g_array_index(usage->arguments, struct argument, i);
        uint64_t address = usage->allocation.address + argument->offset;
        for (guint k = 0; argument->has_sibling && k < ranges->len; k++) {
            struct area *range = &g_array_index(ranges, struct area, k);
            if (range->rows > 1 || address <= range->address || address >= end_of(*range))
                continue;
            struct area rest = area_of_range(address, end_of(*range) - address);
            *range = area_of_range(range->address, address - range->address);
            g_array_insert_val(ranges, k + 1, rest);
        }
    }
}

static void add_views_of_usage(struct viewer *viewer, const struct usage *usage, bool compares_unread)
{
    bool is_read = usage->read_at != NEVER;
    g_autoptr(GArray) ranges = joined(usage->reads, false);
    join_rows(ranges);
    if (ranges->len > MOST_RANGES) {
        g_array_unref(ranges);
        ranges = joined(usage->reads, true);
    }
    struct area whole = area_of_range(usage->allocation.address, usage->allocation.size);
    if (!is_read)
        g_array_append_val(ranges, whole);
    if (!is_stepped_through(usage))
        split_at_arguments(usage, ranges);
    size_t last_moment = compares_unread ? MIN(usage->overwritten_at, usage->freed_at) : usage->freed_at;
    for (guint i = 0; i < ranges->len; i++)
        add_views_of_part(viewer, &(struct part){.usage = usage,
                                                 .area = g_array_index(ranges, struct area, i),
                                                 .read_at = is_read ? usage->read_at : last_moment,
                                                 .is_compared = is_read || compares_unread,
                                                 .is_one_of_several = ranges->len > 1});
}

/* A loop that allocates in every turn has many arrays from one line, and the last few stand for them. */
static GPtrArray *choose_results(const GPtrArray *usages)
{
    enum { MOST_FROM_ONE_LINE = 16 };
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *chosen = g_ptr_array_new();
    unsigned in_all[2] = {0};
    for (guint i = usages->len; i-- > 0;) {
        const struct usage *usage = usages->pdata[i];
        bool is_read = usage->read_at != NEVER;
        bool is_our_own = usage->allocation.name == g_intern_string(GRID_WORKSPACE) ||
                          usage->allocation.name == g_intern_string(CHILD_QUEUE) ||
                          usage->allocation.name == g_intern_string(ECHO_BUFFER);
        if (!usage->is_written || is_our_own || in_all[is_read] == MOST_ALLOCATIONS)
            continue;
        char *key =
            g_strdup_printf("%p %d %d", (const void *)usage->origin.file, usage->origin.line, is_read);
        unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key));
        g_hash_table_insert(counts, key, GUINT_TO_POINTER(count + 1));
        bool is_repetition = usage->origin.file && usage->freed_at != NEVER && count >= MOST_FROM_ONE_LINE;
        if (is_repetition)
            continue;
        g_ptr_array_insert(chosen, 0, (void *)usage);
        in_all[is_read]++;
    }
    return chosen;
}

void infer_views(struct trace *trace, const struct recording *recording, const GPtrArray *images,
                 struct survey_limits limits)
{
    g_autoptr(GPtrArray) usages = find_usage(trace, images, limits);
    g_autoptr(GPtrArray) results = choose_results(usages);
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    struct viewer viewer = {trace, recording, names};
    bool reads_any = false;
    for (guint i = 0; i < results->len; i++)
        reads_any |= ((const struct usage *)results->pdata[i])->read_at != NEVER;
    for (guint i = 0; i < results->len; i++)
        add_views_of_usage(&viewer, results->pdata[i], recording->is_filtered || !reads_any);
}
