/* Goes down through compounds, arrays and sequences to the leaves of the two types. */
#include "diff/values.h"

#include "diff/comparer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { PACKED_BYTES = 8192 };

static uint64_t whole_index(const struct comparer *comparer, uint64_t in_box)
{
    hsize_t point[H5S_MAX_RANK];
    uint64_t inner = comparer->leaf->inner;
    box_point(comparer->box, in_box / inner, point);
    const struct element_numbering *numbering = &comparer->match->numbering;
    uint64_t index = numbering->first;
    for (int axis = 0; axis < comparer->box->rank; axis++)
        index += point[axis] * numbering->stride[axis];
    return index * inner + in_box % inner;
}

uint64_t index_of_pair(const struct comparer *comparer, size_t at)
{
    return whole_index(comparer, comparer->pairs.first + (comparer->pairs.in_row ? 0 : at));
}

static void select_leaf(struct comparer *comparer, guint leaf, const struct element_pairs *pairs)
{
    comparer->leaf = &g_array_index(comparer->match->leaves, struct leaf, leaf);
    comparer->tally = &comparer->tallies[leaf];
    comparer->pairs = *pairs;
}

bool count_unlike(const struct comparer *comparer, size_t at)
{
    const struct diff_options *options = comparer->match->options;
    stats_add_unmeasured(&comparer->tally->stats, 0, 1);
    if (options->sink)
        options->sink->add(comparer->leaf->array->errors, index_of_pair(comparer, at), &(double){INFINITY},
                           1);
    return tally_has_room(comparer->tally, MAX(options->list_limit, 1));
}

void list_unlike(const struct comparer *comparer, size_t at, char *a, char *b)
{
    tally_list(comparer->tally, (struct listed){index_of_pair(comparer, at), NULL, {a, b}, NAN, NAN, NAN});
}

static void pass_references(struct comparer *comparer, const struct pairing *pairing,
                            const struct element_pairs *pairs)
{
    const struct diff_array *array = comparer->leaf->array;
    for (size_t i = 0; i < pairs->count; i++) {
        g_autoptr(GString) name = g_string_new(array->name);
        gssize end = (gssize)name->len;
        uint64_t index = index_of_pair(comparer, i);
        for (int axis = array->rank - 1; axis >= 0; index /= array->extent[axis--]) {
            char part[32];
            g_snprintf(part, sizeof part, "%c%" PRIu64 "%s", axis ? ',' : '[', index % array->extent[axis],
                       axis == array->rank - 1 ? "]" : "");
            g_string_insert(name, end, part);
        }
        if (pairs->in_row || array->rank == 0)
            g_string_append_printf(name, "[%zu]", i);
        const uint8_t *element[SIDES] = {strided_at(pairs->side[A], i), strided_at(pairs->side[B], i)};
        comparer->match->on_references(comparer->match->data, name->str, pairing->type, element);
    }
    stats_add_unmeasured(&comparer->tally->stats, pairs->count, 0);
}

static void compare_pairs(struct comparer *comparer, const struct pairing *pairing,
                          const struct element_pairs *pairs);

/* The elements of array types are packed where they lie apart, so that short ones are measured together. */
static void compare_array_elements(struct comparer *comparer, const struct pairing *pairing,
                                   const struct element_pairs *pairs)
{
    const struct pairing *element = pairing->parts->pdata[0];
    size_t length = pairing->type[A]->size / element->type[A]->size;
    size_t batch = MAX(PACKED_BYTES / MAX(pairing->type[A]->size, pairing->type[B]->size), 1);
    _Alignas(8) uint8_t packed[SIDES][PACKED_BYTES];
    for (size_t at = 0; at < pairs->count; at += batch) {
        size_t count = MIN(batch, pairs->count - at);
        struct element_pairs inner = {.count = count * length,
                                      .first = pairs->in_row ? pairs->first : (pairs->first + at) * length,
                                      .in_row = pairs->in_row};
        for (int side = A; side < SIDES; side++) {
            size_t size = pairing->type[side]->size;
            bool apart = count > 1 && pairs->side[side].stride != size;
            for (size_t i = 0; apart && i < count; i++)
                memcpy(packed[side] + i * size, strided_at(pairs->side[side], at + i), size);
            inner.side[side] = (struct strided){apart ? packed[side] : strided_at(pairs->side[side], at),
                                                element->type[side]->size};
        }
        compare_pairs(comparer, element, &inner);
    }
}

