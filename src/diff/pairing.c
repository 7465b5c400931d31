#include "diff/pairing.h"

#include "io/missing.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Where in the types the match has got to. */
struct type_position {
    const char *name;
    int rank;
    uint64_t extent[2 * H5S_MAX_RANK], inner;
    bool in_sequence; /* whose elements share the index of their row */
};

char *shape_text(int rank, const uint64_t *extent)
{
    GString *text = g_string_new(rank ? "" : "scalar");
    for (int axis = 0; axis < rank; axis++)
        g_string_append_printf(text, "%s%" PRIu64, axis ? "x" : "", extent[axis]);
    return g_string_free(text, false);
}

static void pairing_free(void *data)
{
    struct pairing *pairing = data;
    if (pairing && pairing->parts)
        g_ptr_array_unref(pairing->parts);
    g_free(pairing);
}

/* Unlike floats are rounded to the narrower type, so that a value stored in both is equal and ULPs are that
 * type's. But a bound on the error alone, which may well be finer than that rounding, is held against the
 * values as they are.
 */
static void choose_format(struct leaf *leaf, const struct array_match *match, const struct datatype *a,
                          const struct datatype *b)
{
    struct measure *measure = &leaf->measure;
    measure->format = a->format;
    if (format_equal(a->format, b->format))
        return;
    const bool bounds_error = measure->tolerance.ulp < 0 && tolerance_given(measure->tolerance);
    leaf->is_rounded = !match->options->widen && !bounds_error;
    const bool needs_quad =
        a->format.precision > FORMAT_F64.precision || b->format.precision > FORMAT_F64.precision;
    const struct number_format wide = needs_quad ? (struct number_format){113, -16382, 16383} : FORMAT_F64;
    measure->format = leaf->is_rounded ? format_narrower(a->format, b->format) : wide;
    leaf->array->note = g_strdup_printf(
        "%s against %s, %s %s", format_name(a->format), format_name(b->format),
        leaf->is_rounded ? "rounded to" : "unrounded, in ULPs of", format_name(measure->format));
}

/* A side that declares no marker takes the other's, so that equal values stay equal. */
static void choose_markers(struct leaf *leaf, const struct array_match *match)
{
    for (int side = A; side < SIDES; side++) {
        const struct reader *own = match->reader[side], *other = match->reader[!side];
        struct markers markers = markers_for_type(&own->meaning.missing, own->type);
        if (!markers.count)
            markers = other->meaning.missing;
        if (own->meaning.is_netcdf || other->meaning.is_netcdf)
            markers_add(&markers, number_from_double(NETCDF_DEFAULT_FILL));
        leaf->missing[side] = markers_for_type(&markers, own->type);
    }
}

static void add_leaf(struct array_match *match, const struct datatype *a, const struct datatype *b,
                     const struct type_position *at)
{
    if (!diff_wants(match->options, match->name, at->name))
        return;
    if (a->kind == DATATYPE_REFERENCE && !match->on_references) {
        diff_add_finding(
            match->result, FINDING_ERROR, at->name,
            "%s holds references, which --key and --join cannot follow; leave it out with --exclude",
            at->name);
        return;
    }
    struct leaf leaf = {.array = diff_array_new(at->name, match->origin, at->rank, at->extent),
                        .inner = at->inner,
                        .is_reference = a->kind == DATATYPE_REFERENCE};
    leaf.measure.tolerance = tolerances_for_part(&match->options->tolerances, match->name, at->name);
    const bool is_exact = match->exact || a->kind == DATATYPE_BITFIELD;
    if (is_exact)
        leaf.measure.tolerance = NO_TOLERANCE;
    choose_format(&leaf, match, a, b);
    leaf.array->tally.stats.format = leaf.measure.format;
    if (match->options->system_epsilon && a->kind == DATATYPE_FLOAT && !is_exact)
        leaf.measure.tolerance.atol =
            fmax(leaf.measure.tolerance.atol, ldexp(1, 1 - MIN(a->format.precision, b->format.precision)));
    if (match->origin == FROM_DATASET && a == match->reader[A]->type && datatype_is_number(a))
        choose_markers(&leaf, match);
    leaf.array->sink = match->options->sink;
    if (match->options->sink)
        leaf.array->errors = match->options->sink->start(at->rank, at->extent);
    g_array_append_val(match->leaves, leaf);
}

static struct pairing *pair_types(struct array_match *match, const struct datatype *a,
                                  const struct datatype *b, struct type_position at);

static bool is_picked(const struct array_match *match, const char *name, const struct datatype *type)
{
    return diff_picks(match->options, name, type) || diff_picks(match->options, match->name, NULL);
}

static void add_part(struct pairing *pairing, struct pairing *part)
{
    if (part)
        g_ptr_array_add(pairing->parts, part);
}

