/* Spares accesses that share an address register the study of their lanes' addresses. */
#pragma once

#include "exec/region.h"

struct batch;

enum { KNOWN_ADDRESSES = 8, MOST_KNOWN_SPANS = 8 };

/* The spans of an access with followers; see decode/shared_addresses.c. They hold while the active lanes do.
 */
struct known_spans {
    const struct instruction *anchor; /* NULL if there are none */
    size_t count;
    int64_t room_before,
        room_after;    /* the fewest bytes from any lane's address to each end of its variable */
    uint64_t low_bits; /* the OR of their offsets and steps */
    bool has_rows;
    struct span spans[MOST_KNOWN_SPANS];
};

/* Call when the batch's first `count` spans are those of an anchor. */
void remember_spans(struct batch *batch, const struct instruction *anchor, size_t count);
/* Fills the batch's spans for a follower. Returns how many they are, or 0 if its anchor's will not do. */
size_t follow_spans(struct batch *batch, const struct instruction *follower);
/* Call when the active lanes change. */
void forget_spans(struct batch *batch);
