/* What the checks found, as facts. All strings in it are interned. */
#pragma once

#include "base/element.h"
#include "machine.h"

/* How to mend a race. Where one mistake calls for both of a pair, the later one also does the job of the
 * earlier. */
enum race_remedy {
    REMEDY_WARP_SYNC,
    REMEDY_BLOCK_BARRIER,
    REMEDY_BARRIER_OR_SECOND_ARRAY,
    REMEDY_SECOND_LAUNCH,
    REMEDY_ONE_WRITER,
    REMEDY_PLAIN_APART_FROM_ATOMIC,
    REMEDY_ATOMIC_SUM,
    REMEDY_ATOMIC_UPDATE,
    REMEDY_ONE_ATOMIC,
    REMEDY_WIDER_SCOPE,
    REMEDY_AWAIT_COPY,
    REMEDY_COHERENT_LOAD,
    REMEDY_RELEASE_FENCE,
    REMEDY_ACQUIRE_FENCE,
};

/* The array in which a finding's place lies. */
struct array_place {
    const char *name; /* NULL if the place is in none */
    struct shape shape;
    size_t count;
    int64_t index; /* in C order; it may lie outside */
};

/* One mistake, by the finding that shows it best. */
struct defect {
    guint cause; /* among the record's */
    struct finding finding;
    struct array_place array;
    enum race_remedy remedy;
};

struct defects {
    GArray *mistakes; /* struct defect */
    GArray *harmless; /* struct defect without a cause: excused races, and suspects that were cleared */

    /* How far other thread orders, or other leftovers in memory, moved the result, relative to its array. */
    const char *moved_array; /* NULL if none moved */
    double moved_by;

    GArray
        *left_out; /* struct array_place: `count` elements hold only what was copied from unwritten memory */
    const char *debug_build_error;
};

struct defects *defects_new(void);
void defects_free(struct defects *defects);
