#include "diff/values.h"

#include "io/decode.h"
#include "number/lanes.h"
#include "stats/bits.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Stands for an index that is yet to be replaced by its row's. */
#define IN_A_ROW (UINT64_C(1) << 63)

enum { PACKED_BYTES = 8192 };

/* Elements of both sides, numbered from `first` within the box. */
struct span {
    struct strided side[SIDES];
    size_t count;
    uint64_t first;
    bool in_row; /* within a sequence: all have the index `first` */
};

struct comparer {
    const struct array_match *match;
    const struct box *box;
    struct tally *tallies;
    /* The leaf at work: */
    const struct leaf *leaf;
    struct tally *tally;
    struct span span;
};

static uint64_t whole_index(const struct comparer *comparer, uint64_t in_box)
{
    hsize_t point[H5S_MAX_RANK];
    uint64_t inner = comparer->leaf->inner;
    box_point(comparer->box, in_box / inner, point);
    return box_offset(&comparer->match->reader[A].whole, point) * inner + in_box % inner;
}

static uint64_t index_in_span(const struct comparer *comparer, size_t at)
{
    return whole_index(comparer, comparer->span.first + (comparer->span.in_row ? 0 : at));
}

static void select_leaf(struct comparer *comparer, guint leaf, const struct span *span)
{
    comparer->leaf = &g_array_index(comparer->match->leaves, struct leaf, leaf);
    comparer->tally = &comparer->tallies[leaf];
    comparer->span = *span;
}

/* Counts a pair that has no distance. Returns whether list_unlike should follow. */
static bool count_unlike(const struct comparer *comparer, size_t at)
{
    const struct diff_options *options = comparer->match->options;
    stats_add_unmeasured(&comparer->tally->stats, 0, 1);
    if (options->sink)
        options->sink->add(comparer->leaf->array->errors, index_in_span(comparer, at), &(double){INFINITY},
                           1);
    return tally_has_room(comparer->tally, MAX(options->list_limit, 1));
}

static void list_unlike(const struct comparer *comparer, size_t at, char *a, char *b)
{
    tally_list(comparer->tally, (struct listed){index_in_span(comparer, at), NULL, {a, b}, NAN, NAN, NAN});
}

struct listed listed_from_block(const struct block *block, const struct measure *measure, size_t index)
{
    bool mismatch = block_mismatches(block, measure, index);
    return (struct listed){.index = block->first + index,
                           .value = {number_text(block->number_at(block->a, index), measure->format),
                                     number_text(block->number_at(block->b, index), measure->format)},
                           .ulp = mismatch ? NAN : fabs(block->ulp[index]),
                           .gap = mismatch ? NAN : block->gap[index],
                           .rel = mismatch ? NAN : block->rel[index]};
}

/* A block is split until each part is one run of the whole array. */
static void send_errors(const struct comparer *comparer, size_t at, const double *errors, size_t count)
{
    uint64_t first = index_in_span(comparer, at);
    if (index_in_span(comparer, at + count - 1) - first == count - 1) {
        comparer->match->options->sink->add(comparer->leaf->array->errors, first, errors, count);
        return;
    }
    send_errors(comparer, at, errors, count / 2);
    send_errors(comparer, at + count / 2, errors + count / 2, count - count / 2);
}

static void observe(void *observer, const struct measure *measure, const struct block *block)
{
    const struct comparer *comparer = observer;
    const struct diff_options *options = comparer->match->options;
    size_t at = block->first - (comparer->span.in_row ? IN_A_ROW : comparer->span.first);
    for (size_t i = 0; i < block->count && tally_has_room(comparer->tally, options->list_limit); i++) {
        if (block_fails(block, measure, i)) {
            struct listed element = listed_from_block(block, measure, i);
            element.index = index_in_span(comparer, at + i);
            tally_list(comparer->tally, element);
        }
    }
    if (options->sink) {
        double errors[BLOCK_SIZE];
        block_errors(block, measure, errors);
        send_errors(comparer, at, errors, block->count);
    }
}

union lanes_of_block {
    _Alignas(64) double floats[BLOCK_SIZE];
    int64_t integers[BLOCK_SIZE];
    struct number numbers[BLOCK_SIZE];
};

/* Up to a block of numbers of each side, as 64-bit lanes or else as exact numbers. */
struct decoded {
    union lanes_of_block own[SIDES];
    const void *values[SIDES];
    size_t value_size, at, count;
};

static void *make_writable(struct decoded *decoded, int side)
{
    if (decoded->values[side] != &decoded->own[side])
        memcpy(&decoded->own[side], decoded->values[side], decoded->count * decoded->value_size);
    decoded->values[side] = &decoded->own[side];
    return &decoded->own[side];
}

