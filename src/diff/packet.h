/* Results as bytes, for other ranks, which run the same program.
 *
 * Each function both writes and reads, so the two cannot disagree: it appends its argument to a packet that
 * is being written, and fills it in from one that is being read. What is filled in starts zeroed. */
#pragma once

#include "diff/result.h"

struct packet {
    GByteArray *out; /* NULL for a packet that is being read */
    const uint8_t *in;
};

void transfer_bytes(struct packet *packet, void *bytes, size_t size);
void transfer_error(struct packet *packet, GError **error);
void transfer_tally(struct packet *packet, struct tally *tally);
/* The result of one pair of files, or NULL. */
void transfer_result(struct packet *packet, struct diff_result **result);
