/* A trial stops at the first element that fails, so one that is in vain mostly costs a tile. Where that
 * element could come late, the trial is made only if the statistics of the real comparison fit the cause. */
#include "diff/hints.h"

#include "base/splitmix.h"
#include "base/text.h"
#include "diff/alignment.h"
#include "diff/stripes.h"
#include "io/convert.h"
#include "io/decode.h"
#include "io/view.h"

#include <math.h>
#include <string.h>

enum { WIDEST_RIM = 4, SHORTEST_AXIS_WITH_RIM = 4 };

/* Whether all passes with B replaced by `b`, and a rim of these widths, if any, left out. */
static bool passes(const struct array_match *match, struct reader *b, const uint64_t *rim)
{
    struct diff_options options = *match->options;
    options.list_limit = 0;
    options.ranks = NULL;
    g_autoptr(diff_result) result = diff_result_new(false);
    struct array_match trial = {.options = &options,
                                .result = result,
                                .name = match->name,
                                .reader = {reader_ref(match->reader[A]), reader_ref(b)},
                                .numbering = numbering_of(&b->whole),
                                .stops_at_failure = true};
    struct box inside = b->whole;
    uint64_t steps[H5S_MAX_RANK] = {0};
    for (int axis = 0; rim && axis < inside.rank; axis++) {
        inside.start[axis] = rim[axis];
        inside.count[axis] -= 2 * rim[axis];
        steps[axis] = 1;
    }
    for (int side = A; rim && side < SIDES; side++)
        align_part(&trial, side, &inside, steps);
    g_autoptr(GError) error = NULL;
    match_types(&trial);
    compare_in_stripes(&trial, &(int){A}, &error);
    match_finish(&trial, true);
    reader_unref(trial.reader[A]);
    reader_unref(trial.reader[B]);
    return !error && diff_verdict(result) < DIFF_DIFFERENT;
}

bool match_passes(const struct array_match *match)
{
    return passes(match, match->reader[B], NULL);
}

static bool hint_at_transpose(const struct array_match *match)
{
    if (match->reader[B]->whole.rank < 2 || match->options->slices)
        return false;
    g_autoptr(Reader) transposed = view_transposed(match->reader[B]);
    if (!box_equal(&transposed->whole, &match->reader[A]->whole) || !passes(match, transposed, NULL))
        return false;
    diff_add_hint(match->result, match->name, "the two agree %s --transpose, which reverses B's axes.",
                  match->options->transpose ? "without" : "with");
    return true;
}

void hint_at_shapes(const struct array_match *match)
{
    hint_at_transpose(match);
}

/* A rim takes at most half of an axis, and short axes are mostly components. Returns whether any has one. */
static bool set_rim(uint64_t *rim, const struct box *whole, uint64_t width)
{
    bool any = false;
    for (int axis = 0; axis < whole->rank; axis++) {
        rim[axis] = whole->count[axis] < SHORTEST_AXIS_WITH_RIM ? 0 : MIN(width, whole->count[axis] / 4);
        any |= rim[axis] > 0;
    }
    return any;
}

static bool is_in_rim(const struct box *whole, const uint64_t *rim, uint64_t index)
{
    hsize_t point[H5S_MAX_RANK];
    box_point(whole, index, point);
    bool is_in = false;
    for (int axis = 0; axis < whole->rank; axis++)
        is_in |= point[axis] < rim[axis] || point[axis] >= whole->count[axis] - rim[axis];
    return is_in;
}

/* The index of an element that fails, or most likely does. */
static uint64_t witness_of(const struct leaf *leaf)
{
    const struct tally *tally = &leaf->array->tally;
    if (tally->stats.nonfinite_mismatch)
        return tally->stats.first_mismatch.index / leaf->inner;
    return (tally->stats.other_mismatch && tally->listed
                ? g_array_index(tally->listed, struct listed, 0).index
                : tally->stats.worst.index) /
           leaf->inner;
}

