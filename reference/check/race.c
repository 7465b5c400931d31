/* Takes the accesses of one instruction through a shadow, a block at a time.
 *
 * Nearly always the lanes reach evenly spaced granules, and everything that the shadow holds there is stale
 * or from before the last barrier. A few vector loops show that and stamp the granules. Where they cannot,
 * each lane is compared with the history on its own. */
#include "check/race.h"

/* Some lanes of one block, each at a granule of its own. */
struct lane_sweep {
    struct block_view view;
    uint64_t first_thread;
    size_t first_granule, count;
    ptrdiff_t step; /* in granules */
};

/* With a constant step of 1 the compiler makes plain vector loads of these loops. */
#define WITH_STEP(function, sweep, ...) \
    ((sweep).step == 1 ? function(sweep, 1, __VA_ARGS__) : function(sweep, (sweep).step, __VA_ARGS__))

static inline bool all_precede(struct lane_sweep sweep, ptrdiff_t step, const uint64_t *stamps)
{
    uint64_t unordered = 0;
    stamps += sweep.first_granule;
    for (size_t i = 0; i < sweep.count; i++)
        unordered |= !plainly_precedes(sweep.view, stamps[(ptrdiff_t)i * step], sweep.first_thread + i);
    return !unordered;
}

static inline bool all_stale(struct lane_sweep sweep, ptrdiff_t step, const uint64_t *stamps)
{
    uint64_t live = 0;
    stamps += sweep.first_granule;
    for (size_t i = 0; i < sweep.count; i++)
        live |= !is_stale(sweep.view, stamps[(ptrdiff_t)i * step]);
    return !live;
}

static inline bool all_below(struct lane_sweep sweep, ptrdiff_t step, const uint64_t *numbers, uint64_t bound)
{
    uint64_t reached = 0;
    numbers += sweep.first_granule;
    for (size_t i = 0; i < sweep.count; i++)
        reached |= numbers[(ptrdiff_t)i * step] >= bound;
    return !reached;
}

/* Whether a history's rival gives way to another access that the new one does not follow. */
static inline bool gives_way(struct block_view view, uint64_t rival)
{
    return is_stale(view, rival) | is_in_block(view, rival);
}

static inline void keep_rivals(struct lane_sweep sweep, ptrdiff_t step, struct history *history)
{
    const uint64_t *restrict last = history->stamps[LAST] + sweep.first_granule;
    uint64_t *restrict rivals = history->stamps[RIVAL] + sweep.first_granule;
    for (size_t i = 0; i < sweep.count; i++) {
        ptrdiff_t at = (ptrdiff_t)i * step;
        if (!plainly_precedes(sweep.view, last[at], sweep.first_thread + i) &
            gives_way(sweep.view, rivals[at]))
            rivals[at] = last[at];
    }
}

static inline void stamp_all(struct lane_sweep sweep, ptrdiff_t step, struct history *history,
                             struct access_record first)
{
    uint64_t *stamps = history->stamps[LAST] + sweep.first_granule;
    for (size_t i = 0; i < sweep.count; i++)
        stamps[(ptrdiff_t)i * step] = first.stamp + stamp_new(AGENT_THREAD, i, 0);
    if (!history->keeps_authors)
        return;
    uint32_t *authors = history->authors[LAST] + sweep.first_granule;
    for (size_t i = 0; i < sweep.count; i++)
        authors[(ptrdiff_t)i * step] = first.author;
}

static inline bool has_no_conflict(const struct shadow *shadow, enum access_class class,
                                   enum access_class earlier, struct lane_sweep sweep)
{
    const struct history *history = &shadow->histories[earlier];
    bool is_store = class == CLASS_WRITE || class == CLASS_VOLATILE_WRITE;
    bool may_change_twice = is_store && earlier == class && !shadow->is_shared && !shadow->has_changed_twice;
    bool must_be_stale = ignores_order(class, earlier) || may_change_twice;
    for (int which = 0; which < (history->has_rivals ? KEPT_RECORDS : 1); which++) {
        const uint64_t *stamps = history->stamps[which];
        if (must_be_stale ? !WITH_STEP(all_stale, sweep, stamps) : !WITH_STEP(all_precede, sweep, stamps))
            return false;
    }
    return !history->has_crowds || WITH_STEP(all_below, sweep, history->crowds, shadow->pool.first);
}

/* What replaces earlier accesses of its class. Non-coherent reads race in any order, so barriers do not
 * count. */
