/* What a check has noticed, in the executor or in a look at the whole trace. There is one finding for each
 * kind and pair of source lines. */
#pragma once

#include "ptx/ptx.h"

enum finding_kind {
    FINDING_RACE,              /* the earlier access, and the later one */
    FINDING_DIVERGENT_BARRIER, /* see enum barrier_fault */
    FINDING_UNWRITTEN,         /* the read, and where its value has an effect */
    FINDING_OUT_OF_BOUNDS,
    FINDING_MISALIGNED,
    FINDING_INVALID_CONVERSION, /* the conversion, and where its result has an effect */
    /* These two come from a look at the whole trace, and their sites are lines of the host. */
    FINDING_FAILED_LAUNCH,
    FINDING_STREAM_RACE,
    /* Suspects are defects only if they can change the result, which takes further runs to tell. */
    FINDING_SUSPECT_RACE, /* a race of the kind that graph searches have on purpose; see enum flag_use */
    FINDING_SUSPECT_CONVERSION, /* the result of an invalid conversion is only tested or clamped */
    FINDING_SUSPECT_BARRIER,    /* threads seem to go round it, in optimised code */
    FINDING_SUSPECT_READ,       /* an unwritten value decides a branch or a vote, and has no other effect */
    /* These are no faults of the kernel. */
    FINDING_HARMLESS_RACE, /* one for each kernel, variable and excuse; its site is the excused access */
    FINDING_EARLY_RETURN,  /* a barrier opened without threads that had done work of their own */
    FINDING_LOST_PRECISION,
    FINDING_APPROXIMATE,
};

enum access_kind { ACCESS_READ, ACCESS_WRITE, ACCESS_ATOMIC };

struct site {
    struct location location;
    const char *opcode;
    enum access_kind access;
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

/* What is wrong in a race, as the two instructions and the order between them show. */
enum race_reason {
    RACE_UNORDERED,
    RACE_LOST_SUM,     /* both threads read the element, add to it and write it back */
    RACE_LOST_UPDATE,  /* likewise, with another operation */
    RACE_STALE_TEST,   /* a plain read decides on a write that does not test again */
    RACE_NARROW_SCOPE, /* atomics of different blocks, one of which has the scope of a block */
    RACE_PENDING_COPY,
    RACE_NONCOHERENT_READ,
    /* A signal comes between the two, in every occurrence, but a fence is missing or too narrow. */
    RACE_NO_RELEASE_FENCE,
    RACE_NO_ACQUIRE_FENCE,
};

/* Why a race gives the same result in every order. */
enum excuse {
    NO_EXCUSE,
    EXCUSE_EQUAL_STORES,
    EXCUSE_UNCHANGED_VALUE,       /* the store puts back what its thread read there */
    EXCUSE_CHECKED_GUESS,         /* an atomic checks the value of the plain read again */
    EXCUSE_PLAIN_UNLOCK,          /* the holder of a lock opens it with a plain store */
    EXCUSE_NO_ACQUIRE_NEEDED,     /* the access cannot be made before the signal is seen */
    EXCUSE_READ_BEFORE_OWN_WRITE, /* only the reader writes the bytes of its non-coherent read, and only later
                                   */
    EXCUSE_SAME_IN_OTHER_ORDERS,  /* a suspect that was tried */
};

struct race_facts {
    enum race_reason reason;
    enum excuse excuse;
    bool leaves_warp, leaves_block; /* some occurrence does */
};

enum barrier_fault {
    DIVERGENCE_TWO_BARRIERS, /* the sites are where two threads wait */
    DIVERGENCE_PASSED_BY,    /* the barrier, and the work of a thread that went round it */
    DIVERGENCE_OUTSIDE_MASK, /* both sites are the caller, whom its own mask leaves out */
};

struct conversion_facts {
    double value;
    struct scalar_type type; /* that it does not fit */
};

/* Why a GPU refuses a launch. */
struct refusal {
    enum { REFUSED_STATIC_SHARED, REFUSED_SHARED, REFUSED_REGISTERS, REFUSED_BY_RUNTIME } reason;
    const char *error;           /* the runtime's name for it */
    uint64_t needed, available;  /* bytes or registers, for one block */
    unsigned threads, registers; /* of a block, and of each of them */
};

/* One side of a race between streams. */
struct stream_work {
    enum { WORK_LAUNCH, WORK_COPY, WORK_FILL, WORK_FREE } kind;
    unsigned stream;
    const char *kernel; /* of a launch; interned */
};

enum { MOST_PLACES = 1000000 };

/* The sites and the place are those of the first occurrence, by launch and thread. */
struct finding {
    enum finding_kind kind;
    struct site sites[2];
    struct place place;
    const char *kernel;
    uint64_t launch;
    size_t elements; /* distinct places in that launch, up to MOST_PLACES */

    struct race_facts race;
    enum barrier_fault divergence;
    struct conversion_facts conversion;
    struct refusal refusal;
    struct stream_work work[2];
    unsigned alignment; /* of a misaligned variable that is declared with too little; otherwise 0 */
    bool lost_origin;   /* of an undefined value: both sites are its effect */
    bool follows_race;  /* it comes of the wrong values that a race gives in the CPU's order of threads */
};

/* The defect that a suspect may prove to be. Any other kind stays as it is. */
enum finding_kind finding_if_confirmed(enum finding_kind kind);
/* "a data race", for a defect or a suspect. */
const char *finding_words(enum finding_kind kind);

static inline bool finding_is_defect(enum finding_kind kind)
{
    return kind < FINDING_SUSPECT_RACE;
}

static inline bool finding_is_suspect(enum finding_kind kind)
{
    return kind >= FINDING_SUSPECT_RACE && kind < FINDING_HARMLESS_RACE;
}

static inline bool findings_share_line(const struct finding *a, const struct finding *b)
{
    bool shared = false;
    for (size_t i = 0; i < 2; i++)
        for (size_t k = 0; k < 2; k++)
            shared |= location_equal(a->sites[i].location, b->sites[k].location);
    return shared;
}