static void compare_sequences(struct comparer *comparer, const struct pairing *pairing,
                              const struct element_pairs *pairs)
{
    const struct pairing *element = pairing->parts->pdata[0];
    for (size_t i = 0; i < pairs->count; i++) {
        hvl_t a, b;
        memcpy(&a, strided_at(pairs->side[A], i), sizeof a);
        memcpy(&b, strided_at(pairs->side[B], i), sizeof b);
        struct element_pairs row = {{{a.p, element->type[A]->size}, {b.p, element->type[B]->size}},
                                    a.len,
                                    pairs->first + (pairs->in_row ? 0 : i),
                                    true};
        if (a.len == b.len && a.len > 0)
            compare_pairs(comparer, element, &row);
        for (guint leaf = pairing->first_leaf; a.len != b.len && leaf < pairing->leaf_end; leaf++) {
            select_leaf(comparer, leaf, &row);
            if (count_unlike(comparer, 0))
                list_unlike(comparer, 0, g_strdup_printf("a row of %zu", a.len),
                            g_strdup_printf("a row of %zu", b.len));
        }
    }
}

static void compare_members(struct comparer *comparer, const struct pairing *pairing,
                            const struct element_pairs *pairs)
{
    /* A few thousand records at a time stay in the cache from one member to the next. */
    enum { BATCH = 4 * BLOCK_SIZE };
    for (size_t at = 0; at < pairs->count; at += BATCH) {
        for (guint i = 0; i < pairing->parts->len; i++) {
            const struct pairing *member = pairing->parts->pdata[i];
            struct element_pairs part = *pairs;
            part.count = MIN(BATCH, pairs->count - at);
            part.first += pairs->in_row ? 0 : at;
            for (int side = A; side < SIDES; side++)
                part.side[side].bytes = strided_at(pairs->side[side], at) + member->type[side]->offset;
            compare_pairs(comparer, member, &part);
        }
    }
}

static void compare_pairs(struct comparer *comparer, const struct pairing *pairing,
                          const struct element_pairs *pairs)
{
    select_leaf(comparer, pairing->first_leaf, pairs);
    switch (pairing->type[A]->kind) {
    case DATATYPE_COMPOUND: compare_members(comparer, pairing, pairs); break;
    case DATATYPE_ARRAY: compare_array_elements(comparer, pairing, pairs); break;
    case DATATYPE_SEQUENCE: compare_sequences(comparer, pairing, pairs); break;
    case DATATYPE_REFERENCE: pass_references(comparer, pairing, pairs); break;
    case DATATYPE_STRING:
    case DATATYPE_ENUM:
    case DATATYPE_OPAQUE: compare_spellings(comparer, pairing); break;
    default: compare_numbers(comparer, pairing); break;
    }
}

void compare_values(const struct array_match *match, const struct box *box,
                    const uint8_t *const elements[SIDES], struct tally *tallies)
{
    struct comparer comparer = {.match = match, .box = box, .tallies = tallies};
    struct element_pairs pairs = {
        {{elements[A], match->reader[A]->type->size}, {elements[B], match->reader[B]->type->size}},
        box_volume(box),
        0,
        false};
    compare_pairs(&comparer, match->pairing, &pairs);
    for (guint leaf = 0; leaf < match->leaves->len; leaf++) {
        select_leaf(&comparer, leaf, &pairs);
        struct stats *stats = &tallies[leaf].stats;
        stats->format = comparer.leaf->measure.format;
        stats->worst.index = whole_index(&comparer, stats->worst.index);
        stats->first_mismatch.index = whole_index(&comparer, stats->first_mismatch.index);
    }
}
