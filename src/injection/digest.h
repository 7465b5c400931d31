/* A hash of device memory that a GPU can compute as fast as it reads. digest.ptx does so there, and the
 * function here gives the same numbers.
 *
 * It is a sum over the words of eight bytes, so parts can be hashed in any order. Each word is scrambled one
 * to one, and differently for each place, so a change of one word always shows. A word of zeros adds nothing.
 *
 * Addresses change from run to run, and programs store them in device memory. So there is a second sum, in
 * which a word that looks like the address of a neighbour counts only with its lowest byte. Integers can look
 * like that in one run and not in the next, so contents are equal if either sum is. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct digest {
    uint64_t sum, sum_without_addresses;
    uint64_t used_words; /* up to the last that is not zero */
};

static inline uint64_t digest_of_word(uint64_t word, uint64_t index)
{
    uint64_t mixed = word * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 32) * (2 * index + 1);
    return (mixed ^ mixed >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
}

/* Pairs of small integers would pass for low addresses, so those have no neighbours. */
static inline bool is_neighbouring_address(uint64_t word, uint64_t address)
{
    const uint64_t reach = UINT64_C(1) << 36, lowest = UINT64_C(1) << 44;
    return address >= lowest && word - (address - reach) < 2 * reach;
}

/* Of the bytes that lie at `address` on the device. The last word is filled up with zeros. */
static inline struct digest digest_of_memory(const uint8_t *bytes, uint64_t size, uint64_t address)
{
    struct digest digest = {0};
    for (uint64_t index = 0; 8 * index < size; index++) {
        uint64_t word = 0;
        if (size - 8 * index >= sizeof word)
            memcpy(&word, bytes + 8 * index, sizeof word);
        else
            memcpy(&word, bytes + 8 * index, size - 8 * index);
        digest.sum += digest_of_word(word, index);
        digest.sum_without_addresses +=
            digest_of_word(is_neighbouring_address(word, address) ? (uint8_t)word : word, index);
        digest.used_words = word ? index + 1 : digest.used_words;
    }
    return digest;
}

static inline bool digests_equal(struct digest a, struct digest b)
{
    return a.sum == b.sum || a.sum_without_addresses == b.sum_without_addresses;
}