static struct block_view view_for_replacing(struct block_view view, enum access_class class)
{
    if (ignores_order(class, class))
        view.barrier = view.all_copied = 0;
    return view;
}

/* A fresh page that is read before it is written costs an interrupt to every core. A sparse shadow has no
 * huge pages to make that rare, so the stamps that a sweep will replace are first touched by a write. */
static void touch_stamps(uint64_t *stamps, struct lane_sweep sweep)
{
    enum { STAMPS_A_PAGE = 512 };
    size_t apart = MAX(STAMPS_A_PAGE / (size_t)ABS(sweep.step), 1);
    for (size_t i = 0; i < sweep.count + apart - 1; i += apart)
        __atomic_fetch_or(stamps + sweep.first_granule + (ptrdiff_t)MIN(i, sweep.count - 1) * sweep.step, 0,
                          __ATOMIC_RELAXED);
}

/* The next blocks usually go on where a long sweep ends, and stamps are too many to stay in the cache. */
static void prefetch_onward(const struct shadow *shadow, const uint64_t *stamps, struct lane_sweep sweep)
{
    enum { STAMPS_A_LINE = 8, LONG_SWEEP = 64 };
    size_t first = sweep.first_granule + 2 * sweep.count;
    if (shadow->is_shared || sweep.step != 1 || sweep.count < LONG_SWEEP ||
        first + sweep.count > shadow->capacity)
        return;
    for (size_t granule = first; granule < first + sweep.count; granule += STAMPS_A_LINE)
        __builtin_prefetch(stamps + granule, 1, 2);
}

enum sweep_outcome { NEEDS_CLOSER_LOOK, KEEPS_RIVALS, REPLACES_LAST };

VECTORISED static enum sweep_outcome examine_sweep(const struct race_check *check, struct lane_sweep sweep)
{
    const struct shadow *shadow = check->shadow;
    const struct access_run *access = check->access;
    if (shadow->is_sparse)
        touch_stamps(shadow->histories[access->class].stamps[LAST], sweep);
    unsigned rivals = rival_classes(access->class, false) & shadow->used_classes;
    for (unsigned rest = rivals; rest; rest &= rest - 1)
        if (!has_no_conflict(shadow, access->class, (enum access_class)__builtin_ctz(rest), sweep))
            return NEEDS_CLOSER_LOOK;
    sweep.view = view_for_replacing(sweep.view, access->class);
    bool replaces_last = (rivals >> access->class & 1) ||
                         WITH_STEP(all_precede, sweep, shadow->histories[access->class].stamps[LAST]);
    return replaces_last ? REPLACES_LAST : KEEPS_RIVALS;
}

/* Returns false, with nothing remembered, if some lane needs a closer look. */
VECTORISED static bool remember_sweep(const struct race_check *check, struct lane_sweep sweep,
                                      enum sweep_outcome outcome)
{
    struct shadow *shadow = check->shadow;
    const struct access_run *access = check->access;
    struct history *history = &shadow->histories[access->class];
    sweep.view = view_for_replacing(sweep.view, access->class);
    if (outcome == NEEDS_CLOSER_LOOK)
        return false;
    if (outcome == KEEPS_RIVALS) {
        shadow_open_rivals(shadow, history);
        if (history->keeps_authors ||
            (access->keeps_crowds && !WITH_STEP(all_precede, sweep, history->stamps[RIVAL])))
            return false;
        WITH_STEP(keep_rivals, sweep, history);
    }
    struct access_record first = {stamp_new(access->agent, sweep.first_thread, check->order->time),
                                  access->author};
    WITH_STEP(stamp_all, sweep, history, first);
    prefetch_onward(shadow, history->stamps[LAST], sweep);
    return true;
}

static bool races_with_own_class(enum access_class class)
{
    return rival_classes(class, true) >> class & 1;
}

/* Writes that nothing orders are a race already, so only reads and atomics form crowds. */
static bool forms_crowds(const struct access_run *access, enum access_class class)
{
    return access->keeps_crowds && !races_with_own_class(class);
}

static void add_to_crowd(const struct race_check *check, struct history *history, size_t granule,
                         struct access_record record, size_t count)
{
    for (size_t done = 0; done < count;) {
        uint64_t stamp = record.stamp + stamp_new(AGENT_THREAD, done, 0);
        unsigned number = order_lane_in_warp(check->order, stamp_thread(stamp));
        size_t in_warp = MIN(count - done, WARP_SIZE - number);
        struct access_record warp = {stamp - stamp_new(AGENT_THREAD, number, 0), record.author};
        crowd_add(check->shadow, history, granule, warp,
                  (uint32_t)(((UINT64_C(1) << in_warp) - 1) << number));
        done += in_warp;
    }
}

