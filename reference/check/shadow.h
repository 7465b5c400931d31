/* What the race check remembers about a memory. The memory is cut into granules of the size of the launch's
 * smallest store, and each class of access has its own history of every granule.
 *
 * An access that happens before a later one of its class can be forgotten, since whatever races with it also
 * races with the later one. Of the accesses that nothing orders, a history keeps the last and one rival, from
 * another block if there is any. That is enough while threads meet only at barriers of whole blocks. Other
 * kernels keep the rest too, in a list for each granule: its crowd. */
#pragma once

#include "check/order.h"
#include "check/stripes.h"

enum access_class {
    CLASS_READ,
    CLASS_WRITE,
    CLASS_UNCHANGING_WRITE, /* puts back what its thread read there */
    CLASS_READ_OF_OWN_WRITE,
    CLASS_NONCOHERENT_READ,
    CLASS_VOLATILE_READ,
    CLASS_VOLATILE_WRITE,
    CLASS_GUESS,  /* a plain read whose value an atomic checks again */
    CLASS_UNLOCK, /* a plain store that opens a lock */
    CLASS_STRONG_READ,
    CLASS_STRONG_WRITE, /* atomics too */
    CLASS_BLOCK_READ,   /* these two are strong only within their block */
    CLASS_BLOCK_WRITE,
    ACCESS_CLASSES,
};

/* An access, and the number of the instruction that made it. */
struct access_record {
    uint64_t stamp;
    uint32_t author;
};

enum { LAST, RIVAL, KEPT_RECORDS };

/* Arrays by granule, each allocated when first needed. They are never wiped: a stamp from before the shadow's
 * first thread is stale, and so is a crowd from before its first member. */
struct history {
    uint64_t *stamps[KEPT_RECORDS];
    uint32_t *authors[KEPT_RECORDS];
    uint64_t *crowds; /* the number of the newest member */
    bool keeps_authors, has_rivals, has_crowds;
};

/* Accesses that some lanes of one warp made at one time. The stamp names the warp's first lane. */
struct crowd_member {
    uint64_t stamp, older;
    uint32_t lanes, author;
};

struct crowd_pool {
    GArray *members; /* struct crowd_member, numbered on from `first` */
    uint64_t first, first_unused;

    /* This clock is known to cover this crowd. All threads of a block usually ask the same in a row. */
    struct vector_clock *covering_clock;
    const uint64_t *covered_crowd;
};

struct shadow {
    struct striped_lock lock; /* of global memory */
    bool is_watched, has_only_atomics, is_shared;
    bool is_sparse;     /* launches reach only a small part of the memory */
    bool names_authors; /* of every access; otherwise not of plain reads and atomics, which are many */
    unsigned granule_shift;
    size_t capacity; /* in granules */
    uint64_t first_thread;

    unsigned used_classes; /* a set */
    struct history histories[ACCESS_CLASSES];
    struct crowd_pool pool;
    uint64_t *polls; /* by granule: the stamp of the last access that waited for it to change */
    /* By granule: the stamp of a strong read that has seen all strong writes there so far, if the last access
     * was one. */
    uint64_t *observers;
    bool has_observers;

    /* Equal stores are told by what memory holds. With both of these, that depends on which batch ran first.
     */
    bool has_changed_twice, has_equal_stores_across_batches;
};

/* Starts watching `size` bytes, for a launch whose smallest store has `granule` bytes. */
void shadow_watch(struct shadow *shadow, size_t size, unsigned granule, uint64_t first_thread,
                  bool names_authors);
void shadow_clear(struct shadow *shadow);

/* These make the arrays ready for use in this launch. */
struct history *shadow_open_history(struct shadow *shadow, enum access_class class);
void shadow_open_rivals(const struct shadow *shadow, struct history *history);

struct access_record history_record(const struct history *history, int which, size_t granule);
void history_set(struct history *history, int which, size_t granule, struct access_record record);

/* NULL past the oldest member. */
struct crowd_member *crowd_member(const struct shadow *shadow, uint64_t number);
/* The record's stamp names the first lane of a warp. */
void crowd_add(struct shadow *shadow, struct history *history, size_t granule, struct access_record record,
               uint32_t lanes);
void crowd_forget(struct shadow *shadow, struct history *history, size_t granule);

static inline bool shadow_is_live(const struct shadow *shadow, uint64_t stamp)
{
    return stamp_thread(stamp) >= shadow->first_thread;
}
