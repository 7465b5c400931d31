#include "diff/arrays.h"

#include "diff/alignment.h"
#include "diff/hints.h"
#include "diff/keys.h"
#include "diff/part_files.h"
#include "diff/stripes.h"
#include "io/conventions.h"

/* A report has room for few hints, and each may cost another pass. */
enum { MOST_HINT_ATTEMPTS = 64 };

static char *describe_shape(const struct reader *reader)
{
    uint64_t extent[H5S_MAX_RANK];
    for (int axis = 0; axis < reader->whole.rank; axis++)
        extent[axis] = reader->whole.count[axis];
    return reader->null ? g_strdup("null") : shape_text(reader->whole.rank, extent);
}

static bool check_shapes(const struct array_match *match)
{
    const struct box *a = &match->reader[A]->whole, *b = &match->reader[B]->whole;
    if (box_equal(a, b) && match->reader[A]->null == match->reader[B]->null)
        return true;
    bool reversed = a->rank == b->rank && a->rank > 1;
    for (int axis = 0; reversed && axis < a->rank; axis++)
        reversed = a->count[axis] == b->count[a->rank - 1 - axis];
    g_autofree char *in_a = describe_shape(match->reader[A]), *in_b = describe_shape(match->reader[B]);
    diff_add_finding(match->result, FINDING_SHAPE, match->name, "the shape is %s in A, %s in B%s", in_a, in_b,
                     reversed ? "; one may be the transpose, as between Fortran and C order" : "");
    return false;
}

static bool may_hint(struct file_comparison *comparison, const struct array_match *match)
{
    return comparison->options->wants_hints && match->origin == FROM_DATASET &&
           !match->reader[A]->type->indirect && comparison->hint_attempts++ < MOST_HINT_ATTEMPTS;
}

static bool any_fails(const struct array_match *match)
{
    bool fails = false;
    for (guint i = 0; i < match->leaves->len; i++)
        fails |= g_array_index(match->leaves, struct leaf, i).array->tally.stats.failing > 0;
    return fails;
}

static void compare_aligned(struct file_comparison *comparison, struct array_match *match)
{
    match_types(match);
    struct array_match as_stored = *match;
    for (int side = A; side < SIDES; side++)
        reader_ref(as_stored.reader[side]);
    align_to_storage(&as_stored);
    int side = A;
    g_autoptr(GError) error = NULL;
    if (!compare_in_stripes(&as_stored, &side, &error))
        comparison_fail(comparison, side, match->name, error->message);
    else if (any_fails(match) && may_hint(comparison, match))
        hint_at_values(match);
    match_finish(match, !error);
    reader_unref(as_stored.reader[A]);
    reader_unref(as_stored.reader[B]);
}

/* The same bytes are the same objects. Of unlike bytes nothing can be said. */
static void compare_pickles(struct file_comparison *comparison, const struct array_match *match)
{
    if (!box_equal(&match->reader[A]->whole, &match->reader[B]->whole) || !match_passes(match))
        comparison_fail(
            comparison, match->reader[A]->meaning.is_pickled ? A : B, match->name,
            "holds pickled Python objects, which are not read and differ from the other side's bytes");
}

/* Returns false, with a finding, if a side cannot be read. */
static bool align(struct file_comparison *comparison, const struct array_sides *sides,
                  struct array_match *match)
{
    align_forms(match, sides->has_loose_shape);
    if (match->origin == FROM_DATASET)
        align_axes(match);
    if (sides->keys && !keys_align(sides->keys, comparison, match))
        return false;
    match->numbering = numbering_of(&match->reader[A]->whole);
    if (match->origin == FROM_DATASET)
        align_slice(match);
    return true;
}

void compare_arrays(struct file_comparison *comparison, const struct array_sides *sides)
{
    struct reader *a = sides->reader[A], *b = sides->reader[B];
    const bool is_picked = diff_picks(comparison->options, sides->name, a->type) ||
                           diff_picks(comparison->options, sides->name, b->type);
    if (!is_picked ||
        !check_part_files(comparison, (const GArray *[]){a->part_files, b->part_files}, sides->name))
        return;
    if (!sides->attribute)
        count_compared_array(comparison, sides->name);
    struct array_match match = {.options = comparison->options,
                                .result = comparison->result,
                                .name = sides->name,
                                .origin = sides->attribute ? FROM_ATTRIBUTE : FROM_DATASET,
                                .exact = sides->attribute && attribute_defines_values(sides->attribute),
                                .reader = {reader_ref(a), reader_ref(b)},
                                .on_references = sides->on_references,
                                .data = sides->data};
    if (a->meaning.is_pickled || b->meaning.is_pickled) {
        compare_pickles(comparison, &match);
    } else if (align(comparison, sides, &match)) {
        if (check_shapes(&match))
            compare_aligned(comparison, &match);
        else if (may_hint(comparison, &match))
            hint_at_shapes(&match);
    }
    reader_unref(match.reader[A]);
    reader_unref(match.reader[B]);
    cursor_release_held();
}
