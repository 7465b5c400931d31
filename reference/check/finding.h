/* What the executor noticed while it ran: one finding for each kind and pair of source lines. */
#pragma once

#include "ptx/instruction.h"

enum finding_kind {
    FINDING_RACE,              /* both sites */
    FINDING_DIVERGENT_BARRIER, /* both sites */
    FINDING_UNWRITTEN,         /* the read, and where its value has an effect */
    FINDING_OUT_OF_BOUNDS,
    FINDING_MISALIGNED,
    /* These two are faults only if they can change the result. */
    FINDING_MARKING,  /* a race of the kind that graph searches have on purpose; see enum marking */
    FINDING_STEERING, /* an unwritten value decides a branch or a vote, and has no other effect */
    /* These are no faults of the kernel. */
    FINDING_LOST_PRECISION,
    FINDING_APPROXIMATE,
    FINDING_ABSORPTION, /* a term may be too small even for the reference; see number/absorption.h */
};

enum access_kind { ACCESS_READ, ACCESS_STRONG_READ, ACCESS_WRITE, ACCESS_ATOMIC };

struct site {
    struct location location;
    const char *opcode;
    enum access_kind access;
    enum marking marking;
    uint64_t block;  /* counted with x fastest */
    unsigned thread; /* likewise */
};

/* Some bytes of an array or variable. */
struct place {
    enum ptx_space space; /* SPACE_REG for a register or another lane; SPACE_GENERIC for a wild address */
    const char *name;     /* as the PTX spells it */
    int array;            /* its number among the machine's arrays, or -1 */
    int64_t offset;
    size_t size, capacity;
};

enum { MOST_PLACES = 1000000 };

/* The sites and the place are those of the first occurrence, by launch and thread. */
struct finding {
    enum finding_kind kind;
    struct site sites[2];
    struct place place;
    const char *kernel;
    uint64_t launch;
    bool leaves_warp, leaves_block; /* of a race: some occurrence does */
    bool lacks_fence;               /* likewise: a signal would order the two, had a fence come before it */
    bool lost_origin;               /* of an unwritten value: both sites are its effect */
    size_t elements;                /* distinct places in that launch, up to MOST_PLACES */
};

/* The state of a byte or register lane. Values from FIRST_ORIGIN on name the read that an unwritten value
 * came from. */
enum { WRITTEN, NEVER_WRITTEN, FIRST_ORIGIN };

/* Safe to use from many threads. */
struct findings;

struct findings *findings_new(void);
void findings_free(struct findings *findings);
void findings_add(struct findings *findings, const struct finding *finding);
/* Reading an unwritten value is harmless until it has an effect. The mark that this returns travels with
 * the value, and findings_add_effect turns it into a finding. */
uint8_t findings_add_origin(struct findings *findings, const struct finding *read);
void findings_add_effect(struct findings *findings, uint8_t origin, const struct finding *effect,
                         bool is_branch);
/* Lets a launch be undone: findings_roll_back forgets all that was added since the last checkpoint. */
void findings_checkpoint(struct findings *findings);
void findings_roll_back(struct findings *findings);
/* A new array of struct finding, in order of kind and line. */
GArray *findings_list(struct findings *findings);

/* "a data race", for a defect or what may be one. */
const char *finding_words(enum finding_kind kind);

static inline bool finding_is_defect(enum finding_kind kind)
{
    return kind < FINDING_MARKING;
}
