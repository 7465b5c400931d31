/* A stripe is a run of consecutive tiles. Tiles are summed in their stripe, and stripes in order. The cut
 * into stripes depends on the arrays alone, so no figure depends on how many threads or ranks there are. Each
 * rank takes a run of stripes, whose threads take one at a time, and then all ranks exchange their sums. */
#include "diff/stripes.h"

#include "base/progress.h"
#include "diff/packet.h"
#include "diff/ranks.h"
#include "diff/tiles.h"
#include "diff/values.h"

enum { MAX_STRIPES = 256, MAX_TALLIES = 4096 };

struct stripe {
    struct tally *tallies; /* one for each leaf */
    GError *error;
    int side; /* of the error */
};

struct stripes {
    const struct array_match *match;
    struct tiling tiling;
    struct stripe *all;
    uint64_t count;
    gint next, end; /* of this rank's */
    gint is_stopped;
    struct progress *progress;
};

struct worker {
    struct cursor cursor[SIDES];
    struct buffer buffer[SIDES];
    struct tally *tallies;
    bool has_thread_for_each_side;
};

static bool read_sides(const struct array_match *match, struct worker *worker, const struct box *box,
                       const uint8_t *elements[SIDES], struct stripe *stripe)
{
    GError *errors[SIDES] = {NULL, NULL};
    if (worker->has_thread_for_each_side) {
#pragma omp parallel for num_threads(SIDES)
        for (int side = A; side < SIDES; side++)
            elements[side] = reader_read(match->reader[side], &worker->cursor[side], box,
                                         &worker->buffer[side], &errors[side]);
    } else {
        for (int side = A; side < SIDES; side++)
            elements[side] = reader_read(match->reader[side], &worker->cursor[side], box,
                                         &worker->buffer[side], &errors[side]);
    }
    stripe->side = errors[A] ? A : B;
    stripe->error = g_steal_pointer(&errors[stripe->side]);
    g_clear_error(&errors[B]);
    return !stripe->error;
}

/* The box stands for `times` boxes of the same contents. Returns whether to go on. */
static bool compare_box(const struct array_match *match, struct worker *worker, const struct box *box,
                        uint64_t times, struct stripe *stripe)
{
    const uint8_t *elements[SIDES];
    bool goes_on = read_sides(match, worker, box, elements, stripe);
    if (goes_on)
        compare_values(match, box, elements, worker->tallies);
    cursor_release_held();
    for (guint leaf = 0; !stripe->error && leaf < match->leaves->len; leaf++) {
        if (times > 1)
            stats_repeat(&worker->tallies[leaf].stats, times);
        goes_on &= !(match->stops_at_failure && worker->tallies[leaf].stats.failing);
        tally_merge(&stripe->tallies[leaf], &worker->tallies[leaf], match->options->list_limit);
    }
    return goes_on;
}

/* Where part `number` of `parts` equal ones begins. */
static uint64_t share_start(uint64_t total, uint64_t number, uint64_t parts)
{
    return (uint64_t)((uint128)total * number / parts);
}

static bool compare_stripe(struct stripes *stripes, struct worker *worker, uint64_t number)
{
    const struct tiling *tiling = &stripes->tiling;
    struct stripe *stripe = &stripes->all[number];
    const uint64_t end = share_start(tiling->count, number + 1, stripes->count);
    for (uint64_t tile = share_start(tiling->count, number, stripes->count); tile < end; tile++) {
        struct box box;
        tiling_box(tiling, tile, &box);
        if (!compare_box(stripes->match, worker, &box, 1, stripe))
            return false;
        progress_advance(stripes->progress, 1);
    }
    return number > 0 || !tiling->blank_count ||
           compare_box(stripes->match, worker, &tiling->blank, tiling->blank_count, stripe);
}

static void work(struct stripes *stripes)
{
    struct worker worker = {.tallies = g_new0(struct tally, stripes->match->leaves->len),
                            .has_thread_for_each_side =
                                stripes->tiling.is_sequential && stripes->tiling.threads > 1};
    while (!g_atomic_int_get(&stripes->is_stopped)) {
        int number = g_atomic_int_add(&stripes->next, 1);
        if (number >= stripes->end)
            break;
        if (!compare_stripe(stripes, &worker, (uint64_t)number))
            g_atomic_int_set(&stripes->is_stopped, true);
    }
    for (int side = A; side < SIDES; side++) {
        cursor_clear(&worker.cursor[side]);
        buffer_clear(&worker.buffer[side]);
    }
    g_free(worker.tallies);
}