static void pair_members(struct array_match *match, struct pairing *pairing, struct type_position at)
{
    const char *owner = at.name;
    for (int side = A; side < SIDES; side++) {
        for (guint i = 0; i < pairing->type[side]->parts->len; i++) {
            const struct datatype *member = pairing->type[side]->parts->pdata[i];
            const struct datatype *other = datatype_member(pairing->type[!side], member->name);
            g_autofree char *name = g_strconcat(owner, ".", member->name, NULL);
            at.name = name;
            if (any_glob_matches(match->options->excluded, name))
                continue;
            if (!other && is_picked(match, name, member))
                diff_add_only_in(match->result, side, name, "a member");
            else if (other && side == A)
                add_part(pairing, pair_types(match, member, other, at));
        }
    }
}

static void pair_elements(struct array_match *match, struct pairing *pairing, struct type_position at)
{
    const struct datatype *a = pairing->type[A], *b = pairing->type[B];
    if (a->rank != b->rank || memcmp(a->extent, b->extent, sizeof a->extent) != 0) {
        g_autofree char *in_a = shape_text(a->rank, a->extent), *in_b = shape_text(b->rank, b->extent);
        diff_add_finding(match->result, FINDING_SHAPE, at.name, "each element has the shape %s in A, %s in B",
                         in_a, in_b);
        return;
    }
    at.in_sequence |= a->kind == DATATYPE_SEQUENCE;
    for (int axis = 0; !at.in_sequence && axis < a->rank; axis++) {
        at.inner *= a->extent[axis];
        if (at.rank < (int)G_N_ELEMENTS(at.extent))
            at.extent[at.rank++] = a->extent[axis];
        else
            at.extent[at.rank - 1] *= a->extent[axis];
    }
    add_part(pairing, pair_types(match, a->parts->pdata[0], b->parts->pdata[0], at));
}

static struct pairing *pair_types(struct array_match *match, const struct datatype *a,
                                  const struct datatype *b, struct type_position at)
{
    if (!is_picked(match, at.name, a) && !is_picked(match, at.name, b))
        return NULL;
    if (!datatype_same_kind(a, b)) {
        g_autofree char *in_a = datatype_describe(a), *in_b = datatype_describe(b);
        diff_add_finding(match->result, FINDING_TYPE, at.name, "%s in A, %s in B", in_a, in_b);
        return NULL;
    }
    struct pairing *pairing = g_new(struct pairing, 1);
    *pairing = (struct pairing){.type = {a, b}, .first_leaf = match->leaves->len};
    if (a->kind == DATATYPE_COMPOUND || a->kind == DATATYPE_ARRAY || a->kind == DATATYPE_SEQUENCE) {
        pairing->parts = g_ptr_array_new_with_free_func(pairing_free);
        (a->kind == DATATYPE_COMPOUND ? pair_members : pair_elements)(match, pairing, at);
    } else {
        pairing->bytes_decide = !a->indirect && datatype_stored_alike(a, b);
        add_leaf(match, a, b, &at);
    }
    pairing->leaf_end = match->leaves->len;
    if (pairing->leaf_end == pairing->first_leaf)
        g_clear_pointer(&pairing, pairing_free);
    return pairing;
}

struct element_numbering numbering_of(const struct box *whole)
{
    struct element_numbering numbering = {.reported = *whole};
    box_strides(whole, 1, numbering.stride);
    return numbering;
}

void match_types(struct array_match *match)
{
    const struct box *reported = &match->numbering.reported;
    struct type_position at = {
        .name = match->name, .rank = match->reader[A]->null ? 1 : reported->rank, .inner = 1};
    for (int axis = 0; axis < reported->rank; axis++)
        at.extent[axis] = reported->count[axis];
    match->leaves = g_array_new(false, false, sizeof(struct leaf));
    match->pairing = pair_types(match, match->reader[A]->type, match->reader[B]->type, at);
}

/* Points that are no part of the data on either side were compared as missing ones, and are not counted. */
static void discount_gaps(const struct array_match *match, struct stats *stats)
{
    const uint64_t gaps = match->reader[A]->meaning.gap_count;
    if (gaps == match->reader[B]->meaning.gap_count && !stats->other_mismatch &&
        gaps <= stats->histogram[0]) {
        stats->count -= gaps;
        stats->histogram[0] -= gaps;
    }
}

void match_finish(struct array_match *match, bool complete)
{
    for (guint i = 0; i < match->leaves->len; i++) {
        const struct leaf *leaf = &g_array_index(match->leaves, struct leaf, i);
        discount_gaps(match, &leaf->array->tally.stats);
        match->result->rounded_count += complete && leaf->is_rounded && match->origin == FROM_DATASET;
        /* What references lead to is reported under names of its own. */
        if (complete && (!leaf->is_reference || leaf->array->tally.stats.differing))
            diff_add_array(match->result, leaf->array);
        else
            diff_array_free(leaf->array);
    }
    g_array_unref(match->leaves);
    pairing_free(match->pairing);
}
