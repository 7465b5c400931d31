#include "diff/alignment.h"

#include "diff/slice.h"
#include "io/convert.h"
#include "io/flat.h"
#include "io/view.h"

#include <string.h>

void match_replace(struct array_match *match, int side, struct reader *reader)
{
    reader_unref(match->reader[side]);
    match->reader[side] = reader;
}

static bool is_empty(const struct reader *reader)
{
    return reader->null || box_volume(&reader->whole) == 0;
}

void align_forms(struct array_match *match, bool loose_shape)
{
    struct reader **reader = match->reader;
    const bool is_attribute = match->origin == FROM_ATTRIBUTE;
    for (int side = B; side >= A; side--) {
        const struct reader *other = reader[!side];
        /* Some writers store an empty string as an attribute with no elements. */
        if (is_attribute && is_empty(reader[side]) && reader[side]->type->kind == DATATYPE_STRING &&
            !is_empty(other))
            match_replace(match, side, reader_of_string("", 0));
        if (is_attribute && loose_shape && reader[side]->null && is_empty(other) && !other->null)
            match_replace(match, side, reader_of_memory(reader[side]->type, &other->whole, NULL));
        const bool either_is_text = reader[side]->meaning.is_untyped || other->meaning.is_untyped;
        if (either_is_text && reader[side]->type->kind == DATATYPE_INTEGER &&
            other->type->kind == DATATYPE_FLOAT)
            match_replace(match, side, convert_scaled(reader[side], 1, 0));
    }
    for (int side = B; side >= A; side--) {
        struct box shape = reader[!side]->whole;
        /* Under --transpose, B is stored in the reverse of the shape that it is compared in. */
        for (int axis = 0; match->options->transpose && !is_attribute && axis < shape.rank; axis++)
            shape.count[axis] = reader[!side]->whole.count[shape.rank - 1 - axis];
        const uint64_t volume = box_volume(&reader[side]->whole);
        const bool is_open = (reader[side]->meaning.is_shapeless &&
                              !(reader[!side]->meaning.is_shapeless && reader[side]->whole.rank > 1)) ||
                             (is_attribute && loose_shape && volume == 1);
        if (is_open && volume == box_volume(&shape) && !is_empty(reader[side]) && !is_empty(reader[!side])) {
            if (!box_equal(&reader[side]->whole, &shape))
                match_replace(match, side, view_reshaped(reader[side], &shape));
            return;
        }
    }
}

/* B's axes that share a name with one of A's go to its place, and the others fill the rest in their order. */
static void order_by_names(const char **in_a, const char **in_b, int rank, int *order)
{
    uint64_t taken = 0;
    for (int axis = 0; axis < rank; axis++) {
        order[axis] = -1;
        for (int other = 0; order[axis] < 0 && in_a[axis] && other < rank; other++)
            if (in_b[other] == in_a[axis] && !(taken >> other & 1))
                order[axis] = other;
        taken |= order[axis] < 0 ? 0 : UINT64_C(1) << order[axis];
    }
    for (int axis = 0, next = 0; axis < rank; axis++) {
        while (taken >> next & 1)
            next++;
        if (order[axis] < 0)
            order[axis] = next++;
    }
}

/* Writers that have no names for dimensions number them, and the same number says nothing. */
static bool has_telling_names(const struct reader *reader)
{
    bool has = reader->meaning.axes;
    for (int axis = 0; has && axis < reader->whole.rank; axis++)
        has = !reader->meaning.axes[axis] || !g_str_has_prefix(reader->meaning.axes[axis], "phony_dim_");
    return has;
}

void align_axes(struct array_match *match)
{
    struct reader *a = match->reader[A], *b = match->reader[B];
    int order[H5S_MAX_RANK];
    if (match->options->transpose) {
        match_replace(match, B, view_transposed(b));
    } else if (has_telling_names(a) && has_telling_names(b) && a->whole.rank == b->whole.rank) {
        order_by_names(a->meaning.axes, b->meaning.axes, a->whole.rank, order);
        struct reader *ordered = view_permuted(b, order);
        if (!box_equal(&ordered->whole, &b->whole) ||
            memcmp(ordered->meaning.axes, b->meaning.axes, (size_t)b->whole.rank * sizeof(char *)) != 0)
            diff_add_note(match->result,
                          "B has the axes of some arrays in another order, and they were matched by name.");
        match_replace(match, B, ordered);
    }
}

void align_part(struct array_match *match, int side, const struct box *part, const uint64_t *steps)
{
    struct element_numbering *numbering = &match->numbering;
    for (int axis = 0; side == A && axis < part->rank; axis++) {
        numbering->first += part->start[axis] * numbering->stride[axis];
        numbering->stride[axis] *= steps[axis];
    }
    match_replace(match, side, view_sliced(match->reader[side], part, steps));
}

void align_slice(struct array_match *match)
{
    const struct array_slice *slice = slice_for(match->options->slices, match->name);
    struct box part[SIDES];
    uint64_t steps[SIDES][H5S_MAX_RANK];
    for (int side = A; slice && side < SIDES; side++)
        if (!slice_resolve(slice, &match->reader[side]->whole, &part[side], steps[side]))
            return;
    for (int side = A; slice && side < SIDES; side++)
        align_part(match, side, &part[side], steps[side]);
    if (slice)
        diff_note_met(match->options, slice->text);
}

void align_to_storage(struct array_match *match)
{
    int order[SIDES][H5S_MAX_RANK];
    struct reader *stored[SIDES] = {view_unpermuted(match->reader[A], order[A]),
                                    view_unpermuted(match->reader[B], order[B])};
    const int rank = match->reader[A]->whole.rank;
    /* A map of errors takes them in runs of the reported order. */
    if (!stored[A] || !stored[B] || memcmp(order[A], order[B], (size_t)rank * sizeof(int)) != 0 ||
        match->options->sink)
        return;
    const struct element_numbering shown = match->numbering;
    for (int axis = 0; axis < rank; axis++)
        match->numbering.stride[order[A][axis]] = shown.stride[axis];
    for (int side = A; side < SIDES; side++)
        match_replace(match, side, reader_ref(stored[side]));
}