static void transfer_stripes(struct packet *packet, const struct stripes *stripes, int rank, int rank_count)
{
    const uint64_t end = share_start(stripes->count, (uint64_t)rank + 1, (uint64_t)rank_count);
    for (uint64_t number = share_start(stripes->count, (uint64_t)rank, (uint64_t)rank_count); number < end;
         number++) {
        struct stripe *stripe = &stripes->all[number];
        for (guint leaf = 0; leaf < stripes->match->leaves->len; leaf++)
            transfer_tally(packet, &stripe->tallies[leaf]);
        transfer_error(packet, &stripe->error);
        transfer_bytes(packet, &stripe->side, sizeof stripe->side);
    }
}

static void exchange_stripes(struct stripes *stripes, struct ranks *ranks)
{
    g_autoptr(GByteArray) own = g_byte_array_new();
    transfer_stripes(&(struct packet){.out = own}, stripes, ranks->own, ranks->count);
    g_autofree char *subject = g_strdup_printf("%s %" G_GUINT64_FORMAT " %u", stripes->match->name,
                                               stripes->tiling.count, stripes->match->leaves->len);
    g_autoptr(GPtrArray) all = ranks_exchange(ranks, subject, own);
    for (int rank = 0; rank < ranks->count; rank++)
        if (rank != ranks->own)
            transfer_stripes(&(struct packet){.in = g_bytes_get_data(all->pdata[rank], NULL)}, stripes, rank,
                             ranks->count);
}

static void gather(const struct stripes *stripes, int *side, GError **error)
{
    const struct array_match *match = stripes->match;
    for (struct stripe *stripe = stripes->all; stripe < stripes->all + stripes->count; stripe++) {
        for (guint leaf = 0; leaf < match->leaves->len; leaf++)
            tally_merge(&g_array_index(match->leaves, struct leaf, leaf).array->tally, &stripe->tallies[leaf],
                        match->options->list_limit);
        if (stripe->error && !*error) {
            *side = stripe->side;
            *error = g_steal_pointer(&stripe->error);
        }
        g_clear_error(&stripe->error);
        g_free(stripe->tallies);
    }
}

bool compare_in_stripes(const struct array_match *match, int *side, GError **error)
{
    if (!match->pairing || match->reader[A]->null || box_volume(&match->reader[A]->whole) == 0)
        return true;
    struct stripes stripes = {.match = match};
    bool is_mapped = false;
    for (guint leaf = 0; leaf < match->leaves->len; leaf++)
        is_mapped |= g_array_index(match->leaves, struct leaf, leaf).array->errors != NULL;
    tiling_plan(&stripes.tiling, match->reader, !is_mapped);
    uint64_t affordable = CLAMP(MAX_TALLIES / match->leaves->len, 2, MAX_STRIPES);
    stripes.count = CLAMP(stripes.tiling.count, 1, affordable);
    stripes.all = g_new0(struct stripe, stripes.count);
    bool has_references = false;
    for (guint leaf = 0; leaf < match->leaves->len; leaf++)
        has_references |= g_array_index(match->leaves, struct leaf, leaf).is_reference;
    for (uint64_t i = 0; i < stripes.count; i++)
        stripes.all[i].tallies = g_new0(struct tally, match->leaves->len);

    /* Every rank must meet all references, since each goes on to what they lead to. */
    struct ranks *ranks = stripes.count > 1 && !has_references ? match->options->ranks : NULL;
    const uint64_t own = ranks ? (uint64_t)ranks->own : 0, rank_count = ranks ? (uint64_t)ranks->count : 1;
    stripes.next = (gint)share_start(stripes.count, own, rank_count);
    stripes.end = (gint)share_start(stripes.count, own + 1, rank_count);
    if (stripes.tiling.count > MAX_STRIPES && own == 0)
        stripes.progress = progress_start(stripes.tiling.count / rank_count, "comparing");
    if (stripes.tiling.threads > 1 && stripes.count > 1 && !stripes.tiling.is_sequential) {
#pragma omp parallel num_threads(stripes.tiling.threads)
        work(&stripes);
    } else {
        work(&stripes);
    }
    progress_finish(stripes.progress);
    if (ranks)
        exchange_stripes(&stripes, ranks);
    gather(&stripes, side, error);
    g_free(stripes.all);
    tiling_clear(&stripes.tiling);
    return !*error;
}
