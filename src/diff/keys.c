/* Both sides' ids are sorted with their row numbers, and merged. Rows with the same id pair up in the order
 * that they have in their files. */
#include "diff/keys.h"

#include "base/error.h"
#include "base/text.h"
#include "diff/alignment.h"
#include "io/convert.h"
#include "io/decode.h"
#include "io/view.h"
#include "stats/bits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NO_ROW UINT64_MAX

struct key {
    char *group; /* with a slash at its end */
    uint64_t length[SIDES];
    GArray *picks[SIDES]; /* the rows that are compared, in A's order; NULL for all in their own order */
};

struct row_keys {
    GArray *all;
};

struct keyed_row {
    int64_t id;
    uint64_t row;
};

/* One side's key. */
struct ids {
    struct reader *reader;
    struct buffer stored;
    struct keyed_row *sorted;
    uint64_t count;
    uint64_t unmatched_count, first_unmatched;
};

static void clear_key(void *data)
{
    struct key *key = data;
    g_free(key->group);
    for (int side = A; side < SIDES; side++)
        g_clear_pointer(&key->picks[side], g_array_unref);
}

struct row_keys *keys_new(void)
{
    struct row_keys *keys = g_new(struct row_keys, 1);
    keys->all = g_array_new(false, false, sizeof(struct key));
    g_array_set_clear_func(keys->all, clear_key);
    return keys;
}

void keys_free(struct row_keys *keys)
{
    g_array_unref(keys->all);
    g_free(keys);
}

static int by_id(const void *a, const void *b)
{
    const struct keyed_row *x = a, *y = b;
    return x->id != y->id ? (x->id > y->id) - (x->id < y->id) : (x->row > y->row) - (x->row < y->row);
}

static char *id_text(const struct ids *ids, uint64_t row)
{
    const struct datatype *type = ids->reader->type;
    const uint8_t *element = ids->stored.bytes + row * type->size;
    if (type->kind != DATATYPE_STRING)
        return number_text(decode_number(type, element), type->format);
    size_t length;
    g_autofree char *spare = NULL;
    const char *text = decode_string(type, element, &length, &spare);
    return g_strndup(text, length);
}

/* A whole number is itself in any type, another float is its bits, and a string is its number in `strings`.
 */
static int64_t id_of(const struct ids *ids, uint64_t row, GHashTable *strings)
{
    const struct datatype *type = ids->reader->type;
    if (type->kind == DATATYPE_STRING) {
        g_autofree char *text = id_text(ids, row);
        size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(strings, text));
        if (!number) {
            number = g_hash_table_size(strings) + 1;
            g_hash_table_insert(strings, g_steal_pointer(&text), GSIZE_TO_POINTER(number));
        }
        return (int64_t)number;
    }
    int64_t lane;
    memcpy(&lane,
           decode_lanes(type, (struct strided){ids->stored.bytes + row * type->size, type->size}, 1, &lane),
           sizeof lane);
    const double real = double_of(lane);
    return type->kind == DATATYPE_FLOAT && real == trunc(real) && fabs(real) < 0x1p63 ? (int64_t)real : lane;
}

static bool sort_ids(struct ids *ids, GHashTable *strings, GError **error)
{
    const struct reader *reader = ids->reader;
    const bool is_plain = reader->type->kind == DATATYPE_STRING ||
                          (datatype_is_number(reader->type) && decode_has_lanes(reader->type));
    ids->count = box_volume(&reader->whole);
    if (!is_plain || reader->whole.rank == 0 ||
        (ids->count != reader->whole.count[0] && ids->count != reader->whole.count[reader->whole.rank - 1]))
        return fail(error, "cannot be a key, which is one number or string for each row");
    ids->sorted = ids->count <= G_MAXUINT ? g_try_new(struct keyed_row, ids->count + 1) : NULL;
    if (!ids->sorted)
        return fail(error, "has too many rows to be a key");
    if (!reader_read_all(reader, &ids->stored, error))
        return false;
    for (uint64_t row = 0; row < ids->count; row++)
        ids->sorted[row] = (struct keyed_row){id_of(ids, row, strings), row};
    qsort(ids->sorted, ids->count, sizeof *ids->sorted, by_id);
    return true;
}

/* Returns B's row for each of A's, or NO_ROW. */
static uint64_t *merge(struct ids ids[SIDES])
{
    uint64_t *partner = g_new(uint64_t, ids[A].count + 1), next[SIDES] = {0, 0};
    while (next[A] < ids[A].count || next[B] < ids[B].count) {
        const struct keyed_row *a = &ids[A].sorted[next[A]], *b = &ids[B].sorted[next[B]];
        const bool takes_a = next[B] == ids[B].count || (next[A] < ids[A].count && a->id <= b->id);
        const bool takes_b = next[A] == ids[A].count || (next[B] < ids[B].count && b->id <= a->id);
        if (takes_a)
            partner[a->row] = takes_b ? b->row : NO_ROW;
        struct ids *alone = &ids[takes_a ? A : B];
        if (takes_a != takes_b && alone->unmatched_count++ == 0)
            alone->first_unmatched = (takes_a ? a : b)->row;
        next[A] += takes_a;
        next[B] += takes_b;
    }
    return partner;
}

