#include "check/shadow.h"

#include "base/huge_pages.h"

/* Crowds stop growing at this many members, some 200 MB. A race with a later member is then missed. */
enum { MOST_CROWD_MEMBERS = 1 << 23 };

enum { FEWEST_STRIPED_GRANULES = 1 << 10 };

static void empty_pool(struct crowd_pool *pool)
{
    pool->first += 1 + (pool->members ? pool->members->len : 0);
    pool->first_unused = 0;
    if (pool->members)
        g_array_set_size(pool->members, 0);
    vector_clock_clear(&pool->covering_clock);
    pool->covered_crowd = NULL;
}

void shadow_clear(struct shadow *shadow)
{
    for (struct history *history = shadow->histories; history < shadow->histories + ACCESS_CLASSES;
         history++) {
        for (int which = 0; which < KEPT_RECORDS; which++) {
            g_free(history->stamps[which]);
            g_free(history->authors[which]);
        }
        g_free(history->crowds);
        *history = (struct history){0};
    }
    empty_pool(&shadow->pool);
    g_clear_pointer(&shadow->pool.members, g_array_unref);
    stripes_clear(&shadow->lock);
    g_clear_pointer(&shadow->polls, g_free);
    g_clear_pointer(&shadow->observers, g_free);
    shadow->capacity = shadow->used_classes = 0;
}

void shadow_watch(struct shadow *shadow, size_t size, unsigned granule, uint64_t first_thread,
                  bool names_authors)
{
    size_t granules = size / granule + 1;
    /* A worker may go back to an earlier batch, and the stamps of later threads would not look stale to it.
     */
    bool goes_back = first_thread < shadow->first_thread;
    if (granules > shadow->capacity || goes_back) {
        shadow_clear(shadow);
        shadow->capacity = granules;
    }
    empty_pool(&shadow->pool);
    if (!shadow->is_shared && granules >= FEWEST_STRIPED_GRANULES)
        stripes_allocate(&shadow->lock);
    shadow->is_watched = true;
    shadow->names_authors = names_authors;
    shadow->granule_shift = (unsigned)__builtin_ctz(granule);
    shadow->first_thread = first_thread;
    shadow->used_classes = 0;
    shadow->has_observers = false;
    shadow->has_changed_twice = shadow->has_equal_stores_across_batches = false;
}

static void *new_by_granule(const struct shadow *shadow, size_t size)
{
    void *array = g_malloc0_n(shadow->capacity, size);
    return shadow->is_sparse ? array : in_huge_pages(array, shadow->capacity * size);
}

static void open_records(const struct shadow *shadow, struct history *history, int which)
{
    if (!history->stamps[which])
        history->stamps[which] = new_by_granule(shadow, sizeof(uint64_t));
    if (history->keeps_authors && !history->authors[which])
        history->authors[which] = new_by_granule(shadow, sizeof(uint32_t));
}

struct history *shadow_open_history(struct shadow *shadow, enum access_class class)
{
    struct history *history = &shadow->histories[class];
    if (shadow->used_classes >> class & 1)
        return history;
    shadow->used_classes |= 1U << class;
    bool is_common = class == CLASS_READ || class == CLASS_NONCOHERENT_READ || class == CLASS_STRONG_WRITE;
    history->keeps_authors = shadow->names_authors || !is_common;
    history->has_rivals = history->has_crowds = false;
    open_records(shadow, history, LAST);
    return history;
}

void shadow_open_rivals(const struct shadow *shadow, struct history *history)
{
    if (history->has_rivals)
        return;
    open_records(shadow, history, RIVAL);
    history->has_rivals = true;
}

struct access_record history_record(const struct history *history, int which, size_t granule)
{
    if (which == RIVAL && !history->has_rivals)
        return (struct access_record){0};
    return (struct access_record){history->stamps[which][granule],
                                  history->keeps_authors ? history->authors[which][granule] : 0};
}

void history_set(struct history *history, int which, size_t granule, struct access_record record)
{
    history->stamps[which][granule] = record.stamp;
    if (history->keeps_authors)
        history->authors[which][granule] = record.author;
}

struct crowd_member *crowd_member(const struct shadow *shadow, uint64_t number)
{
    const struct crowd_pool *pool = &shadow->pool;
    return number >= pool->first ? &g_array_index(pool->members, struct crowd_member, number - pool->first)
                                 : NULL;
}

/* Returns the number of a member that is in no crowd, or 0 if there is no room for one. */
static uint64_t take_unused_member(struct shadow *shadow)
{
    struct crowd_pool *pool = &shadow->pool;
    uint64_t number = pool->first_unused;
    if (number) {
        pool->first_unused = crowd_member(shadow, number)->older;
        return number;
    }
    if (!pool->members)
        pool->members = g_array_new(FALSE, FALSE, sizeof(struct crowd_member));
    if (pool->members->len == MOST_CROWD_MEMBERS)
        return 0;
    g_array_set_size(pool->members, pool->members->len + 1);
    return pool->first + pool->members->len - 1;
}

/* Takes the member that `*link` names out of its crowd. */
static void unlink_member(struct shadow *shadow, uint64_t *link)
{
    uint64_t number = *link;
    struct crowd_member *member = crowd_member(shadow, number);
    *link = member->older;
    member->older = shadow->pool.first_unused;
    shadow->pool.first_unused = number;
}

/* A thread's new access replaces its older ones, so a loop does not make a crowd grow. Only the newest
 * members are searched, as many as a block has warps. */
void crowd_add(struct shadow *shadow, struct history *history, size_t granule, struct access_record record,
               uint32_t lanes)
{
    enum { SEARCHED = MAX_LANES / WARP_SIZE };
    if (!history->crowds)
        history->crowds = g_new0(uint64_t, shadow->capacity);
    history->has_crowds = true;
    uint64_t *crowd = &history->crowds[granule], *link = crowd;
    if (crowd == shadow->pool.covered_crowd)
        shadow->pool.covered_crowd = NULL;

    struct crowd_member *member = NULL;
    for (int searched = 0; searched < SEARCHED && (member = crowd_member(shadow, *link)); searched++) {
        if (member->stamp == record.stamp && member->author == record.author) {
            member->lanes |= lanes;
            return;
        }
        if (stamp_actor(member->stamp) == stamp_actor(record.stamp) && member->stamp <= record.stamp)
            member->lanes &= ~lanes;
        if (member->lanes)
            link = &member->older;
        else
            unlink_member(shadow, link);
    }
    uint64_t number = take_unused_member(shadow);
    if (!number)
        return;
    *crowd_member(shadow, number) = (struct crowd_member){record.stamp, *crowd, lanes, record.author};
    *crowd = number;
}

void crowd_forget(struct shadow *shadow, struct history *history, size_t granule)
{
    while (crowd_member(shadow, history->crowds[granule]))
        unlink_member(shadow, &history->crowds[granule]);
}
