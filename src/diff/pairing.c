#include "diff/pairing.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Where in the types the match has got to. */
struct position {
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

static gboolean is_labelled_otherwise(void *value, void *label, void *labels)
{
    return g_strcmp0(g_hash_table_lookup(labels, value), label) != 0;
}

static bool stored_alike(const struct datatype *a, const struct datatype *b)
{
    return !a->indirect && a->size == b->size && a->order == b->order && a->padding == b->padding &&
           datatype_equivalent(a, b) &&
           (!a->labels || !g_hash_table_find(a->labels, is_labelled_otherwise, b->labels));
}

static struct number_format common_format(const struct array_match *match, const struct datatype *a,
                                          const struct datatype *b, char **note)
{
    if (format_equal(a->format, b->format))
        return a->format;
    if (match->options->widen)
        return a->format.precision > 53 || b->format.precision > 53
                   ? (struct number_format){113, -16382, 16383}
                   : FORMAT_F64;
    struct number_format format = format_narrower(a->format, b->format);
    *note = g_strdup_printf("%s against %s, rounded to %s", format_name(a->format), format_name(b->format),
                            format_name(format));
    return format;
}

static void add_leaf(struct array_match *match, const struct datatype *a, const struct datatype *b,
                     const struct position *at)
{
    if (!diff_wants(match->options, match->name, at->name))
        return;
    struct leaf leaf = {.array = diff_array_new(at->name, match->origin, at->rank, at->extent),
                        .inner = at->inner,
                        .is_reference = a->kind == DATATYPE_REFERENCE};
    leaf.measure.format = common_format(match, a, b, &leaf.array->note);
    leaf.array->tally.stats.format = leaf.measure.format;
    leaf.measure.tolerance = tolerances_for_part(&match->options->tolerances, match->name, at->name);
    if (match->options->system_epsilon && a->kind == DATATYPE_FLOAT)
        leaf.measure.tolerance.atol =
            fmax(leaf.measure.tolerance.atol, ldexp(1, 1 - leaf.measure.format.precision));
    if (match->exact || a->kind == DATATYPE_BITFIELD)
        leaf.measure.tolerance = NO_TOLERANCE;
    leaf.array->sink = match->options->sink;
    if (match->options->sink)
        leaf.array->errors = match->options->sink->start(at->rank, at->extent);
    g_array_append_val(match->leaves, leaf);
}

static struct pairing *pair_types(struct array_match *match, const struct datatype *a,
                                  const struct datatype *b, struct position at);

static void add_part(struct pairing *pairing, struct pairing *part)
{
    if (part)
        g_ptr_array_add(pairing->parts, part);
}

static void pair_members(struct array_match *match, struct pairing *pairing, struct position at)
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
            if (!other)
                diff_add_only_in(match->result, side, name, "a member");
            else if (side == A)
                add_part(pairing, pair_types(match, member, other, at));
        }
    }
}

static void pair_elements(struct array_match *match, struct pairing *pairing, struct position at)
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
                                  const struct datatype *b, struct position at)
{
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
        pairing->bytes_decide = stored_alike(a, b);
        add_leaf(match, a, b, &at);
    }
    pairing->leaf_end = match->leaves->len;
    if (pairing->leaf_end == pairing->first_leaf)
        g_clear_pointer(&pairing, pairing_free);
    return pairing;
}

void match_types(struct array_match *match)
{
    const struct reader *a = &match->reader[A];
    struct position at = {.name = match->name, .rank = a->null ? 1 : a->whole.rank, .inner = 1};
    for (int axis = 0; axis < a->whole.rank; axis++)
        at.extent[axis] = a->whole.count[axis];
    match->leaves = g_array_new(false, false, sizeof(struct leaf));
    match->pairing = pair_types(match, a->type, match->reader[B].type, at);
}

void match_finish(struct array_match *match, bool complete)
{
    for (guint i = 0; i < match->leaves->len; i++) {
        const struct leaf *leaf = &g_array_index(match->leaves, struct leaf, i);
        /* What references lead to is reported under names of its own. */
        if (complete && (!leaf->is_reference || leaf->array->tally.stats.differing))
            diff_add_array(match->result, leaf->array);
        else
            diff_array_free(leaf->array);
    }
    g_array_unref(match->leaves);
    pairing_free(match->pairing);
}