static struct key match_rows(struct ids ids[SIDES], const char *name)
{
    g_autofree uint64_t *partner = merge(ids);
    struct key key = {
        g_strndup(name, (size_t)(strrchr(name, '/') + 1 - name)), {ids[A].count, ids[B].count}, {NULL, NULL}};
    for (int side = A; side < SIDES; side++) {
        g_autoptr(GArray) picks = g_array_new(false, false, sizeof(uint64_t));
        bool moves = ids[side].unmatched_count > 0;
        for (uint64_t row = 0; row < ids[A].count; row++) {
            const uint64_t pick = side == A ? row : partner[row];
            moves |= partner[row] != NO_ROW && pick != picks->len;
            if (partner[row] != NO_ROW)
                g_array_append_val(picks, pick);
        }
        key.picks[side] = moves ? g_steal_pointer(&picks) : NULL;
    }
    return key;
}

static void report_unmatched(struct file_comparison *comparison, const struct ids *ids, int side,
                             const char *name)
{
    if (!ids->unmatched_count)
        return;
    g_autofree char *id = id_text(ids, ids->first_unmatched), *shown = excerpt(id, strlen(id), 0);
    diff_add_only_in(comparison->result, side, name,
                     text_format("%s, %s %s", text_counted(ids->unmatched_count, "row", "rows"),
                                 ids->unmatched_count == 1 ? "with the key" : "the first with the key",
                                 shown));
    if (side == A)
        diff_add_note(comparison->result, "Indices count only the rows that both sides have.");
}

bool key_may_name(const char *key, const char *name)
{
    g_autofree char *owner = g_strndup(key, strrchr(key, '.') ? (size_t)(strrchr(key, '.') - key) : 0);
    return !strchr(key, '/') || glob_matches(key, name) || glob_matches(owner, name);
}

/* The array itself, or the member that the key names with or without the array's name; or NULL. */
static struct reader *open_key(const char *key, const char *name, struct reader *reader)
{
    if (reader->type->kind != DATATYPE_COMPOUND) {
        /* A group of that name holds arrays, but is none. */
        g_autofree char *group = g_path_get_dirname(name);
        return glob_matches(key, name) && (g_str_equal(group, "/") || !glob_matches(key, group))
                   ? reader_ref(reader)
                   : NULL;
    }
    for (guint i = 0; i < reader->type->parts->len; i++) {
        struct datatype *member = reader->type->parts->pdata[i];
        g_autofree char *full = g_strconcat(name, ".", member->name, NULL);
        if (g_str_equal(key, member->name) || glob_matches(key, full))
            return convert_reinterpreted(reader, member, member->offset);
    }
    return NULL;
}

void keys_add(struct row_keys *keys, struct file_comparison *comparison, const char *name,
              struct reader *const reader[SIDES])
{
    const char *wanted = comparison->options->key;
    struct ids ids[SIDES] = {{.reader = open_key(wanted, name, reader[A])},
                             {.reader = open_key(wanted, name, reader[B])}};
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GError) error = NULL;
    const bool is_key = ids[A].reader && ids[B].reader;
    for (int side = A; is_key && side < SIDES && !error; side++)
        if (!sort_ids(&ids[side], strings, &error))
            comparison_fail(comparison, side, name, error->message);
    if (is_key)
        diff_note_met(comparison->options, wanted);
    if (is_key && !error) {
        struct key key = match_rows(ids, name);
        /* A member is the key of its own array alone. */
        if (reader[A]->type->kind == DATATYPE_COMPOUND) {
            g_free(key.group);
            key.group = g_strconcat(name, "/", NULL);
        }
        g_array_append_val(keys->all, key);
        for (int side = A; side < SIDES; side++)
            report_unmatched(comparison, &ids[side], side, name);
    }
    for (int side = A; side < SIDES; side++) {
        reader_unref(ids[side].reader);
        buffer_clear(&ids[side].stored);
        g_free(ids[side].sorted);
    }
}

/* Rows lie along the first axis, or along the last as Fortran has them. Returns -1 if the key fits neither.
 */
static int axis_of_rows(const struct key *key, struct reader *const reader[SIDES])
{
    const struct box *a = &reader[A]->whole, *b = &reader[B]->whole;
    if (a->rank == 0 || a->rank != b->rank)
        return -1;
    if (a->count[0] == key->length[A] && b->count[0] == key->length[B])
        return 0;
    const int last = a->rank - 1;
    return a->count[last] == key->length[A] && b->count[last] == key->length[B] ? last : -1;
}

bool keys_align(const struct row_keys *keys, struct file_comparison *comparison, struct array_match *match)
{
    /* VTK keeps the points apart from their data. */
    g_autoptr(GString) path = g_string_new(match->name);
    g_string_append(path, "/");
    g_string_replace(path, "/Points/", "/PointData/", 1);
    const struct key *nearest = NULL;
    for (guint i = 0; i < keys->all->len; i++) {
        const struct key *key = &g_array_index(keys->all, struct key, i);
        if (g_str_has_prefix(path->str, key->group) && axis_of_rows(key, match->reader) >= 0 &&
            (!nearest || strlen(key->group) > strlen(nearest->group)))
            nearest = key;
    }
    const int axis = nearest ? axis_of_rows(nearest, match->reader) : -1;
    for (int side = A; nearest && side < SIDES; side++) {
        g_autoptr(GError) error = NULL;
        struct reader *picked = nearest->picks[side]
                                    ? view_picked(match->reader[side], axis, nearest->picks[side], &error)
                                    : NULL;
        if (error) {
            comparison_fail(comparison, side, match->name, error->message);
            return false;
        }
        if (picked)
            match_replace(match, side, picked);
    }
    return true;
}
