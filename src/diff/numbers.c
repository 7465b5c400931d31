/* Numbers are compared a block at a time. Each side's block is decoded, the pairs that have no distance are
 * counted and replaced by zeros, and the rest is measured. */
#include "diff/comparer.h"

#include "base/floats.h"
#include "io/missing.h"
#include "stats/bits.h"

#include <math.h>
#include <string.h>

/* Stands for an index that is yet to be replaced by its row's. */
#define IN_A_ROW (UINT64_C(1) << 63)

static struct listed listed_from_block(const struct block *block, const struct measure *measure, size_t index)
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
    uint64_t first = index_of_pair(comparer, at);
    if (index_of_pair(comparer, at + count - 1) - first == count - 1) {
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
    size_t at = block->first - (comparer->pairs.in_row ? IN_A_ROW : comparer->pairs.first);
    for (size_t i = 0; i < block->count && tally_has_room(comparer->tally, options->list_limit); i++) {
        if (block_fails(block, measure, i)) {
            struct listed element = listed_from_block(block, measure, i);
            element.index = index_of_pair(comparer, at + i);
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
    size_t unlike_count; /* of the pairs that were taken out */
    int64_t marker_lanes[SIDES][MAX_MARKERS];
};

static void *make_writable(struct decoded *decoded, int side)
{
    if (decoded->values[side] != &decoded->own[side])
        memcpy(&decoded->own[side], decoded->values[side], decoded->count * decoded->value_size);
    decoded->values[side] = &decoded->own[side];
    return &decoded->own[side];
}

static char *point_text(const struct datatype *type, const uint8_t *element, bool missing)
{
    g_autofree char *digits = number_text(decode_number(type, element), type->format);
    return g_strconcat(digits, missing ? " (fill value)" : "", NULL);
}

static const uint8_t *element_at(const struct comparer *comparer, const struct decoded *decoded, int side,
                                 size_t i)
{
    return strided_at(comparer->pairs.side[side], decoded->at + i);
}

/* Counts a pair as unlike, and leaves zeros in its place. */
static void take_out_unlike(const struct comparer *comparer, const struct pairing *pairing,
                            struct decoded *decoded, size_t i, const bool is_missing[SIDES])
{
    char *text[SIDES];
    const bool is_listed = count_unlike(comparer, decoded->at + i);
    for (int side = A; side < SIDES; side++) {
        text[side] = is_listed ? point_text(pairing->type[side], element_at(comparer, decoded, side, i),
                                            is_missing[side])
                               : NULL;
        memset((char *)make_writable(decoded, side) + i * decoded->value_size, 0, decoded->value_size);
    }
    if (is_listed)
        list_unlike(comparer, decoded->at + i, text[A], text[B]);
    decoded->unlike_count++;
}

VECTORISED static bool holds_lane(const int64_t *lanes, size_t count, int64_t wanted)
{
    int64_t found = 0;
    for (size_t i = 0; i < count; i++)
        found |= mask_if(lanes[i] == wanted);
    return found;
}

VECTORISED static void mark_lanes(int64_t *restrict marks, const int64_t *restrict lanes, size_t count,
                                  int64_t wanted)
{
    for (size_t i = 0; i < count; i++)
        marks[i] |= mask_if(lanes[i] == wanted);
}

/* Zeroes the points that both sides miss. Returns whether any is missed by one alone. */
VECTORISED static bool blank_shared(int64_t *restrict a, int64_t *restrict b, const int64_t *restrict in_a,
                                    const int64_t *restrict in_b, size_t count)
{
    int64_t one_sided = 0;
    for (size_t i = 0; i < count; i++) {
        one_sided |= in_a[i] ^ in_b[i];
        a[i] &= ~(in_a[i] & in_b[i]);
        b[i] &= ~(in_a[i] & in_b[i]);
    }
    return one_sided;
}

static int64_t lane_of(struct number marker, bool is_float)
{
    const uint64_t magnitude = (uint64_t)marker.significand;
    return is_float ? bits_of((double)number_value(marker))
                    : (int64_t)(marker.negative ? -magnitude : magnitude);
}

/* Sets `marks` to all ones where a side holds a marker other than NaN. Returns false, and leaves them as they
 * are, if it holds none. */
static bool mark_missing(const struct comparer *comparer, const struct decoded *decoded, int side,
                         int64_t *marks)
{
    const struct markers *markers = &comparer->leaf->missing[side];
    const bool has_lanes = decoded->value_size == sizeof(int64_t);
    bool any = false;
    for (int marker = 0; marker < markers->count; marker++) {
        const struct markers one = {1, {markers->value[marker]}};
        const int64_t lane = decoded->marker_lanes[side][marker];
        if (one.value->kind == NUMBER_NAN ||
            (has_lanes && !holds_lane(decoded->values[side], decoded->count, lane)))
            continue;
        if (!any)
            memset(marks, 0, decoded->count * sizeof *marks);
        any = true;
        if (has_lanes)
            mark_lanes(marks, decoded->values[side], decoded->count, lane);
        for (size_t i = 0; !has_lanes && i < decoded->count; i++)
            marks[i] |= mask_if(markers_hold(&one, decoded->own[side].numbers[i]));
    }
    return any;
}

/* Missing points become zeros, so that they spoil no norm. NaN needs no such care, unless it stands against a
 * point that the other side marks in another way. */
static void take_out_missing(const struct comparer *comparer, const struct pairing *pairing,
                             struct decoded *decoded)
{
    int64_t marks[SIDES][BLOCK_SIZE];
    const bool any[SIDES] = {mark_missing(comparer, decoded, A, marks[A]),
                             mark_missing(comparer, decoded, B, marks[B])};
    if (!any[A] && !any[B])
        return;
    if (!any[A] || !any[B])
        memset(marks[any[A] ? B : A], 0, sizeof *marks);
    if (decoded->value_size == sizeof(int64_t) &&
        !blank_shared(make_writable(decoded, A), make_writable(decoded, B), marks[A], marks[B],
                      decoded->count))
        return;
    for (size_t i = 0; i < decoded->count; i++) {
        if (!marks[A][i] && !marks[B][i])
            continue;
        bool is_missing[SIDES];
        for (int side = A; side < SIDES; side++)
            is_missing[side] =
                marks[side][i] ||
                markers_hold(&comparer->leaf->missing[side],
                             decode_number(pairing->type[side], element_at(comparer, decoded, side, i)));
        if (is_missing[A] != is_missing[B])
            take_out_unlike(comparer, pairing, decoded, i, is_missing);
        for (int side = A; side < SIDES; side++)
            memset((char *)make_writable(decoded, side) + i * decoded->value_size, 0, decoded->value_size);
    }
}

/* Rounds to the narrower format. A number that is too large for it becomes an infinity, which must not pass
 * for one that the other side holds, or that it has become as well. */
static void round_to_meet(const struct comparer *comparer, const struct pairing *pairing,
                          struct decoded *decoded)
{
    const struct number_format format = comparer->leaf->measure.format;
    const bool has_lanes = decoded->value_size == sizeof(double);
    for (int side = A; has_lanes && side < SIDES; side++)
        if (!format_equal(pairing->type[side]->format, format))
            round_floats(make_writable(decoded, side), decoded->count, format);
    if (has_lanes && !holds_lane(decoded->values[A], decoded->count, bits_of(INFINITY)) &&
        !holds_lane(decoded->values[A], decoded->count, bits_of(-INFINITY)))
        return;
    for (size_t i = 0; i < decoded->count; i++) {
        int infinite_before = 0, infinite_after = 0;
        for (int side = A; side < SIDES; side++) {
            const struct number value = has_lanes
                                            ? number_from_double(((const double *)decoded->values[side])[i])
                                            : number_round(decoded->own[side].numbers[i], format);
            infinite_after += value.kind == NUMBER_INFINITE;
            infinite_before +=
                decode_number(pairing->type[side], element_at(comparer, decoded, side, i)).kind ==
                NUMBER_INFINITE;
        }
        if (infinite_after == SIDES && infinite_before < SIDES)
            take_out_unlike(comparer, pairing, decoded, i, (const bool[SIDES]){false, false});
    }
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

static void decode_block(struct decoded *decoded, const struct pairing *pairing,
                         const struct element_pairs *pairs)
{
    for (int side = A; side < SIDES; side++) {
        struct strided elements = {strided_at(pairs->side[side], decoded->at), pairs->side[side].stride};
        union lanes_of_block *own = &decoded->own[side];
        bool lanes = decoded->value_size == sizeof(uint64_t);
        decoded->values[side] =
            lanes ? decode_lanes(pairing->type[side], elements, decoded->count, own) : own;
        if (!lanes)
            decode_numbers(pairing->type[side], elements, decoded->count, own->numbers);
    }
}

static void measure_block(struct stats *stats, const struct measure *measure, const struct pairing *pairing,
                          const struct decoded *decoded, uint64_t first)
{
    const void *const *values = decoded->values;
    if (decoded->value_size != sizeof(uint64_t)) {
        measure_numbers(stats, measure, values[A], values[B], false, decoded->count, first);
    } else if (measure->format.precision == 0) {
        bool is_unsigned = is_u64(pairing->type[A]) || is_u64(pairing->type[B]);
        measure_integers(stats, measure, values[A], values[B], is_unsigned, decoded->count, first);
    } else {
        measure_floats(stats, measure, values[A], values[B], decoded->count, first);
    }
    /* The zeros that stand for unlike pairs have been counted a second time. */
    stats->count -= decoded->unlike_count;
    stats->histogram[0] -= decoded->unlike_count;
}

void compare_numbers(struct comparer *comparer, const struct pairing *pairing)
{
    const struct element_pairs *pairs = &comparer->pairs;
    const struct leaf *leaf = comparer->leaf;
    struct stats *stats = &comparer->tally->stats;
    struct measure measure = leaf->measure;
    if (comparer->match->options->list_limit || comparer->match->options->sink) {
        measure.observe = observe;
        measure.observer = comparer;
    }
    struct decoded decoded;
    bool lanes = lanes_hold_both(pairing->type[A], pairing->type[B], measure.format);
    decoded.value_size = lanes ? sizeof(uint64_t) : sizeof(struct number);
    for (int side = A; side < SIDES; side++)
        for (int marker = 0; marker < leaf->missing[side].count; marker++)
            decoded.marker_lanes[side][marker] =
                lane_of(leaf->missing[side].value[marker], measure.format.precision);
    for (decoded.at = 0; decoded.at < pairs->count; decoded.at += BLOCK_SIZE) {
        decoded.count = MIN(pairs->count - decoded.at, BLOCK_SIZE);
        decoded.unlike_count = 0;
        decode_block(&decoded, pairing, pairs);
        take_out_missing(comparer, pairing, &decoded);
        if (leaf->is_rounded)
            round_to_meet(comparer, pairing, &decoded);
        measure_block(stats, &measure, pairing, &decoded,
                      (pairs->in_row ? IN_A_ROW : pairs->first) + decoded.at);
    }
    if (stats->worst.index >= IN_A_ROW)
        stats->worst.index = pairs->first;
    if (stats->first_mismatch.index >= IN_A_ROW)
        stats->first_mismatch.index = pairs->first;
}