/* Zeroes the points that both sides miss. Returns whether any is missed by one alone. */
VECTORISED static bool blank_shared_fills(int64_t *restrict a, int64_t *restrict b, size_t count,
                                          const int64_t fill[SIDES])
{
    const int64_t in_a = fill[A], in_b = fill[B];
    int64_t one_sided = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t a_missing = mask_if(a[i] == in_a), b_missing = mask_if(b[i] == in_b);
        one_sided |= a_missing ^ b_missing;
        a[i] &= ~(a_missing & b_missing);
        b[i] &= ~(a_missing & b_missing);
    }
    return one_sided;
}

/* The common case, a mask that is the same on both sides, needs no look at single elements. */
static bool fills_coincide(struct decoded *decoded, const struct pairing *pairing,
                           const uint8_t *const fill[SIDES])
{
    if (!fill[A] || !fill[B] || decoded->value_size != sizeof(int64_t))
        return !fill[A] && !fill[B];
    int64_t lane, wanted[SIDES];
    for (int side = A; side < SIDES; side++)
        memcpy(&wanted[side], decode_lanes(pairing->type[side], (struct strided){fill[side], 0}, 1, &lane),
               sizeof lane);
    return !blank_shared_fills(make_writable(decoded, A), make_writable(decoded, B), decoded->count, wanted);
}

static char *point_text(const struct datatype *type, const uint8_t *element, bool missing)
{
    g_autofree char *digits = number_text(decode_number(type, element), type->format);
    return g_strconcat(digits, missing ? " (fill value)" : "", NULL);
}

/* Missing points become zeros, so that they spoil no norm. Returns how many were counted as unlike. */
static size_t take_out_fills(const struct comparer *comparer, const struct pairing *pairing,
                             struct decoded *decoded)
{
    const uint8_t *const *fill = comparer->leaf->fill;
    if (fills_coincide(decoded, pairing, fill))
        return 0;
    size_t unlike = 0;
    for (size_t i = 0; i < decoded->count; i++) {
        const uint8_t *element[SIDES];
        bool missing[SIDES];
        for (int side = A; side < SIDES; side++) {
            element[side] = strided_at(comparer->span.side[side], decoded->at + i);
            missing[side] = fill[side] && memcmp(element[side], fill[side], pairing->type[side]->size) == 0;
        }
        for (int side = A; (missing[A] || missing[B]) && side < SIDES; side++)
            memset((char *)make_writable(decoded, side) + i * decoded->value_size, 0, decoded->value_size);
        if (missing[A] == missing[B])
            continue;
        unlike++;
        if (count_unlike(comparer, decoded->at + i))
            list_unlike(comparer, decoded->at + i, point_text(pairing->type[A], element[A], missing[A]),
                        point_text(pairing->type[B], element[B], missing[B]));
    }
    return unlike;
}

static bool is_u64(const struct datatype *type)
{
    return type->kind != DATATYPE_FLOAT && !type->is_signed && type->digits.width == 64;
}

static bool lanes_hold_both(const struct datatype *a, const struct datatype *b, struct number_format format)
{
    if (!decode_has_lanes(a) || !decode_has_lanes(b))
        return false;
    return format.precision ? format_fits_double(format)
                            : !(is_u64(a) && b->is_signed) && !(is_u64(b) && a->is_signed);
}

static void decode_block(struct decoded *decoded, const struct pairing *pairing, const struct span *span)
{
    for (int side = A; side < SIDES; side++) {
        struct strided elements = {strided_at(span->side[side], decoded->at), span->side[side].stride};
        union lanes_of_block *own = &decoded->own[side];
        bool lanes = decoded->value_size == sizeof(uint64_t);
        decoded->values[side] =
            lanes ? decode_lanes(pairing->type[side], elements, decoded->count, own) : own;
        if (!lanes)
            decode_numbers(pairing->type[side], elements, decoded->count, own->numbers);
    }
}

static void measure_block(struct stats *stats, const struct measure *measure, const struct pairing *pairing,
                          struct decoded *decoded, uint64_t first)
{
    const void **values = decoded->values;
    if (decoded->value_size != sizeof(uint64_t)) {
        measure_numbers(stats, measure, values[A], values[B], false, decoded->count, first);
    } else if (measure->format.precision == 0) {
        bool is_unsigned = is_u64(pairing->type[A]) || is_u64(pairing->type[B]);
        measure_integers(stats, measure, values[A], values[B], is_unsigned, decoded->count, first);
    } else {
        for (int side = A; side < SIDES; side++)
            if (!format_equal(pairing->type[side]->format, measure->format))
                round_floats(make_writable(decoded, side), decoded->count, measure->format);
        measure_floats(stats, measure, values[A], values[B], decoded->count, first);
    }
}