static struct access_record record_of(const struct race_check *check, size_t lane)
{
    const struct thread_order *order = check->order;
    return (struct access_record){stamp_new(check->access->agent, order->first_thread + lane, order->time),
                                  check->access->author};
}

static void remember(const struct race_check *check, struct block_view view, enum access_class class,
                     size_t lane, size_t granule)
{
    struct history *history = &check->shadow->histories[class];
    uint64_t thread = check->order->first_thread + lane;
    struct access_record last = history_record(history, LAST, granule);
    view = view_for_replacing(view, class);
    if (!plainly_precedes(view, last.stamp, thread)) {
        shadow_open_rivals(check->shadow, history);
        uint64_t rival = history->stamps[RIVAL][granule];
        bool is_rival_needed = !plainly_precedes(view, rival, thread);
        /* Of a block's equal stores the oldest is kept, which is the likeliest to be from another warp. */
        bool keeps_oldest = races_with_own_class(class) && is_in_block(view, last.stamp);
        if (is_rival_needed && forms_crowds(check->access, class))
            add_to_crowd(check, history, granule, last, 1);
        else if (!is_rival_needed || (gives_way(view, rival) && !keeps_oldest))
            history_set(history, RIVAL, granule, last);
    }
    history_set(history, LAST, granule, record_of(check, lane));
}

/* Only a run in order tells a read of the thread's own write apart, since only there it matters. */
static enum access_class class_of_lane(const struct race_check *check, size_t lane, size_t granule)
{
    const struct shadow *shadow = check->shadow;
    enum access_class class = check->access->class;
    if (class != CLASS_READ || !shadow->names_authors || !(shadow->used_classes >> CLASS_WRITE & 1))
        return class;
    uint64_t last_write = shadow->histories[CLASS_WRITE].stamps[LAST][granule];
    return stamp_actor(last_write) == check->order->first_thread + lane ? CLASS_READ_OF_OWN_WRITE : class;
}

static void note_observer(const struct race_check *check, size_t lane, size_t granule)
{
    struct shadow *shadow = check->shadow;
    if (check->access->observes) {
        if (!shadow->observers)
            shadow->observers = g_new0(uint64_t, shadow->capacity);
        shadow->has_observers = true;
        shadow->observers[granule] = order_stamp(check->order, lane);
    } else if (shadow->has_observers && class_writes(check->access->class)) {
        shadow->observers[granule] = 0;
    }
}

/* Returns how far the granule was settled. */
static enum settlement check_closely(const struct race_check *check, struct block_view view, size_t lane,
                                     size_t granule)
{
    struct shadow *shadow = check->shadow;
    enum access_class class = class_of_lane(check, lane, granule);
    shadow_open_history(shadow, class);
    if (check->access->polls) {
        if (!shadow->polls)
            shadow->polls = g_new0(uint64_t, shadow->capacity);
        shadow->polls[granule] = order_stamp(check->order, lane);
    }
    enum settlement settlement = report_conflicts(check, class, lane, granule);
    remember(check, view, class, lane, granule);
    note_observer(check, lane, granule);
    return settlement;
}

/* Lanes [begin, end) all read one granule, or all update it atomically. Where barriers are the only order,
 * the first and the last lane stand for the rest. Otherwise they stand for those for whom the granule is
 * settled. */
static void check_broadcast(const struct race_check *check, struct block_view view, size_t begin, size_t end,
                            size_t granule)
{
    const struct access_run *access = check->access;
    size_t block_begin = view.first_thread - check->order->first_thread;
    for (size_t first = begin, past = 0; first < end; first = past) {
        enum settlement settlement = check_closely(check, view, first, granule);
        size_t warp_end = first + WARP_SIZE - (first - block_begin) % WARP_SIZE;
        if (!access->keeps_crowds || settlement == SETTLED_IN_BLOCK)
            past = end;
        else
            past = settlement == SETTLED_IN_WARP ? MIN(warp_end, end) : first + 1;
        if (access->keeps_crowds && past > first + 2)
            add_to_crowd(check, shadow_open_history(check->shadow, access->class), granule,
                         record_of(check, first + 1), past - first - 2);
        if (past > first + 1)
            check_closely(check, view, past - 1, granule);
    }
}

