/* Definedness. Some bits of a value are undefined if they were read before anything wrote them, or come from
 * a float that does not fit the integer type it was converted to. Such a value carries a mark, which names
 * its origin among the findings and says how far it has come. */
#pragma once

#include "check/finding.h"

/* Of two marks that meet, the later in this list survives. */
enum mark_stage {
    MARK_PADDING, /* unwritten bytes of a struct, only moved so far. They may end up anywhere. */
    MARK_COPY,    /* an unwritten variable or element, only moved so far. It must not end up in a result. */
    MARK_TESTED_CAST, /* an invalid conversion, compared or clamped since. That may have made it harmless. */
    MARK_CAST,
    MARK_COMPUTED, /* from something unwritten */
};

struct mark {
    uint16_t origin : 13;
    uint16_t stage : 3; /* enum mark_stage */
};

G_STATIC_ASSERT(MOST_ORIGINS == 1 << 13);

/* What memory keeps for every byte. */
enum byte_state { WRITTEN, NEVER_WRITTEN, MARKED };

/* What it keeps besides for a MARKED byte. All zeros is padding of unknown origin. */
struct byte_mark {
    struct mark mark;
    uint8_t defined_bits;
};

static inline struct mark mark_new(unsigned origin, enum mark_stage stage)
{
    return (struct mark){origin & (MOST_ORIGINS - 1), (unsigned)stage & 7};
}

static inline bool marks_equal(struct mark a, struct mark b)
{
    return a.origin == b.origin && a.stage == b.stage;
}