static bool hint_at_rim(const struct array_match *match, const struct leaf *failing)
{
    const struct box *whole = &match->reader[A]->whole;
    uint64_t rim[H5S_MAX_RANK] = {0};
    if (match->options->slices || failing->array->tally.stats.failing < 2 ||
        !set_rim(rim, whole, WIDEST_RIM) || !is_in_rim(whole, rim, witness_of(failing)) ||
        !passes(match, match->reader[B], rim))
        return false;
    /* Each axis in turn gets the narrowest rim that still does. */
    g_autoptr(GString) slice = g_string_new(NULL);
    for (int axis = 0; axis < whole->rank; axis++) {
        const uint64_t enough = rim[axis];
        rim[axis] = 0;
        while (rim[axis] < enough && !passes(match, match->reader[B], rim))
            rim[axis]++;
        g_string_append_printf(slice, "%s%.0d:%.0d", axis ? "," : "", (int)rim[axis], -(int)rim[axis]);
    }
    diff_add_hint(match->result, match->name, "only the rim differs, and the two agree with --slice %s.",
                  slice->str);
    return true;
}

/* A sum that is the same for the same values in any order. */
static bool sum_of_hashes(struct reader *reader, uint64_t *sum)
{
    const uint64_t count = box_volume(&reader->whole), step = 1 << 16;
    g_autoptr(Reader) flat = view_reshaped(reader, &(struct box){.rank = 1, .count = {count}});
    g_auto(Cursor) cursor = {0};
    struct buffer buffer = {0};
    g_autofree uint64_t *room = g_new(uint64_t, step);
    bool ok = true;
    for (uint64_t at = 0; ok && at < count; at += step) {
        const struct box box = {1, {at}, {MIN(step, count - at)}};
        const uint8_t *elements = reader_read(flat, &cursor, &box, &buffer, NULL);
        ok = elements;
        const uint64_t *lanes =
            ok ? decode_lanes(flat->type, (struct strided){elements, flat->type->size}, box.count[0], room)
               : NULL;
        for (size_t i = 0; ok && i < box.count[0]; i++)
            *sum += scramble(lanes[i]);
    }
    buffer_clear(&buffer);
    return ok;
}

void hint_at_key(struct diff_result *result, const char *name)
{
    diff_add_hint(result, name, "B holds the same values in another order; --key %s matches rows by them.",
                  text_shell_word(*name == '/' ? strrchr(name, '/') + 1 : name));
}

/* The signed distances of a permutation cancel. */
static bool distances_cancel(const struct stats *stats)
{
    return stats->ulp_sum > 0 && fabsl(stats->signed_ulp_sum) <= 1e-9L * stats->ulp_sum;
}

static void hint_at_order(const struct array_match *match, const struct leaf *leaf,
                          const struct pairing *pairing)
{
    const struct diff_array *array = leaf->array;
    if (pairing->parts || !distances_cancel(&array->tally.stats) || match->reader[A]->whole.rank == 0)
        return;
    uint64_t sums[SIDES] = {0, 0};
    for (int side = A; side < SIDES; side++) {
        struct datatype *type = (struct datatype *)pairing->type[side];
        if (!datatype_is_number(type) || !decode_has_lanes(type))
            return;
        g_autoptr(Reader) values = convert_reinterpreted(
            match->reader[side], type, type == match->reader[side]->type ? 0 : type->offset);
        if (!sum_of_hashes(values, &sums[side]))
            return;
    }
    if (sums[A] != sums[B])
        return;
    if (pairing->type[A]->kind == DATATYPE_INTEGER && array->rank == 1)
        hint_at_key(match->result, array->name);
    else
        diff_add_hint(match->result, array->name,
                      "B holds the same values in another order; --key matches rows by an id.");
}

void hint_at_values(const struct array_match *match)
{
    const struct leaf *leaves = &g_array_index(match->leaves, struct leaf, 0), *failing = leaves;
    while (!failing->array->tally.stats.failing)
        failing++;
    if (hint_at_transpose(match) || hint_at_rim(match, failing) || match->options->key)
        return;
    const struct pairing *top = match->pairing;
    hint_at_order(match, leaves, top);
    for (guint i = 0; top->type[A]->kind == DATATYPE_COMPOUND && i < top->parts->len; i++) {
        const struct pairing *member = top->parts->pdata[i];
        hint_at_order(match, &leaves[member->first_leaf], member);
    }
}