/* Lanes [begin, end) of one block, at `part` bytes into each access. */
static struct lane_sweep sweep_of(const struct race_check *check, struct block_view view, size_t begin,
                                  size_t end, size_t part)
{
    unsigned shift = check->shadow->granule_shift;
    return (struct lane_sweep){view, check->order->first_thread + begin,
                               (access_offset(check->access, begin) + part) >> shift, end - begin,
                               check->access->stride >> shift};
}

static bool concerns_signal(const struct race_check *check)
{
    const struct access_run *access = check->access;
    return access->polls || access->observes || (check->shadow->has_observers && class_writes(access->class));
}

static void check_block(const struct race_check *check, struct block_view view, size_t begin, size_t end,
                        size_t part)
{
    const struct access_run *access = check->access;
    unsigned shift = check->shadow->granule_shift;
    struct lane_sweep sweep = sweep_of(check, view, begin, end, part);
    bool is_even = !access->offsets && sweep.count > 2 && sweep.step * (1 << shift) == access->stride;
    if (is_even && sweep.step == 0 && !races_with_own_class(access->class)) {
        check_broadcast(check, view, begin, end, sweep.first_granule);
        return;
    }
    bool may_be_quick =
        is_even && sweep.step != 0 && !check->shadow->names_authors && !concerns_signal(check);
    if (may_be_quick && remember_sweep(check, sweep, examine_sweep(check, sweep)))
        return;
    for (size_t lane = begin; lane < end; lane++)
        check_closely(check, view, lane, (access_offset(access, lane) + part) >> shift);
}

/* The end of the lanes of an access that are in the view's block. */
static size_t end_in_block(const struct race_check *check, struct block_view view)
{
    return MIN(check->access->lane + check->access->count,
               view.first_thread + view.size - check->order->first_thread);
}

uint64_t stripes_of_access(const struct shadow *shadow, const struct access_run *access)
{
    ptrdiff_t granule = (ptrdiff_t)1 << shadow->granule_shift;
    bool is_even = !access->offsets && access->stride != 0 && (access->stride & (granule - 1)) == 0;
    bool is_plain = access->size <= (size_t)granule && !shadow->names_authors;
    if (!is_even || !is_plain || !shadow->lock.stripes)
        return 0;
    size_t first = access->offset >> shadow->granule_shift,
           last = access_offset(access, access->lane + access->count - 1) >> shadow->granule_shift;
    return stripes_between(MIN(first, last), MAX(first, last));
}

static struct lane_sweep sweep_from(const struct race_check *check, size_t begin)
{
    struct block_view view = block_view_of(check, begin);
    return sweep_of(check, view, begin, end_in_block(check, view), 0);
}

/* The lanes reach distinct granules, so the blocks can all be examined before any is remembered. To keep
 * rivals where there are none changes nothing. */
bool check_beside_others(const struct race_check *check)
{
    const struct access_run *access = check->access;
    if (!(check->shadow->used_classes >> access->class & 1) || concerns_signal(check))
        return false;
    const struct history *history = &check->shadow->histories[access->class];
    bool can_keep_rivals = history->has_rivals && !history->keeps_authors && !access->keeps_crowds;
    enum sweep_outcome of_all = REPLACES_LAST;
    size_t end = access->lane + access->count;
    for (size_t begin = access->lane; begin < end;) {
        struct lane_sweep sweep = sweep_from(check, begin);
        enum sweep_outcome outcome = examine_sweep(check, sweep);
        if (outcome == NEEDS_CLOSER_LOOK || (outcome == KEEPS_RIVALS && !can_keep_rivals))
            return false;
        of_all = outcome == KEEPS_RIVALS ? outcome : of_all;
        begin += sweep.count;
    }
    for (size_t begin = access->lane; begin < end;) {
        struct lane_sweep sweep = sweep_from(check, begin);
        remember_sweep(check, sweep, of_all);
        begin += sweep.count;
    }
    return true;
}

void check_for_races(const struct race_check *check)
{
    const struct access_run *access = check->access;
    shadow_open_history(check->shadow, access->class);
    for (size_t begin = access->lane, end = begin + access->count; begin < end;) {
        struct block_view view = block_view_of(check, begin);
        size_t block_end = end_in_block(check, view);
        for (size_t part = 0; part < access->size; part += (size_t)1 << check->shadow->granule_shift)
            check_block(check, view, begin, block_end, part);
        begin = block_end;
    }
}