static void compare_numbers(struct comparer *comparer, const struct pairing *pairing, const struct span *span)
{
    struct stats *stats = &comparer->tally->stats;
    struct measure measure = comparer->leaf->measure;
    if (comparer->match->options->list_limit || comparer->match->options->sink) {
        measure.observe = observe;
        measure.observer = comparer;
    }
    struct decoded decoded;
    bool lanes = lanes_hold_both(pairing->type[A], pairing->type[B], measure.format);
    decoded.value_size = lanes ? sizeof(uint64_t) : sizeof(struct number);
    for (decoded.at = 0; decoded.at < span->count; decoded.at += BLOCK_SIZE) {
        decoded.count = MIN(span->count - decoded.at, BLOCK_SIZE);
        decode_block(&decoded, pairing, span);
        size_t counted = take_out_fills(comparer, pairing, &decoded);
        measure_block(stats, &measure, pairing, &decoded,
                      (span->in_row ? IN_A_ROW : span->first) + decoded.at);
        stats->count -= counted;
        stats->histogram[0] -= counted;
    }
    if (stats->worst.index >= IN_A_ROW)
        stats->worst.index = span->first;
    if (stats->first_mismatch.index >= IN_A_ROW)
        stats->first_mismatch.index = span->first;
}

/* The bytes by which a string, an enum or an opaque value is compared. `spare` may come to hold them. */
static const char *spelling(const struct datatype *type, const uint8_t *element, size_t *length, char **spare)
{
    if (type->kind == DATATYPE_STRING)
        return decode_string(type, element, length);
    *length = type->size;
    if (type->kind == DATATYPE_OPAQUE)
        return (const char *)element;
    const char *label = decode_label(type, element);
    if (!label)
        label = *spare = number_text(decode_number(type, element), FORMAT_INTEGER);
    *length = strlen(label);
    return label;
}

static char *quote(const struct datatype *type, const char *text, size_t length, size_t focus)
{
    enum { SHOWN_BYTES = 8 };
    if (type->kind != DATATYPE_OPAQUE) {
        g_autofree char *part = excerpt(text, length, focus);
        return g_strdup_printf(type->kind == DATATYPE_STRING ? "\"%s\"" : "%s", part);
    }
    GString *hex = g_string_new(NULL);
    g_string_printf(hex, "from byte %zu:", focus);
    for (size_t i = focus; i < MIN(length, focus + SHOWN_BYTES); i++)
        g_string_append_printf(hex, " %02x", (uint8_t)text[i]);
    return g_string_free(hex, false);
}

static void compare_spellings(struct comparer *comparer, const struct pairing *pairing,
                              const struct span *span)
{
    const struct datatype *a = pairing->type[A], *b = pairing->type[B];
    size_t equal = 0;
    for (size_t i = 0; i < span->count; i++) {
        const uint8_t *in_a = strided_at(span->side[A], i), *in_b = strided_at(span->side[B], i);
        if (pairing->bytes_decide && memcmp(in_a, in_b, a->size) == 0) {
            equal++;
            continue;
        }
        size_t a_length, b_length;
        g_autofree char *a_spare = NULL, *b_spare = NULL;
        const char *x = spelling(a, in_a, &a_length, &a_spare), *y = spelling(b, in_b, &b_length, &b_spare);
        if (a_length == b_length && memcmp(x, y, a_length) == 0) {
            equal++;
        } else if (count_unlike(comparer, i)) {
            size_t focus = common_prefix(x, a_length, y, b_length);
            list_unlike(comparer, i, quote(a, x, a_length, focus), quote(b, y, b_length, focus));
        }
    }
    stats_add_unmeasured(&comparer->tally->stats, equal, 0);
}

static void pass_references(struct comparer *comparer, const struct pairing *pairing, const struct span *span)
{
    const struct diff_array *array = comparer->leaf->array;
    for (size_t i = 0; i < span->count; i++) {
        g_autoptr(GString) name = g_string_new(array->name);
        gssize end = (gssize)name->len;
        uint64_t index = index_in_span(comparer, i);
        for (int axis = array->rank - 1; axis >= 0; index /= array->extent[axis--]) {
            char part[32];
            g_snprintf(part, sizeof part, "%c%" PRIu64 "%s", axis ? ',' : '[', index % array->extent[axis],
                       axis == array->rank - 1 ? "]" : "");
            g_string_insert(name, end, part);
        }
        if (span->in_row || array->rank == 0)
            g_string_append_printf(name, "[%zu]", i);
        const uint8_t *element[SIDES] = {strided_at(span->side[A], i), strided_at(span->side[B], i)};
        comparer->match->on_references(comparer->match->data, name->str, pairing->type, element);
    }
    stats_add_unmeasured(&comparer->tally->stats, span->count, 0);
}

static void compare_span(struct comparer *comparer, const struct pairing *pairing, const struct span *span);

/* The elements of array types are packed where they lie apart, so that short ones are measured together. */
static void compare_array_elements(struct comparer *comparer, const struct pairing *pairing,
                                   const struct span *span)
{
    const struct pairing *element = pairing->parts->pdata[0];
    size_t length = pairing->type[A]->size / element->type[A]->size;
    size_t batch = MAX(PACKED_BYTES / MAX(pairing->type[A]->size, pairing->type[B]->size), 1);
    _Alignas(8) uint8_t packed[SIDES][PACKED_BYTES];
    for (size_t at = 0; at < span->count; at += batch) {
        size_t count = MIN(batch, span->count - at);
        struct span inner = {.count = count * length,
                             .first = span->in_row ? span->first : (span->first + at) * length,
                             .in_row = span->in_row};
        for (int side = A; side < SIDES; side++) {
            size_t size = pairing->type[side]->size;
            bool apart = count > 1 && span->side[side].stride != size;
            for (size_t i = 0; apart && i < count; i++)
                memcpy(packed[side] + i * size, strided_at(span->side[side], at + i), size);
            inner.side[side] = (struct strided){apart ? packed[side] : strided_at(span->side[side], at),
                                                element->type[side]->size};
        }
        compare_span(comparer, element, &inner);
    }
}

static void compare_sequences(struct comparer *comparer, const struct pairing *pairing,
                              const struct span *span)
{
    const struct pairing *element = pairing->parts->pdata[0];
    for (size_t i = 0; i < span->count; i++) {
        hvl_t a, b;
        memcpy(&a, strided_at(span->side[A], i), sizeof a);
        memcpy(&b, strided_at(span->side[B], i), sizeof b);
        struct span row = {{{a.p, element->type[A]->size}, {b.p, element->type[B]->size}},
                           a.len,
                           span->first + (span->in_row ? 0 : i),
                           true};
        if (a.len == b.len && a.len > 0)
            compare_span(comparer, element, &row);
        for (guint leaf = pairing->first_leaf; a.len != b.len && leaf < pairing->leaf_end; leaf++) {
            select_leaf(comparer, leaf, &row);
            if (count_unlike(comparer, 0))
                list_unlike(comparer, 0, g_strdup_printf("a row of %zu", a.len),
                            g_strdup_printf("a row of %zu", b.len));
        }
    }
}

static void compare_members(struct comparer *comparer, const struct pairing *pairing, const struct span *span)
{
    /* A few thousand records at a time stay in the cache from one member to the next. */
    enum { BATCH = 4 * BLOCK_SIZE };
    for (size_t at = 0; at < span->count; at += BATCH) {
        for (guint i = 0; i < pairing->parts->len; i++) {
            const struct pairing *member = pairing->parts->pdata[i];
            struct span part = *span;
            part.count = MIN(BATCH, span->count - at);
            part.first += span->in_row ? 0 : at;
            for (int side = A; side < SIDES; side++)
                part.side[side].bytes = strided_at(span->side[side], at) + member->type[side]->offset;
            compare_span(comparer, member, &part);
        }
    }
}

static void compare_span(struct comparer *comparer, const struct pairing *pairing, const struct span *span)
{
    select_leaf(comparer, pairing->first_leaf, span);
    switch (pairing->type[A]->kind) {
    case DATATYPE_COMPOUND: compare_members(comparer, pairing, span); break;
    case DATATYPE_ARRAY: compare_array_elements(comparer, pairing, span); break;
    case DATATYPE_SEQUENCE: compare_sequences(comparer, pairing, span); break;
    case DATATYPE_REFERENCE: pass_references(comparer, pairing, span); break;
    case DATATYPE_STRING:
    case DATATYPE_ENUM:
    case DATATYPE_OPAQUE: compare_spellings(comparer, pairing, span); break;
    default: compare_numbers(comparer, pairing, span); break;
    }
}

void compare_values(const struct array_match *match, const struct box *box,
                    const uint8_t *const elements[SIDES], struct tally *tallies)
{
    struct comparer comparer = {.match = match, .box = box, .tallies = tallies};
    struct span span = {
        {{elements[A], match->reader[A].type->size}, {elements[B], match->reader[B].type->size}},
        box_volume(box),
        0,
        false};
    compare_span(&comparer, match->pairing, &span);
    for (guint leaf = 0; leaf < match->leaves->len; leaf++) {
        select_leaf(&comparer, leaf, &span);
        struct stats *stats = &tallies[leaf].stats;
        stats->format = comparer.leaf->measure.format;
        stats->worst.index = whole_index(&comparer, stats->worst.index);
        stats->first_mismatch.index = whole_index(&comparer, stats->first_mismatch.index);
    }
}
